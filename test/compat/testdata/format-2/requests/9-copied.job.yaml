name: copied
key: k
image: alpine
staging: copy
inputs: {READS: "gs://chute-inbox/runs/s42_R*.fq"}
outputs: {RESULT: gs://chute-results/copied.json}
script: echo 42 > "$RESULT"
