queues:
  genomics:
    limits: {jobs: 20, cpu: 64, memory: 256Gi}
    budget: {monthlyUsd: 2500}
  training:
    limits: {cpu: 96, accelerators: {l4: 4}}
rules:
  - name: thumbnails
    match: "photos/**/*.jpg"
    job:
      image: docker.io/acme/thumbs:3
      script: |
        cp "$CHUTE_PAYLOAD" "$OUT"
        echo '{"width": 256, "height": 171}' > "$RESULT"
        echo "wrote a thumbnail of 256 by 171"
      outputs:
        OUT: "gs://chute-results/thumbs/{{object.stem}}.jpg"
        RESULT: "gs://chute-results/thumbs/{{object.stem}}.json"
schedules:
  - name: nightly-report
    cron: "0 2 * * *"
    timeZone: Europe/Berlin
    job: {image: docker.io/acme/report:1, script: "echo reported"}
