# A sum over two replicas with one GPU each. JAX reads the coordinator's address from its
# variable, but not the count or the rank, so the script passes all three.
name: jax
image: docker.io/library/python:3.12
resources: {size: small-gpu}
roles:
  worker: {replicas: 2}
timeout: 30m
script: |
  pip install --quiet 'jax[cuda12]'
  python -c '
  import os
  import jax
  from jax.experimental import multihost_utils

  jax.distributed.initialize(
      coordinator_address=os.environ["JAX_COORDINATOR_ADDRESS"],
      num_processes=int(os.environ["JAX_NUM_PROCESSES"]),
      process_id=int(os.environ["JAX_PROCESS_ID"]),
  )
  ranks = multihost_utils.process_allgather(jax.numpy.array(jax.process_index()))
  print("replica", jax.process_index(), "sees the ranks", ranks)
  '
