"""The processor's limit: the fastest large matrix product that any library here has."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
import torch

from hidec.neural.devices import has_bf16
from hidec.neural.kernels.onednn import Linear
from workload import seconds

SIZE = 3072
PRECISIONS = {"fp32": torch.float32} | (
    {"bf16": torch.bfloat16} if has_bf16(torch.device("cpu")) else {}
)


class Products:
    """To be timed between the other contestants' turns."""

    def __init__(self) -> None:
        self.rates = defaultdict[str, list[float]](list)
        a, b = torch.randn(2, SIZE, SIZE)
        layer, halves = Linear(SIZE, SIZE, bias=False), (a.bfloat16(), b.bfloat16())
        self.ways: dict[str, Callable[[], object]] = {
            "fp32, torch.mm": lambda: a @ b,
            "fp32, oneDNN": lambda: layer(a),
            "fp32, numpy": lambda: a.numpy() @ b.numpy(),
        }
        if "bf16" in PRECISIONS:
            self.ways["bf16, torch.mm"] = lambda: torch.mm(*halves)
            self.ways["bf16, linear"] = lambda: torch.nn.functional.linear(*halves)

    @torch.no_grad()
    def time(self) -> None:
        for name, way in self.ways.items():
            self.rates[name].append(2 * SIZE**3 / min(seconds(way) for _ in range(2)))

    def gflops(self) -> dict[str, float]:
        return {name: float(np.mean(rates)) / 1e9 for name, rates in self.rates.items()}

    def best(self, precision: str) -> float:
        return 1e9 * max(x for name, x in self.gflops().items() if name.startswith(precision))
