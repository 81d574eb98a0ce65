"""How other programs on the box ask edge-run for more than decisions, through files in the state folder.

A request lapses unless it is repeated, so a program that is killed leaves nothing switched on.
"""

import contextlib
import time
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ValidationError

from limeline.config.vision import Direction, SegmenterName
from limeline.model.manifest import Scene
from limeline.state.storage import state_folder

_FRESH_S = 2.0


def live_path(name: str) -> Path:
    return state_folder() / "live" / name


def is_fresh(path: Path) -> bool:
    try:
        return abs(time.time() - path.stat().st_mtime) < _FRESH_S
    except OSError:
        return False


@dataclass(frozen=True)
class Request:
    name: str

    def ask(self) -> None:
        with contextlib.suppress(OSError):
            live_path(self.name).parent.mkdir(parents=True, exist_ok=True)
            live_path(self.name).touch()

    def asked(self) -> bool:
        return is_fresh(live_path(self.name))


COLLECTING = Request("collecting")  # store the crops of every fruit
WATCHING = Request("watching")  # write the preview
PREVIEW, LIVE_VIEW = "preview.jpg", "live_view.json"


class LiveView(BaseModel, frozen=True):
    """What edge-run sees. It is written while either request stands."""

    folder: Path  # of the model that it follows
    pinned: bool  # to that folder, so that it follows no change of recipe
    segmenter: SegmenterName
    scene: Scene | None = None
    width_px: int = 0
    height_px: int = 0
    direction: Direction = "right"
    lane_edges_px: list[float] = []
    fruit_px: float | None = None
    sharpness: float | None = None
    clipping: float | None = None


def read_live_view() -> LiveView | None:
    """None unless edge-run is running and has been asked."""
    try:
        return (
            LiveView.model_validate_json(live_path(LIVE_VIEW).read_bytes()) if is_fresh(live_path(LIVE_VIEW)) else None
        )
    except (OSError, ValidationError):
        return None
