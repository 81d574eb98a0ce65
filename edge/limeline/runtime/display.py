"""What people are shown of the line: the page's preview, and the annotated video."""

import numpy as np

from limeline.capture.frame import Frame
from limeline.config.vision import LineConfig
from limeline.crop.watcher import Watcher
from limeline.runtime.annotate import Annotation
from limeline.runtime.annotated_video import AnnotatedVideo
from limeline.runtime.model_reloader import Setup
from limeline.runtime.preview import Preview
from limeline.state.live_requests import BELT_FILE, LiveView, live_path
from limeline.track.lanes import lane_edges


class Display:
    """`watcher` is None while no belt model is in force."""

    def __init__(self) -> None:
        self.video: AnnotatedVideo | None = None
        self._preview = Preview()
        self._frame, self._sorted = Frame(-1, 0.0, np.empty((0, 0, 3), np.uint8)), False

    def show(self, frame: Frame, watcher: Watcher | None, line: LineConfig) -> None:
        """With no `watcher`, the frame was not sorted."""
        self._frame, self._sorted = frame, watcher is not None
        if self.video:
            self.video.add(frame.index, frame.image, self._annotations(watcher, line))

    def offer_preview(self, setup: Setup, watcher: Watcher | None, line: LineConfig, camera_is_well: bool) -> None:
        outlined = watcher if self._sorted and camera_is_well else None
        image = self._frame.image if self._frame.image.size else None
        self._preview.offer(lambda: (self._live_view(setup, watcher, line), image, self._annotations(outlined, line)))

    def close(self) -> None:
        self._preview.close()

    def _annotations(self, watcher: Watcher | None, line: LineConfig) -> list[Annotation]:
        in_view, corner = watcher.outlines_at(self._frame.time_s) if watcher else [], (line.region or (0, 0))[:2]
        return [Annotation(outline + corner, fruit, fruit.views) for fruit, outline in in_view]

    def _live_view(self, setup: Setup, watcher: Watcher | None, line: LineConfig) -> LiveView:
        shape = self._frame.image.shape
        return LiveView(
            folder=setup.folder,
            pinned=setup.recipe is None,
            segmenter=setup.segmenter,
            belt_file=live_path(BELT_FILE) if watcher else None,
            scene=watcher.scene.scene() if watcher else None,
            width_px=shape[1],
            height_px=shape[0],
            direction=watcher.odometer.direction if watcher else None,
            lane_edges_px=lane_edges(line, watcher.odometer.axis if watcher else 0, shape),
            fruit_px=watcher.passage.typical.diameter_px if watcher else None,
        )
