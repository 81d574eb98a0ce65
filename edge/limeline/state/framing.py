"""The picture that lane edges belong to. On any other, their pixels lie somewhere else on the belt."""

import contextlib
import math
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel, Field, PositiveInt, ValidationError

from limeline.state.storage import state_folder, write_atomically

_SHAPE_TOLERANCE = 0.01  # 854×480 has the shape of 1280×720


class Framing(BaseModel, frozen=True):
    frame_px: tuple[PositiveInt, PositiveInt]
    axis: int = Field(ge=0, le=1)  # of the picture, along which the belt runs

    @property
    def across_px(self) -> int:
        return self.frame_px[1 - self.axis]

    def holds(self, edges_px: Sequence[float]) -> bool:
        return all(0 < edge < self.across_px for edge in edges_px)

    def zoom_to(self, frame_px: Sequence[int]) -> float | None:
        """How much larger those frames are. None if they have another shape, and so show another view."""
        zooms = [new / old for new, old in zip(frame_px, self.frame_px, strict=True)]
        return zooms[1 - self.axis] if math.isclose(*zooms, rel_tol=_SHAPE_TOLERANCE) else None

    def __str__(self) -> str:
        return f"{self.frame_px[0]}×{self.frame_px[1]} with the belt running {('sideways', 'up or down')[self.axis]}"


class _FirstUse(BaseModel, frozen=True):
    edges_px: tuple[float, ...]
    framing: Framing


def first_framing(edges_px: Sequence[float]) -> Framing | None:
    """For edges that do not say what they were measured on: the picture on which the line first used them."""
    try:
        first = _FirstUse.model_validate_json(_first_use_path().read_bytes())
    except (OSError, ValidationError):
        return None
    return first.framing if first.edges_px == tuple(edges_px) else None


def note_first_framing(edges_px: Sequence[float], framing: Framing) -> None:
    if first_framing(edges_px) is None:
        first = _FirstUse(edges_px=tuple(edges_px), framing=framing)
        with contextlib.suppress(OSError):  # a full disk is the recorder's alarm
            write_atomically(_first_use_path(), first.model_dump_json().encode())


def _first_use_path() -> Path:
    return state_folder() / "first_framing.json"
