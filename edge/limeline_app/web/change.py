"""What every change that the page asks for has in common."""

from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict

from limeline.config.load import Config
from limeline.state import live_requests
from limeline_app.web.guard import Refused
from limeline_app.web.live import followed
from limeline_app.web.monitor import Reading
from limeline_app.web.teaching import Teaching

Answer = dict[str, Any] | None


@dataclass(frozen=True)
class Line:
    reading: Reading
    teaching: Teaching
    config: Config


class Change(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    def make(self, line: Line) -> Answer:
        raise NotImplementedError


def watching(line: Line) -> live_requests.LiveView:
    if not (live_view := followed(line.reading)):
        raise Refused(409, "not_watching", "edge-run is not running, so no fruit can be seen. Start it.")
    return live_view


def pinned_refusal() -> Refused:
    return Refused(409, "pinned", "edge-run was started with its own model. Start it without one to use recipes.")
