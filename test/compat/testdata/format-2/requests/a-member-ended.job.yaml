name: member-ended
key: k
image: alpine
pack: {size: 2, parallel: 2, wait: 1h}
timeout: 2m
script: echo packed
