"""What every source hands over."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from limeline.errors import InputError

MAX_FRAME_PIXELS = 8192 * 4320
MIN_FRAME_PX = 32


@dataclass(frozen=True)
class Frame:
    index: int  # counts dropped frames too
    time_s: float  # on the source's own clock, which never steps
    image: np.ndarray
    captured_at: float = 0.0  # Unix time


class Source(Protocol):
    dropped: int
    ended: bool

    @property
    def withheld(self) -> Frame | None:
        """The last frame, if it was unfit to sort. It shows the operator what is wrong."""

    @property
    def fault(self) -> str | None:
        """A word for why no frames are handed over. docs/cameras.md lists them."""

    @property
    def blind_s(self) -> float:
        """How long it is since a frame was handed over, on the source's own clock."""

    def read(self, timeout_s: float) -> Frame | None:
        """The next frame, or None if there is none in that time."""

    def close(self) -> None: ...


def check_frame_size(name: str, width: int, height: int) -> None:
    if width * height > MAX_FRAME_PIXELS:
        raise InputError(f"{name} has frames of {width}×{height}, over the limit of 8192×4320. Scale it down.")
    if min(width, height) < MIN_FRAME_PX:
        raise InputError(f"{name} has frames of {width}×{height}, too small to sort. Use a larger picture.")
