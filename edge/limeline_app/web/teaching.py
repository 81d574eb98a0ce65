"""Runs one teach at a time in a process of its own, whose memory goes back to the system when it ends."""

import contextlib
import json
import logging
import os
import subprocess
import sys
import threading
from collections.abc import Iterable, Iterator
from typing import Any

from limeline.errors import Fault, first_line
from limeline_app.web.guard import Refused
from limeline_app.web.teach_process import CANCEL, YES, Job

log = logging.getLogger(__name__)
_ENDS = "done", "cancelled", "failed"
# Python puts the working folder first on the path, and that may hold anything.
_PROGRAM = "import sys; del sys.path[0]; from limeline_app.web.teach_process import main; main()"


class Teaching:
    def __init__(self) -> None:
        self.progress: dict[str, Any] | None = None  # the last that the process reported
        self._process: subprocess.Popen[bytes] | None = None

    def require_idle(self) -> None:
        if self.progress and self.progress["step"] not in _ENDS:
            raise Refused(409, "teach_busy", "A teach is under way. Wait for it, or cancel it.")

    def start(self, job: Job) -> None:
        self.require_idle()
        command = sys.executable, "-c", _PROGRAM, job.model_dump_json()
        try:
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        except OSError as error:
            raise Fault(f"Cannot start the teach: {first_line(error)}. Check the box's memory.") from error
        self.progress = {"step": "preparing"}
        threading.Thread(target=self._follow, args=(self._process,), daemon=True).start()

    def answer(self, let_pass: str | None) -> None:
        """Agree to the known defects with this key, or cancel. After the end, it clears the result."""
        progress, pipe = self.progress, self._process and self._process.stdin
        if not (progress and pipe) or progress["step"] in _ENDS:
            self.progress = None
        elif let_pass is None or let_pass == progress.get("passed", {}).get("key"):
            with contextlib.suppress(OSError, ValueError):  # it has just ended
                os.write(pipe.fileno(), CANCEL if let_pass is None else YES)
        else:
            raise Refused(409, "model_changed", "That is not what the teach is asking. Look again.")

    def close(self) -> None:
        if self._process:
            self._process.kill()  # a model folder is whole after a kill at any moment

    def _follow(self, process: subprocess.Popen[bytes]) -> None:
        end = {"step": "failed", "error": "Teaching stopped without a result. Check the box's memory and the log."}
        try:
            with process:  # closing its input cancels it, should this thread be the one that fails
                for report in _reports(process.stdout or ()):
                    if report["step"] in _ENDS:
                        end = report
                    else:
                        self.progress = report
        finally:
            self.progress = end
        log.info("Teaching %s. %s", end["step"], end.get("error") or end.get("model", ""), extra={"fields": end})


def _reports(lines: Iterable[bytes]) -> Iterator[dict[str, Any]]:
    """A library may print there too."""
    for line in lines:
        with contextlib.suppress(ValueError):
            if isinstance(report := json.loads(line), dict) and "step" in report:
                yield report
