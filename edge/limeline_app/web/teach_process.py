"""The process that teaches for the page. It prints each step as a line of JSON, and reads a yes or a cancel."""

import contextlib
import json
import logging
import os
import select
import signal
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from limeline.errors import LimelineError
from limeline.state.line_settings import read_line_settings, switch_recipe
from limeline_app.terminal.logs import set_up_logs
from limeline_app.web.fruit import would_pass
from limeline_calibration.line import LineRecipe, next_fruit
from limeline_calibration.sample import Sample

log = logging.getLogger(__name__)
YES, CANCEL = b"y", b"n"


class Job(BaseModel, frozen=True):
    folder: Path
    fruit: int
    marked: bool  # learn from the marked fruit too
    on: LineRecipe  # when the operator vouched for the fruit
    switch_to: str | None  # the new recipe that the folder belongs to


class _Cancelled(Exception):
    pass


def main() -> None:
    set_up_logs("edge-web")
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group, and edge-web ends us
    if hasattr(os, "nice"):
        os.nice(10)
    job, page = Job.model_validate_json(sys.argv[1]), _Page()
    try:
        end = {"step": "done", **_teach(job, page)}
    except _Cancelled:
        end = {"step": "cancelled"}
    except LimelineError as error:
        end = {"step": "cancelled"} if page.cancelled() else {"step": "failed", "error": str(error)}
    page.report(**end)


class _Page:
    def __init__(self) -> None:
        self._cancelled = False

    def report(self, **fields: Any) -> None:
        with contextlib.suppress(OSError):
            print(json.dumps(fields), flush=True)

    def cancelled(self) -> bool:
        while not self._cancelled and select.select([sys.stdin], [], [], 0)[0]:
            self._hear()
        return self._cancelled

    def progress(self, items: Iterable[Any], description: str, total: int | None) -> Iterator[Any]:
        step = "collecting" if description.startswith("Collecting") else "fitting"
        self.report(step=step, done=0, total=total)
        for done, item in enumerate(items, 1):
            yield item
            if self.cancelled():
                raise _Cancelled
            self.report(step=step, done=done, total=total)

    def confirm(self, passed: Sample) -> None:
        if not self.cancelled():
            self.report(step="asking", passed=would_pass(passed))
            self._hear()
        if self._cancelled:
            raise _Cancelled
        self.report(step="fitting")

    def _hear(self) -> None:
        """The end of the input cancels too: edge-web has gone, and nobody could vouch for the fruit any more."""
        self._cancelled = os.read(sys.stdin.fileno(), 1) != YES


def _teach(job: Job, page: _Page) -> dict[str, Any]:
    from limeline_app.workflows.teaching import Teacher

    teacher = Teacher(job.folder, fruit=job.fruit, learn_marks=job.marked, progress=page.progress, confirm=page.confirm)
    sample = next_fruit(job.fruit, job.on, page.progress, page.cancelled)
    page.report(step="fitting")
    result = teacher.teach(sample)
    if job.switch_to and read_line_settings().recipe == job.on.recipe:
        switch_recipe(job.switch_to)
    elif job.switch_to:
        log.warning("Recipe %r is taught. The line stays on the one that was chosen meanwhile.", job.switch_to)
    rate = result.model.calibration.false_rejects.expected
    return {"model": result.model.id, "fruit": result.fruit, "rate": rate, "goal": str(result.goal)}
