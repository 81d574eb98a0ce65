"""Watches the belt for a few seconds."""

import time
from contextlib import closing
from dataclasses import dataclass, field

import numpy as np

from limeline.capture.camera import ReadBack
from limeline.capture.frame import Frame, Source
from limeline.capture.live import LiveSource
from limeline.capture.names import without_secrets
from limeline.capture.picture import clipping
from limeline.capture.playback import Playback
from limeline.capture.region import cut_to_region
from limeline.capture.source import open_source
from limeline.config.load import Config
from limeline.errors import InputError, NothingToLearn
from limeline.segment.shapes import filled
from limeline.segment.survey import Survey
from limeline.sim.camera import Simulator
from limeline.state.framing import Framing

_SETTLING_S = 0.5  # a stream starts with a burst of the frames that were held while it opened


@dataclass
class Observation:
    name: str
    read_back: ReadBack | None  # None for a recording
    picture: np.ndarray | None = None
    faults: set[str] = field(default_factory=set)
    fps: float | None = None
    dropped_share: float = 0.0
    speed_px_s: float = 0.0
    framing: Framing | None = None  # if fruit rode past
    no_fruit: str | None = None  # why none could be outlined, if some may have passed
    fruit_px: list[float] = field(default_factory=list)
    fruit_clipping: list[float] = field(default_factory=list)

    def measure_fruit(self, survey: Survey) -> None:
        """As the belt's teacher outlines them."""
        from limeline_trainer.belt.learn import study

        try:
            footage, outlined = study(survey.pairs, survey.frame_px)
        except InputError as error:
            self.no_fruit = None if isinstance(error, NothingToLearn) else str(error)
            return
        self.speed_px_s = outlined.travel.course.speed_px_s
        if self.picture is not None:
            height, width = self.picture.shape[:2]
            self.framing = Framing(frame_px=(width, height), axis=outlined.travel.course.axis)
        for each in outlined.choice.objects:
            image = survey.pairs[each.frame].image
            self.fruit_px.append(each.diameter_px * survey.frame_px[0] / footage.size[0])
            self.fruit_clipping.append(clipping(image[filled(each.outline, image.shape) > 0][None]))


def observe(name: str, config: Config, seconds: float) -> Observation:
    with closing(_open(name, config)) as source:
        live = isinstance(source, LiveSource)
        seen = Observation(without_secrets(name), source.read_back if isinstance(source, LiveSource) else None)
        survey, start_s = Survey(wanted_moves=1), time.monotonic()
        first: Frame | None = None
        elapsed_s = 0.0
        while not source.ended and elapsed_s < seconds:
            frame = source.read(0.05)
            shown = frame or source.withheld
            elapsed_s = time.monotonic() - start_s if live else shown.time_s if shown else elapsed_s
            seen.picture = shown.image if shown else seen.picture
            seen.faults.update(filter(None, [source.fault]))
            if frame is None:
                continue
            survey.add(cut_to_region(frame, config.line.region))
            if first is None or (live and elapsed_s < _SETTLING_S):
                first, dropped = frame, source.dropped
            else:
                seen.fps = (frame.index - first.index) / (frame.time_s - first.time_s)
                seen.dropped_share = (source.dropped - dropped) / (frame.index - first.index)
    if not seen.faults:
        seen.measure_fruit(survey)
    return seen


def _open(name: str, config: Config) -> Source:
    if name == "sim":
        return Playback(Simulator(config.sim).recording, False, config.camera)
    return open_source(name, False, config.camera)
