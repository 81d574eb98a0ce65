"""Turns the views that are due into crops. Those that no decision waits for are cut after it is published."""

from collections import deque
from collections.abc import Iterator

from limeline.capture.frame import Frame
from limeline.config.vision import SegmenterName
from limeline.crop.cutout import cut_from_belt, cut_with_rembg
from limeline.crop.square import make_crop
from limeline.segment.detection import Detection
from limeline.segment.scene import SceneMeter
from limeline.track.fruit import Fruit, Stage


class Cropper:
    def __init__(self, segmenter: SegmenterName, scene: SceneMeter) -> None:
        self.segmenter, self._scene = segmenter, scene
        self._early: deque[tuple[Fruit, Frame, Detection]] = deque()
        self._measured_frame = -1  # the sharpness of one rim in a frame is enough

    def take(self, fruits: list[Fruit], frame: Frame) -> None:
        for fruit in fruits:
            if fruit.stage is Stage.ENDED:
                self._cut(fruit, frame, fruit.sighting.detection)
            else:
                self._early.append((fruit, frame, fruit.sighting.detection))

    def cut_early_views(self) -> Iterator[Fruit]:
        while self._early:
            view = self._early.popleft()
            self._cut(*view)
            yield view[0]

    def _cut(self, fruit: Fruit, frame: Frame, detection: Detection) -> None:
        cutout = (cut_with_rembg if self.segmenter == "rembg" else cut_from_belt)(frame.image, detection)
        fruit.crops.append(make_crop(cutout.image, cutout.mask))
        fruit.areas_px.append(cutout.area_px)
        if len(fruit.crops) == 2 and frame.index != self._measured_frame:
            self._scene.add_rim(cutout.image, cutout.mask)
            self._measured_frame = frame.index
