name: full
key: k
image: alpine
command: [bwa, mem]
args: [-t, 8]
env: {THREADS: 8}
secrets: {HF_TOKEN: hugging-face}
inputs: {READS: gs://chute-inbox/runs/s42_R1.fq}
outputs: {OUT: gs://chute-results/s42/}
resources: {size: medium, cpu: 8, memory: 16Gi, disk: 200Gi, accelerator: "l4:1", spot: true}
targets: [gke-main, batch-us]
queue: anywhere
priority: 10
timeout: 2h
startDeadline: 30m
retry: {failures: 1, exitCodes: [75], preemptions: 3, onDemand: true, memoryFactor: 2, maxMemory: 32Gi}
array: {count: 100, parallelism: 20}
after: [prepare-3f9a1c2b7d4e5a60]
labels: {order: ORD-2026/42}
batch: {machineType: "g2-*", scratch: {type: local-ssd, size: 375Gi}}
gke: {nodeSelector: {pool: fast}}
