"""Writes the annotated picture and the live view on a thread of its own, and only while someone asks."""

import contextlib
import threading
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from limeline.capture.picture import clipping, sharpness
from limeline.runtime.annotate import Annotation, annotate
from limeline.state.live_requests import COLLECTING, LIVE_VIEW, PREVIEW, WATCHING, LiveView, live_path

_PERIOD_S, _AIMING_EVERY = 0.2, 5
_LONGEST_PX = 1280
Snapshot = tuple[LiveView, np.ndarray | None, list[Annotation]]


class Preview:
    def __init__(self) -> None:
        self._wanted = False
        self._snapshot: Snapshot | None = None
        self._aiming: dict[str, float] = {}
        self._drawn = 0
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def offer(self, snapshot: Callable[[], Snapshot]) -> None:
        """Called by the loop on each turn. It costs nothing unless a snapshot is due."""
        if self._wanted:
            self._wanted, self._snapshot = False, snapshot()

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def _work(self) -> None:
        while not self._closed.wait(_PERIOD_S):
            watched = WATCHING.asked()
            self._wanted = watched or COLLECTING.asked()
            if self._wanted:
                time.sleep(0.03)  # for the loop to come round
            if snapshot := self._snapshot:
                self._snapshot = None
                with contextlib.suppress(OSError):  # a full disk is the recorder's alarm
                    self._write(*snapshot, watched)

    def _write(self, live_view: LiveView, image: np.ndarray | None, labels: list[Annotation], watched: bool) -> None:
        if watched and image is not None:
            if self._drawn % _AIMING_EVERY == 0:
                self._aiming = {"sharpness": sharpness(image), "clipping": clipping(image)}
            self._drawn += 1
            _replace(
                live_path(PREVIEW), cv2.imencode(".jpg", annotate(image, labels, _LONGEST_PX), [1, 75])[1].tobytes()
            )
        _replace(live_path(LIVE_VIEW), live_view.model_copy(update=self._aiming).model_dump_json().encode())


def _replace(path: Path, content: bytes) -> None:
    """With no fsync: these files are worthless after a restart, and flash wears out."""
    draft = path.with_suffix(".draft")
    draft.write_bytes(content)
    draft.replace(path)
