name: resumed
key: k
image: alpine
each: {values: [a]}
steps:
  first: {}
  second:
    needs: [first]
    queue: paused
    staging: copy
    outputs: {RESULT: "gs://chute-results/second/{{item.value}}.json"}
    script: echo 42 > "$RESULT"
  sum: {needs: [second], once: true, staging: copy, script: 'grep ''"second":42'' "$CHUTE_ITEMS"'}
