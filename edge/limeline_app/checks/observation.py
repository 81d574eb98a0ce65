"""Watches the belt for a few seconds, as edge-run would."""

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
from limeline.capture.source import open_source
from limeline.config.load import Config
from limeline.crop.watcher import Watcher
from limeline.sim.camera import Simulator
from limeline.track.fruit import Fruit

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
    fruit_px: list[float] = field(default_factory=list)
    fruit_clipping: list[float] = field(default_factory=list)

    def add(self, passed: list[Fruit]) -> None:
        for fruit in (fruit for fruit in passed if fruit.crops):
            crop = fruit.crops[-1]
            self.fruit_px.append(2 * (fruit.sighting.detection.area_px / np.pi) ** 0.5)
            self.fruit_clipping.append(clipping(crop[crop[..., 3] > 127][None, :, :3]))


def observe(name: str, config: Config, seconds: float) -> Observation:
    with closing(_open(name, config)) as source:
        live = isinstance(source, LiveSource)
        seen = Observation(without_secrets(name), source.read_back if isinstance(source, LiveSource) else None)
        watcher, start_s = Watcher(line=config.line), time.monotonic()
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
            seen.add(watcher.step(frame))
            seen.speed_px_s = max(seen.speed_px_s, abs(watcher.odometer.speed_px_s) * watcher.odometer.settled)
            if first is None or (live and elapsed_s < _SETTLING_S):
                first, dropped = frame, source.dropped
            else:
                seen.fps = (frame.index - first.index) / (frame.time_s - first.time_s)
                seen.dropped_share = (source.dropped - dropped) / (frame.index - first.index)
        seen.add(watcher.finish())
    return seen


def _open(name: str, config: Config) -> Source:
    if name == "sim":
        return Playback(Simulator(config.sim).recording(), False, config.camera)
    return open_source(name, False, config.camera)
