"""Where each simulated fruit is, and what it is. All follows from its number, so a run of any length keeps no list."""

import functools
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from limeline.capture.images import require_images
from limeline.config.sim import SimConfig
from limeline.errors import InputError
from limeline.sim.debris import DEBRIS
from limeline.sim.limes import DEFECTS
from limeline.sim.motion import Motion
from limeline.sim.streams import Stream, random_for
from limeline.sim.viewpoint import Viewpoint

_RAIL_SHARE, _BOLTED_RAIL_SHARE = 0.04, 0.06  # of the breadth of the picture, on each side
_LARGEST = 1.08  # of the usual size
TOUCHING = 0.89  # between the centres, in lengths: a lime is narrower than it is long
_END_TO_END = 0.97  # the same for drawn limes in packed lanes, which lie across the belt
_STRAY = 0.35  # of the room that a fruit has, each way from the middle of its place


@dataclass(frozen=True)
class TrueFruit:
    id: int
    lane: int
    defect: str | None
    cutout: Path | None
    size_px: float
    belt_px: float  # the belt's travel at which its centre enters the view of a camera that looks straight down
    across_px: float
    tint: str | None = None  # "black" or "white"


class Layout:
    def __init__(self, config: SimConfig) -> None:
        self.config, self.motion = config, Motion(config)
        self.fruit = functools.lru_cache(4096)(self._place)
        self.viewpoint = view = Viewpoint(config)
        self.sideways, self.reversed = view.sideways, view.reversed
        self.length_px, self.breadth_px = view.length_px, view.breadth_px
        if config.black_share + config.white_share > 1:
            raise InputError("sim.black_share and sim.white_share add up to more than 1. Lower one of them.")
        self._lay_lanes()
        self.pitch_px = (TOUCHING if config.packed else config.spacing) * config.fruit_px
        if config.start_loaded:
            self._first_px = self.pitch_px * (-(view.exit_px // self.pitch_px) - 1)
        else:
            self._first_px = self.pitch_px * (1 - view.entry_px // self.pitch_px)
        cutouts: list[tuple[Path, str | None]] = []
        for folder, defect in ((config.good, None), (config.bad, "real")):
            cutouts += [(path, defect) for path in require_images(folder)] if folder else []
        self.cutouts = [cutouts[index] for index in np.random.default_rng(config.seed).permutation(len(cutouts))]

    def _lay_lanes(self) -> None:
        config = self.config
        rail_share = _BOLTED_RAIL_SHARE if config.bolts else _RAIL_SHARE
        self.rail_px = int(rail_share * self.breadth_px)
        self.lanes_from_px = self.breadth_px * rail_share
        self.lane_px = self.breadth_px * (1 - 2 * rail_share) / config.lanes
        packed_share = TOUCHING if config.good or config.bad else _END_TO_END
        needed_px = (packed_share if config.packed else _LARGEST) * config.fruit_px
        if self.lane_px < needed_px:
            raise InputError(
                f"{config.lanes} lanes of {config.fruit_px} px fruit do not fit across {self.breadth_px} px. "
                "Lower sim.lanes or sim.fruit_px."
            )
        if config.packed:
            self.lane_px = needed_px
            self.lanes_from_px = (self.breadth_px - config.lanes * needed_px) / 2
        # The nearest that any fruit's edge comes to the side of the belt.
        self.fruit_from_px = self.lanes_from_px + (0.5 - _STRAY) * (self.lane_px - needed_px)

    def frames(self) -> int | None:
        """How many it takes for the last fruit to leave. None if there is no last."""
        config = self.config
        if config.fruit is None:
            return None
        return self.motion.frames_to(
            self._first_px + (config.fruit / config.lanes + 3) * self.pitch_px + self.viewpoint.exit_px
        )

    def _place(self, number: int) -> TrueFruit:
        config = self.config
        rng = np.random.default_rng([config.seed, number])
        row, lane = divmod(number, config.lanes)
        in_cup = config.surface == "cups"
        slack_px = (self.pitch_px - _LARGEST * config.fruit_px, self.lane_px - _LARGEST * config.fruit_px)
        along_px, across_px = rng.uniform(-_STRAY, _STRAY, 2) * slack_px * (0.1 if in_cup else 1)
        cutout, defect = self.cutouts[number % len(self.cutouts)] if self.cutouts else (None, None)
        if not cutout and rng.random() < config.defect_share and number >= config.good_first:
            defect = DEFECTS[rng.integers(len(DEFECTS))]
        size_px = config.fruit_px * rng.uniform(2 - _LARGEST, _LARGEST)
        belt_px = self._first_px + (row + 0.5 + (0 if in_cup else lane * 0.382 % 1)) * self.pitch_px + along_px
        across_px += self.lanes_from_px + (lane + 0.5) * self.lane_px
        if rng.random() < config.debris_share:
            cutout, defect = None, DEBRIS[rng.integers(len(DEBRIS))]
        if config.packed:
            size_px = config.fruit_px
            belt_px = self._first_px + (row + 0.5) * self.pitch_px
            across_px = self.lanes_from_px + (lane + 0.5) * self.lane_px
        # Of three rows, each outer fruit may roll against the middle one. This chance gives the share asked for.
        elif (side := row % 3 - 1) and rng.random() < 2 - math.sqrt(4 - 3 * config.touching_share):
            middle = self.fruit(number - side * config.lanes)
            belt_px = middle.belt_px + side * TOUCHING * (middle.size_px + size_px) / 2
            across_px = middle.across_px + 0.2 * (across_px - middle.across_px)
        return TrueFruit(number, lane, defect, cutout, size_px, belt_px, across_px, self._tint(number, defect))

    def _tint(self, number: int, defect: str | None) -> str | None:
        config = self.config
        tinted_share = config.black_share + config.white_share
        if not tinted_share or defect is None or defect in DEBRIS:
            return None
        chance = random_for(config, Stream.TINT, number).random()
        if chance < config.black_share:
            return "black"
        return "white" if chance < tinted_share else None

    def numbers_between(self, start_px: float, end_px: float) -> range:
        """At least the fruit whose `belt_px` is in that stretch."""
        first, last = ((edge - self._first_px) // self.pitch_px for edge in (start_px, end_px))
        lanes, limit = self.config.lanes, self.config.fruit
        end = int(last + 2) * lanes
        return range(max(int(first - 2), 0) * lanes, end if limit is None else min(end, limit))

    def fruit_at(self, frame: int, x_px: float, y_px: float) -> TrueFruit | None:
        """The fruit that lies at this point of this frame, hidden or not."""
        along_px, across_px = self.viewpoint.to_belt(frame, x_px, y_px)
        belt_px = self.motion.travel_px(frame) - along_px
        reach_px = 0.6 * self.config.fruit_px
        near = map(self.fruit, self.numbers_between(belt_px - reach_px, belt_px + reach_px))
        distances = {fruit: np.hypot(fruit.belt_px - belt_px, fruit.across_px - across_px) for fruit in near}
        nearest = min(distances, key=distances.__getitem__, default=None)
        return nearest if nearest and distances[nearest] < reach_px else None
