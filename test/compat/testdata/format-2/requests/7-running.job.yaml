name: running
key: k
image: endless
queue: single
