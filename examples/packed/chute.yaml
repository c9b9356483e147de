# One job for each note under notes/. The jobs take milliseconds, so they share machines.
rules:
  - name: count
    match: "notes/*.txt"
    job:
      image: docker.io/library/alpine:3
      pack: {size: 500, wait: 2s, parallel: 4}
      resources: {cpu: 0.25, memory: 256Mi}
      outputs: {OUT: "gs://chute-results/counts/{{object.stem}}.txt"}
      script: wc -w < "$CHUTE_PAYLOAD" | tr -d ' ' > "$OUT"
