# yaml-language-server: $schema=.schemas/request.schema.json
name: hello
image: docker.io/library/alpine:3
resources: {cpu: 1, memory: 1Gi}
# $OUT is a path. What the job writes there ends up in the bucket.
outputs: {OUT: gs://chute-results/hello.txt}
script: echo "hello from $CHUTE_JOB_ID" | tee "$OUT"
