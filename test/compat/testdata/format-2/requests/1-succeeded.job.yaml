name: plain
key: k
image: alpine
labels: {order: ORD-2026/42}
