name: waiting
key: k
image: alpine
queue: single
