name: member-held
key: k
image: alpine
queue: paused
pack: {size: 1}
script: echo packed
