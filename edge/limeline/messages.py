"""What goes over the bus. docs/messages.md is the reference."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

State = Literal["starting", "untaught", "teaching", "running", "fault"]
Verdict = Literal["accept", "reject", "uninspected"]


class Message(BaseModel):
    # A receiver ignores fields that it does not know, so that we can add some.
    model_config = ConfigDict(frozen=True, populate_by_name=True, allow_inf_nan=False, extra="ignore")

    schema_version: Literal[1] = Field(default=1, alias="schema")
    session: str
    published_at: float = 0.0

    def to_json(self) -> str:
        return self.model_dump_json(by_alias=True)


class Decision(Message):
    seq: int
    verdict: Verdict
    eject: bool
    reason: str | None
    score: float | None
    reconstruction_error: float | None
    log_density: float | None
    views: int
    lane: int
    model: str | None
    frame: int
    x_px: float
    y_px: float
    captured_at: float
    diameter_px: float | None = None
    direction: str | None = None
    speed_px_s: float | None = None

    @property
    def topic(self) -> str:
        return "decision.reject" if self.eject else "decision.accept"


class Status(Message):
    state: State
    reason: str | None = None
    seq: int | None = None
    frames: int = 0
    dropped: int = 0
    verdicts: dict[Verdict, int] = {}
    model: str | None = None
    backend: str | None = None

    @property
    def topic(self) -> str:
        return "status"
