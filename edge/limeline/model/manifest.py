"""The records in a model's manifest.json."""

import hashlib
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, model_validator

from limeline.config.vision import SegmenterName
from limeline.model.goal import Goal

FORMAT_VERSION = 2
Arch = Literal["default", "paper"]


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def digest(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()


class StoredFile(Record):
    name: str = Field(pattern=r"^[a-z]+-[0-9a-f]+\.[a-z]+$")
    sha256: str


class Scene(Record):
    """How the belt looked, so that a change of light or focus can be told from a change of fruit."""

    light: list[float]  # the belt's mean blue, green and red
    patches: list[float]  # its brightness in a grid, as shares of the mean
    sharpness: float  # of the fruit's rims


class Origin(Record):
    """The good fruit that a network or a calibration was made from."""

    kind: Literal["photos", "belt"]
    segmenter: SegmenterName
    fruit: int
    views: int  # of each fruit, at most
    scene: Scene | None = None


class Check(Record):
    """A test before it has a threshold."""

    reason: str
    measure: str
    side: Literal[1, -1] = 1  # 1 if a high figure is bad
    share: float = 1.0  # of the false rejects, relative to the other tests
    floor: float | None = None  # a figure up to this always passes
    margin: float | None = None  # and so does one up to this many times as far out as the 95th percentile


class Network(Record):
    arch: Arch
    origin: Origin
    errors: list[str]  # names the columns of the graph's `errors`
    checks: list[Check]
    graph: StoredFile
    arrays: StoredFile

    @property
    def id(self) -> str:
        return self.graph.sha256[:8]


class Limit(Record):
    """One test. A threshold below the median makes it a lower limit."""

    reason: str
    measure: str
    median: float
    threshold: float

    @property
    def side(self) -> Literal[1, -1]:
        return 1 if self.threshold > self.median else -1

    @model_validator(mode="after")
    def _has_a_scale(self) -> "Limit":
        if self.threshold == self.median:
            raise ValueError("the threshold equals the median")
        return self


class Share(Record):
    """An expected share of fruit, with its 95% interval."""

    expected: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.expected:.1%} (95% interval {self.low:.1%} to {self.high:.1%})"


class Calibration(Record):
    rule: Literal["false_reject_rate", "catch", "cost", "min_max", "by_hand"]
    false_rejects: Share  # of good fruit
    missed: Share | None = None  # of defects, once some have been tried
    origin: Origin
    still: list[Limit] = Field(min_length=1)  # for a fruit seen once
    belt: list[Limit] = Field(min_length=1)  # for the worst of a fruit's views


class Revision(Record):
    at: AwareDatetime
    action: Literal["taught", "calibrated", "rolled_back"]
    network: Network
    calibration: Calibration
    sample: StoredFile  # the figures of the good fruit that set the thresholds
    defects: StoredFile | None = None  # crops of known defects, against which each change is checked
    belt: StoredFile | None = None  # the belt model of the belt that those fruit rode
    goal: Goal | None = None  # format 1 has none. It is no part of the id, which says how fruit are judged.
    tried: StoredFile | None = None  # crops of the defects that a goal for defects was met on

    @property
    def id(self) -> str:
        return f"{self.network.id}-{self.calibration.digest()[:6]}"


class Manifest(Record):
    format_version: int = FORMAT_VERSION
    history: list[Revision] = Field(min_length=1)  # the last is in force

    def standing(self) -> list[Revision]:
        """The revisions that have not been rolled back, oldest first."""
        stack: list[Revision] = []
        for revision in self.history:
            stack = stack[:-1] if revision.action == "rolled_back" else [*stack, revision]
        return stack
