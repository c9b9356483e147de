name: roles
key: k
image: alpine
script: train
queue: anywhere
after: [prepare-3f9a1c2b7d4e5a60]
roles:
  worker: {replicas: 4, resources: {accelerator: l4}}
  ps: {replicas: 2, resources: {cpu: 4}}
