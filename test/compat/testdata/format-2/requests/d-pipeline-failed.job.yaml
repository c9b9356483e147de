name: failed
key: k
image: alpine
each: {rows: gs://chute-inbox/samples.csv, key: id}
env: {ID: "{{item.id}}"}
steps:
  check: {pack: {size: 2, wait: 1h}, script: 'echo "$ID"; [ "$ID" = 007 ]'}
  report: {needs: [check], once: true}
