# yaml-language-server: $schema=.schemas/config.schema.json

# Where jobs run, best first. Under `chute dev`, a Batch target is this machine.
targets:
  - name: batch-us
    batch: {region: us-central1}

# The most that runs at once. Jobs above these limits wait in the queue.
queues:
  default:
    limits: {jobs: 100, cpu: 400}

# A job for each upload to the inbox that matches.
# In a deployment, write to a bucket of your own instead of chute-results.
rules:
  - name: count-words
    match: "texts/**/*.txt"
    job:
      image: docker.io/library/alpine:3
      script: wc -w < "$CHUTE_PAYLOAD" | tee "$OUT"
      outputs: {OUT: "gs://chute-results/words/{{object.stem}}.count"}
