name: denied
key: k
image: busybox
