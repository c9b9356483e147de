"""A neural network with one hidden layer, which tells the points of a ring from those inside and outside it."""

import math
import random
from dataclasses import dataclass

Point = tuple[float, float, bool]


def ring(seed: int, count: int) -> list[Point]:
    draw = random.Random(seed)
    places = [(draw.uniform(-2, 2), draw.uniform(-2, 2)) for _ in range(count)]
    return [(x, y, 0.7 < math.hypot(x, y) < 1.7) for x, y in places]


@dataclass
class Network:
    # Each hidden unit has weights for x and y, a bias, and its weight in the output.
    units: list[list[float]]
    bias: float = 0

    @staticmethod
    def untrained(width: int) -> "Network":
        draw = random.Random(0)
        return Network([[draw.uniform(-1, 1) for _ in range(4)] for _ in range(width)])

    def forward(self, x: float, y: float) -> tuple[list[float], float]:
        """Returns the hidden units' values, and the chance that the point is on the ring."""
        hidden = [math.tanh(wx * x + wy * y + bias) for wx, wy, bias, _ in self.units]
        score = self.bias + sum(unit[3] * value for unit, value in zip(self.units, hidden, strict=True))
        return hidden, (1 + math.tanh(score / 2)) / 2

    def learn(self, points: list[Point], rate: float) -> None:
        """Takes a step of gradient descent on the cross-entropy of each point."""
        for x, y, on_ring in points:
            hidden, chance = self.forward(x, y)
            step = rate * (on_ring - chance)
            self.bias += step
            for unit, value in zip(self.units, hidden, strict=True):
                inner = step * unit[3] * (1 - value * value)
                unit[:] = unit[0] + inner * x, unit[1] + inner * y, unit[2] + inner, unit[3] + step * value

    def accuracy(self, points: list[Point]) -> float:
        return sum((self.forward(x, y)[1] > 0.5) == on_ring for x, y, on_ring in points) / len(points)
