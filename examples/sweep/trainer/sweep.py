"""Runs the sweep of ../sweep.job.yaml from Python."""

import itertools
import os
from pathlib import Path

import chute
from train import train


@chute.function(spot=True, outputs={"OUT": "gs://chute-results/sweeps/{{job.id}}/"})
def trial(rate: float, width: int) -> dict[str, float]:
    return train(rate, width, Path(os.environ["OUT"]))


grid = list(itertools.product([0.01, 0.1], [2, 12]))
jobs = [trial.submit(rate, width) for rate, width in grid]

print("RATE  WIDTH  accuracy  resumedAt")
for (rate, width), job in zip(grid, jobs, strict=True):
    result = job.result()
    print(f"{rate:<6}{width:<7}{result['accuracy']:<10}{result['resumedAt']}")
