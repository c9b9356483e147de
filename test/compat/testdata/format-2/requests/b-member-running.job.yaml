name: member-running
key: k
image: alpine
pack: {size: 2, parallel: 2, wait: 1h}
timeout: 2m
script: until [ -n "$MAY_END" ]; do sleep 1; done
