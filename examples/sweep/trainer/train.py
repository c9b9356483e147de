"""Trains the network, from its checkpoint if there is one."""

import json
import os
import time
from dataclasses import asdict
from pathlib import Path

from network import Network, ring

EPOCHS = 60


def train(rate: float, width: int, folder: Path) -> dict[str, float]:
    folder.mkdir(exist_ok=True)
    checkpoint, first, network = folder / "checkpoint.json", 0, Network.untrained(width)
    if checkpoint.exists():
        saved = json.loads(checkpoint.read_text())
        first, network = saved["epochs"], Network(**saved["network"])
    print(f"starting at epoch {first}", flush=True)

    points = ring(seed=1, count=300)
    for epoch in range(first, EPOCHS):
        network.learn(points, rate)
        # A preemption must not leave half a checkpoint.
        partial = folder / "checkpoint.partial"
        partial.write_text(json.dumps({"epochs": epoch + 1, "network": asdict(network)}))
        partial.replace(checkpoint)
        time.sleep(0.1)  # So small a model would be done before anything could preempt it.
    return {"accuracy": network.accuracy(ring(seed=2, count=500)), "resumedAt": first}


if __name__ == "__main__":
    own = Path(os.environ["OUT"], os.environ["CHUTE_TASK_INDEX"])
    result = train(float(os.environ["RATE"]), int(os.environ["WIDTH"]), own)
    (own / "RESULT").write_text(json.dumps(result))
