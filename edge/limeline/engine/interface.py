"""What every back end offers. The graph takes `crops`, and gives `errors`, `latent` and `heatmap`."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

INPUT = "crops"
HEATMAP = "heatmap"


class Outputs(NamedTuple):
    errors: np.ndarray  # (crops, errors), of which the first is the reconstruction error
    latent: np.ndarray  # (crops, dimensions)


class Engine(Protocol):
    name: str

    def infer(self, crops: np.ndarray) -> Outputs:
        """`crops` is uint8, (any number, 96, 96, 4). Raises Fault if the back end fails."""

    def run(self, batch: np.ndarray, outputs: Sequence[str]) -> list[np.ndarray]:
        """Any graph's outputs, by name."""

    def close(self) -> None: ...
