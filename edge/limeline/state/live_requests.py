"""How other programs on the box ask edge-run for more than decisions, through files in the state folder.

Every request lapses unless it is repeated, so a program that is killed leaves nothing switched on.
"""

import base64
import contextlib
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from limeline.config.vision import Direction, SegmenterName
from limeline.model.manifest import Scene
from limeline.state.storage import state_folder, write_file

_FRESH_S = 2.0
LEARNING_FEED_S = 300.0
RELEARN_S = 30.0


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
BELT_FILE, BELT_PICTURE = "belt.npz", "belt.jpg"  # the belt model in force, and what it found
_LEARNING_FEED, _RELEARN = "learning_feed.json", "relearn.json"


class LiveView(BaseModel, frozen=True):
    """What edge-run sees. It is written while either request stands."""

    folder: Path  # of the model that it follows
    pinned: bool  # to that folder, so that it follows no change of recipe
    segmenter: SegmenterName
    belt_file: Path | None = None  # of the belt model in force
    scene: Scene | None = None
    width_px: int = 0
    height_px: int = 0
    direction: Direction | None = None  # until the belt is learnt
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


class _Moment(BaseModel, frozen=True):
    """On two clocks, since the wall clock can be stepped, and the monotonic one starts again at each boot."""

    unix_s: float
    monotonic_s: float

    @classmethod
    def now(cls) -> "_Moment":
        return cls(unix_s=time.time(), monotonic_s=time.monotonic())

    def within(self, seconds: float) -> bool:
        return 0 <= time.monotonic() - self.monotonic_s < seconds and abs(time.time() - self.unix_s) < seconds


def allow_learning_feed() -> None:
    """Let fruit be fed unjudged while edge-run needs them to learn from, for LEARNING_FEED_S from now."""
    write_file(live_path(_LEARNING_FEED), _Moment.now().model_dump_json().encode())


def stop_learning_feed() -> None:
    """Never raises. If the state folder has become read-only, the permission stands until it lapses."""
    with contextlib.suppress(OSError):
        live_path(_LEARNING_FEED).unlink()


def learning_feed_allowed() -> bool:
    try:
        return _Moment.model_validate_json(live_path(_LEARNING_FEED).read_bytes()).within(LEARNING_FEED_S)
    except (OSError, ValidationError):
        return False


Share = Annotated[float, Field(ge=0, le=1)]


@dataclass(frozen=True)
class Relearn:
    """Either both fields are given, or neither."""

    point: tuple[float, float] | None = None
    """Where one fruit is, as shares of the picture's width and height."""
    picture: np.ndarray | None = None
    """What the person saw, in BGR. It may be smaller than the source frame, and may have outlines drawn on it."""


class _StoredRelearn(BaseModel, frozen=True):
    asked: _Moment
    point: tuple[Share, Share] | None
    jpeg_base64: str


def ask_relearn(point: tuple[float, float] | None = None, jpeg: bytes | None = None) -> None:
    """Have the belt learnt again. A `point` comes with the `jpeg` that it points into."""
    if (point is None) != (jpeg is None):
        raise ValueError("A point and its picture go together.")
    stored = _StoredRelearn(asked=_Moment.now(), point=point, jpeg_base64=base64.b64encode(jpeg or b"").decode())
    write_file(live_path(_RELEARN), stored.model_dump_json().encode())


def take_relearn() -> Relearn | None:
    """Each request is given once. One that is damaged, or older than RELEARN_S, is thrown away."""
    taken = live_path(_RELEARN).with_suffix(".taken")
    try:
        live_path(_RELEARN).replace(taken)  # first, so that a request made meanwhile is not removed unread
        content = taken.read_bytes()
        taken.unlink()
        stored = _StoredRelearn.model_validate_json(content)
        jpeg = base64.b64decode(stored.jpeg_base64)
    except (OSError, ValueError):
        return None
    if not stored.asked.within(RELEARN_S):
        return None
    if stored.point is None:
        return Relearn()
    picture = _decode(jpeg)
    return None if picture is None else Relearn(stored.point, picture)


def _decode(jpeg: bytes) -> np.ndarray | None:
    import cv2  # here, since the PLC bridges use this module and have no other need of it

    try:
        return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
    except cv2.error:
        return None
