"""What is known of one object on the belt."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from limeline.messages import Decision
from limeline.segment.detection import Detection


class Sighting(NamedTuple):
    detection: Detection
    frame: int
    captured_at: float
    travel_px: float


@dataclass(eq=False)
class Fruit:
    """One object on the belt, be it a fruit or a stone."""

    id: int
    sighting: Sighting  # its last whole one, or else its largest
    crops: list[np.ndarray] = field(default_factory=list)
    areas_px: list[float] = field(default_factory=list)  # of each view
    viewed_at_px: float = 0.0
    clumped: bool = False  # as it was last seen
    lost_sight: bool = False  # frames went missing for long while it was in view
    decision: Decision | None = None
