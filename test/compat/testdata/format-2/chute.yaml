installation: chute
targets:
  - name: batch-us
    batch: {region: us-central1}
  - name: gke-main
    gke: {kubeconfig: /nowhere/kubeconfig, namespace: jobs}
sizes: {huge: {cpu: 60, memory: 400Gi}}
queues:
  default: {targets: [batch-us], budget: {monthlyUsd: 500}}
  paused: {targets: [batch-us]}
  single:
    limits: {jobs: 1, cpu: 2000, memory: 8Ti, accelerators: {l4: 16}}
    targets: [batch-us]
  anywhere: {}
rules:
  - name: thumbnails
    match: "photos/**/*.{jpg,png}"
    job: {image: alpine, outputs: {OUT: "gs://chute-results/thumbs/{{object.stem}}/"}}
  - name: pairs
    files: {R1: "runs/{sample:*}_R1.fq", R2: "runs/{sample:*}_R2.fq"}
    maxPerHour: 5000
    job: {image: alpine, env: {SAMPLE: "{{match.sample}}"}}
schedules:
  - name: minutely
    cron: "* * * * *"
    timeZone: Europe/Berlin
    job: {image: alpine, env: {DAY: "{{schedule.date}}"}}
secrets: {hugging-face: {batch: projects/acme/secrets/hf/versions/latest, gke: hf/token}}
policy: {images: [alpine, endless, failing], buckets: ["chute-*"]}
