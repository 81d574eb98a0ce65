"""The one life of a fruit: it enters, is seen to ride the belt, gathers views, and ends, for one reason.

ENTERING -> RIDING -> ENDED. Only the ending VIEWED lets it be accepted.
"""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from limeline.messages import Decision
from limeline.segment.detection import Detection
from limeline.track.track import Track
from limeline.track.views import VIEWS

_WITHDRAWN = 0.7  # diameters; what neither came in nor goes out with the belt was a hand
_SEEN_SHARE = 0.25  # of its way through the view; what shows for less, and is never whole twice, was a flicker
_UNVIEWED = 0.45  # of its path. In half of it, a rolling fruit shows a side that no other view has.


class Stage(Enum):
    ENTERING = auto()  # it may yet be a bolt or a hand
    RIDING = auto()
    ENDED = auto()


class Ending(Enum):
    """Each value but the first is the reason for which it is uninspected, unless one of its views rejects it."""

    VIEWED = "viewed"
    CLUMP = "clump"
    NEVER_WHOLE = "no_whole_view"
    FRAMES_MISSED = "frames_missed"
    SHORT_OF_VIEWS = "too_few_views"


class Sighting(NamedTuple):
    detection: Detection
    frame: int
    captured_at: float
    travel_px: float | None  # None until something has shown whether the belt runs
    epoch: int  # of that travel


@dataclass(eq=False)
class Fruit:
    """One object on the belt, be it a fruit or a stone."""

    id: int
    sighting: Sighting  # its last clear one, or else its largest
    stage: Stage = Stage.ENTERING
    ending: Ending | None = None
    views: int = 0  # taken, though some may not be cut yet
    viewed_at_px: float = 0.0  # its place along the belt at the last of them
    crops: list[np.ndarray] = field(default_factory=list)
    areas_px: list[float] = field(default_factory=list)  # of each view
    clumped: bool = False  # as it was last seen
    glimpsed: bool = False  # its one view may lack a sliver of it, and so can only reject it
    lost_sight: bool = False  # the belt ran unseen while it was in view
    unviewed: float = 0.0  # the longest stretch of its path with no view, as a share
    decision: Decision | None = None

    @property
    def teachable(self) -> bool:
        """Whether its crops show one whole fruit."""
        return self.ending not in (None, Ending.CLUMP, Ending.NEVER_WHOLE)

    def sighted(self, sighting: Sighting, clear: bool) -> None:
        best, now = self.sighting.detection, sighting.detection
        if clear or (not self.views and (now.whole, now.area_px) >= (best.whole, best.area_px)):
            self.sighting = sighting

    def advance(self, track: Track, last_chance: bool) -> bool:
        """Whether this ends it, so that it must now be decided. On its `last_chance` it will get no more views."""
        if self.stage is Stage.ENTERING and track.rides:
            self.stage = Stage.ENDED if track.came_back else Stage.RIDING
        if self.stage is not Stage.RIDING or not (last_chance or self.views == VIEWS):
            return False
        flicker = self.views < 2 and track.seen_for < _SEEN_SHARE * (track.seen_for + track.unseen_for)
        if flicker or (not (track.from_entry or track.seen) and track.unseen_for > _WITHDRAWN):
            return False
        self.stage, self.ending = Stage.ENDED, self._why()
        return True

    def _why(self) -> Ending:
        if self.clumped:
            return Ending.CLUMP
        if self.glimpsed or not self.views:
            return Ending.NEVER_WHOLE
        if self.lost_sight and (self.views < VIEWS or self.unviewed > _UNVIEWED):
            return Ending.FRAMES_MISSED
        return Ending.VIEWED if self.views == VIEWS else Ending.SHORT_OF_VIEWS
