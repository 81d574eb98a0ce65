"""What goes over the bus. docs/messages.md is the reference."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

State = Literal["starting", "untaught", "teaching", "running", "fault"]
Verdict = Literal["accept", "reject", "uninspected"]
LearningStep = Literal["watching", "outlining", "fitting"]
# The order is that of the PLC bridges' alarm bits: add at the end.
Alarm = Literal[
    "light_changed",
    "focus_changed",
    "fruit_changed",
    "reject_rate",
    "disk_full",
    "records_lost",
    "change_refused",
    "gpu_failed",
    "hides_black",
    "hides_white",
    "thread_failed",
]


class Message(BaseModel):
    # A receiver ignores fields that it does not know, so that we can add some.
    model_config = ConfigDict(
        frozen=True, populate_by_name=True, allow_inf_nan=False, extra="ignore", use_attribute_docstrings=True
    )

    schema_version: Literal[1] = Field(default=1, alias="schema")
    session: str
    """The id of this run of edge-run."""
    published_at: float | None = None
    """Unix time on the sender's clock. Less `captured_at`, it gives an age that needs no common clock."""

    def to_json(self) -> str:
        return self.model_dump_json(by_alias=True)


class Decision(Message):
    seq: int
    """Counts from 0 in each session, with no gaps."""
    verdict: Verdict
    eject: bool
    """What the line must do."""
    reason: str | None
    score: float | None
    """The worst test: 0 is the median good fruit, and above 1 rejects."""
    reconstruction_error: float | None
    log_density: float | None
    views: int
    lane: int
    model: str | None
    """The id of the model and calibration that judged it."""
    frame: int
    """A source frame in which the fruit was seen. The fields of place and time hold for this frame."""
    x_px: float
    y_px: float
    captured_at: float
    expires_at: float | None = None
    """Unix time on the sender's clock. A decision received later than this must not be acted on."""
    travel_px: float | None = None
    """How far the belt has run in this session. It falls when the belt creeps back."""
    epoch: int = 0
    """Rises whenever travel was lost. A `travel_px` of one epoch says nothing of a place in another."""
    offset_px: float | None = None
    """How far the fruit's centre is downstream of the middle of the picture."""
    length_px: float | None = None
    """Along the belt. That of a clump is several fruit."""
    speed_px_s: float | None = None
    direction: str | None = None
    mm_per_px: float | None = None
    diameter_px: float | None = None
    diameter_mm: float | None = None
    green_share: float | None = None
    yellow_share: float | None = None
    lot: str | None = None

    @property
    def topic(self) -> str:
        return "decision.reject" if self.eject else "decision.accept"


class Status(Message):
    state: State
    reason: str | None = None
    seq: int | None = None
    """That of the last decision, or null before the first."""
    frames: int = 0
    dropped: int = 0
    pictures_dropped: int = 0
    """Fruit whose crops the records would have kept, but for their rate or the disk."""
    verdicts: dict[Verdict, int] = {}
    alarms: list[Alarm | str] = []
    """What needs attention, though sorting goes on."""
    model: str | None = None
    backend: str | None = None
    recipe: str | None = None
    lot: str | None = None
    captured_at: float | None = None
    """When the last frame was taken. The next four fields hold for that frame."""
    travel_px: float | None = None
    epoch: int = 0
    speed_px_s: float | None = None
    speed_measured: bool = False
    """False while nothing in view shows the belt's motion. It is then taken to keep its last speed."""
    mm_per_px: float | None = None
    lanes: int | None = None
    """How many the belt is divided into. Null until the first frame."""
    view_px: int | None = None
    """The picture's length along the belt, or that of `line.region`. Null until the belt is known."""
    view_offset_px: float = 0.0
    """How far the middle of that length is downstream of the picture's."""
    fruit_px: float | None = None
    """Across the usual fruit, as it was learnt with the belt."""
    fruit_needed: int | None = None
    """While `teaching`: how many more good fruit must pass."""
    learning: LearningStep | None = None
    """The step of learning the belt. `watching` needs fruit to ride past."""
    learning_share: float | None = None
    """How much of the whole learn is done, from 0 to 1."""
    learning_feed: bool = False
    """Someone has allowed the feed, and vision needs fruit now. They are not judged."""
    belt: str | None = None
    """The id of the belt model in force."""
    stage_seconds: dict[str, float] = {}
    """The time that each stage of the loop has taken in this session."""
    drift: dict[str, float] = {}
    """For each drift alarm, a figure that raises it at 1."""

    @property
    def topic(self) -> str:
        return "status"
