name: sweep
image: python:3.12
workdir: ./trainer
command: [python3, train.py]
# The job's id keeps each experiment's checkpoints apart, and is the same after a preemption.
outputs: {OUT: "gs://chute-results/sweeps/{{job.id}}/"}
resources: {spot: true}
