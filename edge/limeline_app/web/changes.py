"""What an operator can ask for. Each is the body of a POST to /api/NAME, and calls what the commands call."""

from contextlib import closing
from typing import Literal

from pydantic import BaseModel, Field

from limeline.records.queries import Label, Records
from limeline.state import live_requests
from limeline_app.web.belt import read_jpeg
from limeline_app.web.change import Change, Line, watching
from limeline_app.web.guard import Refused
from limeline_app.web.line_changes import Lanes, Lot, Recipe
from limeline_app.web.model_changes import AnswerTeach, Apply, RollBack, Teach, WhatIfQuery


class Mark(Change):
    id: int
    label: Label | None

    def make(self, line: Line) -> None:
        with closing(Records()) as records:
            records.mark([self.id], self.label)


class AllowLearningFeed(Change):
    unjudged: Literal[True]  # the operator knows that these fruit are not judged

    def make(self, line: Line) -> None:
        if line.reading.state == "running":  # or the permission would lie in wait for the next change of belt
            raise Refused(409, "not_learning", "The line is sorting, so it needs no learning feed.")
        watching(line)
        live_requests.allow_learning_feed()


class StopLearningFeed(Change):
    def make(self, line: Line) -> None:
        live_requests.stop_learning_feed()


class Tap(BaseModel):
    model_config = Change.model_config
    x: live_requests.Share
    y: live_requests.Share
    jpeg_base64: str = Field(exclude=True)  # kept out of the log


class RelearnBelt(Change):
    fruit: Tap | None = None

    def make(self, line: Line) -> None:
        point = (self.fruit.x, self.fruit.y) if self.fruit else None
        jpeg = read_jpeg(self.fruit.jpeg_base64) if self.fruit else None
        line.teaching.require_idle()  # or one model would be taught from the outlines of two belt models
        watching(line)
        live_requests.ask_relearn(point, jpeg)


CHANGES: dict[str, type[Change]] = {
    "mark": Mark,
    "lot": Lot,
    "recipe": Recipe,
    "lanes": Lanes,
    "what-if": WhatIfQuery,
    "apply": Apply,
    "roll-back": RollBack,
    "teach": Teach,
    "teach-answer": AnswerTeach,
    "learning-feed": AllowLearningFeed,
    "stop-learning-feed": StopLearningFeed,
    "relearn": RelearnBelt,
}
