# The second rule matches a marker that the first one's job writes last.
# A job that fails leaves no marker, so its partial output starts nothing.
rules:
  - name: errors
    match: "logs/*.log"
    job:
      image: docker.io/library/alpine:3
      outputs:
        OUT: "gs://chute-results/errors/{{object.stem}}/paths.txt"
        DONE: "gs://chute-results/errors/{{object.stem}}/_SUCCESS"
      script: |
        awk '$3 >= 500 {print $2}' "$CHUTE_PAYLOAD" > "$OUT"
        echo "$CHUTE_JOB_ID" > "$DONE"
  - name: ranking
    bucket: chute-results
    match: "errors/{log:*}/_SUCCESS"
    job:
      image: docker.io/library/alpine:3
      inputs: {PATHS: "gs://chute-results/errors/{{match.log}}/paths.txt"}
      outputs: {OUT: "gs://chute-results/rankings/{{match.log}}.txt"}
      script: sort "$PATHS" | uniq -c | sort -rn | awk '{print $2, $1}' | tee "$OUT"
