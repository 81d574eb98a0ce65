"""A learnt belt on an engine: a frame in, its objects out."""

import logging

import numpy as np

from limeline.config.vision import Backend
from limeline.engine.choice import open_proven
from limeline.engine.cpu import OnnxRuntimeEngine
from limeline.engine.interface import Engine
from limeline.errors import Fault
from limeline.segment.belt import Belt
from limeline.segment.colour import relit
from limeline.segment.detection import Detection
from limeline.segment.detector import OUTPUT, find_objects
from limeline.segment.scale import resized

log = logging.getLogger(__name__)


class BeltModel:
    def __init__(self, belt: Belt) -> None:
        self.belt, self.facts = belt, belt.facts
        self.move_to("onnxruntime")
        self._visible = np.array(belt.facts.visible)

    def detect(self, image: np.ndarray) -> list[Detection]:
        small = relit(resized(image, self.belt.reference.shape[1::-1]), self.belt.look[1])
        return find_objects(self._run(small), self.facts.frame_px, self._visible)

    def move_to(self, backend: Backend) -> None:
        """Raises, and stays as it is, unless that back end passes the check. Another thread may go on detecting."""
        self.engine = self._opened = open_proven(self.belt.graph, backend, self._gap, "the belt model")[0]

    def close(self) -> None:
        self._opened.close()

    def _run(self, small: np.ndarray) -> np.ndarray:
        try:
            return self.engine.run(small[None], [OUTPUT])[0][0]
        except Fault as error:
            if isinstance(self.engine, OnnxRuntimeEngine):
                raise
            log.error("%s The CPU takes over the belt model.", error)
            self.engine = OnnxRuntimeEngine(self.belt.graph)
            return self._run(small)

    def _gap(self, engine: Engine) -> float:
        return float(np.abs(engine.run(self.belt.reference[None], [OUTPUT])[0][0] - self.belt.expected).max())
