"""edge-run --annotate: one drawn frame for each source frame, written on a thread of its own.

A frame is held back until its fruit are decided, so that each shows its verdict all the way through the view.
"""

import logging
import queue
import threading
from collections import deque
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from limeline.capture.recording import open_writer
from limeline.errors import Fault, LimelineError
from limeline.pipeline import Outcome
from limeline.runtime.annotate import Annotation, annotate
from limeline.score.inspector import Inspector
from limeline.stills.heatmap import Heatmaps
from limeline.track.fruit import Stage

log = logging.getLogger(__name__)
_LONGEST_PX = 1920
_HELD_BYTES, _HELD_FRAMES, _QUEUED = 150e6, 600, 60
_MOST_DEFECTS = 10_000


class _Drawing(NamedTuple):
    number: int
    image: np.ndarray
    annotations: list[Annotation]


class AnnotatedVideo:
    def __init__(self, path: Path, fps: float, live: bool) -> None:
        """A live line is never kept waiting: where it outruns the writer, the frame before is repeated."""
        open_writer(path, fps, (64, 64)).release()  # so that a bad name is refused before anything is learnt
        self._path, self._fps, self._live = path, fps, live
        self._held: deque[_Drawing] = deque()
        self._index = -1
        self._rejects: dict[int, tuple[Inspector, Outcome]] = {}
        self._heatmaps: tuple[Inspector, Heatmaps] | None = None
        self._error: LimelineError | None = None
        self._queue: queue.Queue[_Drawing | None] = queue.Queue(_QUEUED)
        self._thread = threading.Thread(target=self._write, daemon=True)
        self._thread.start()

    def add(self, index: int, image: np.ndarray, annotations: list[Annotation]) -> None:
        if index <= self._index:
            return
        self._index = index
        self._held.append(_Drawing(index, image, annotations))
        most = min(_HELD_BYTES / image.nbytes, _HELD_FRAMES)
        while self._held and (len(self._held) > most or _is_settled(self._held[0], annotations)):
            drawing = self._held.popleft()
            if not (self._live and self._queue.full()):
                self._queue.put(drawing)

    def add_outcome(self, outcome: Outcome, inspector: Inspector | None) -> None:
        if inspector and (outcome.decision.score or 0) > 1:
            self._rejects[outcome.fruit.id] = inspector, outcome

    def close(self) -> None:
        for drawing in (*self._held, None):
            self._queue.put(drawing)
        self._thread.join()
        if self._error:
            raise self._error

    def _write(self) -> None:
        writer: cv2.VideoWriter | None = None
        index, picture = -1, None
        defects: dict[int, np.ndarray] = {}
        while drawing := self._queue.get():
            if self._error:
                continue
            try:
                for _ in range(drawing.number - index - 1 if writer else 0):
                    writer.write(picture)  # type: ignore[union-attr]
                for number in list(self._rejects):
                    defects[number] = self._place(*self._rejects.pop(number))
                while len(defects) > _MOST_DEFECTS:
                    del defects[next(iter(defects))]
                index, picture = drawing.number, annotate(drawing.image, drawing.annotations, _LONGEST_PX, defects)
                picture = picture[: len(picture) // 2 * 2, : picture.shape[1] // 2 * 2]
                writer = writer or open_writer(self._path, self._fps, picture.shape[1::-1])
                writer.write(picture)
            except LimelineError as error:
                log.error("%s Sorting goes on.", error)
                self._error = Fault(f"{self._path} is not complete. {error}")
        if writer:
            writer.release()

    def _place(self, inspector: Inspector, outcome: Outcome) -> np.ndarray:
        """The hottest point of its worst view."""
        if not self._heatmaps or self._heatmaps[0] is not inspector:
            self._heatmaps = inspector, Heatmaps(inspector.model)
        worst = int(np.nanargmax(inspector.belt.scores(outcome.figures)))
        heat = cv2.blur(self._heatmaps[1].unclipped(outcome.fruit.crops[worst]), (7, 7))
        return np.array(cv2.minMaxLoc(heat)[3]) / len(heat)


def _is_settled(drawing: _Drawing, now: list[Annotation]) -> bool:
    """Whether each of its fruit is decided, or is gone with no decision."""
    in_view = {each.fruit.id for each in now}
    return not any(
        each.fruit.stage is Stage.RIDING or (each.fruit.stage is Stage.ENTERING and each.fruit.id in in_view)
        for each in drawing.annotations
    )
