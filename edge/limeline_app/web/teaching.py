"""Runs one teach at a time in a process of its own, whose memory goes back to the system when it ends."""

import contextlib
import logging
import multiprocessing
import threading
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

from limeline_app.web.guard import Refused
from limeline_app.web.teach_process import Job, run_job

log = logging.getLogger(__name__)
_ENDS = "done", "cancelled", "failed"


class Teaching:
    def __init__(self) -> None:
        self.progress: dict[str, Any] | None = None  # the last that the process reported
        self._process: BaseProcess | None = None
        self._pipe: Connection | None = None

    def require_idle(self) -> None:
        if self.progress and self.progress["step"] not in _ENDS:
            raise Refused(409, "teach_busy", "A teach is under way. Wait for it, or cancel it.")

    def start(self, job: Job) -> None:
        self.require_idle()
        context = multiprocessing.get_context("spawn")  # a fork would inherit the locks of our threads
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=run_job, args=(job, theirs), daemon=True)
        self._process.start()
        theirs.close()
        self.progress = {"step": "preparing"}
        threading.Thread(target=self._follow, args=(self._process, self._pipe), daemon=True).start()

    def answer(self, let_pass: str | None) -> None:
        """Agree to the known defects with this key, or cancel. After the end, it clears the result."""
        progress = self.progress
        if not (progress and self._pipe) or progress["step"] in _ENDS:
            self.progress = None
        elif let_pass is None or let_pass == progress.get("passed", {}).get("key"):
            with contextlib.suppress(OSError):  # it has just ended
                self._pipe.send(let_pass is not None)
        else:
            raise Refused(409, "model_changed", "That is not what the teach is asking. Look again.")

    def close(self) -> None:
        if self._process:
            self._process.kill()  # a model folder is whole after a kill at any moment

    def _follow(self, process: BaseProcess, pipe: Connection) -> None:
        end = {"step": "failed", "error": "Teaching stopped without a result. Check the box's memory and the log."}
        with contextlib.suppress(EOFError, OSError):
            while (report := pipe.recv())["step"] not in _ENDS:
                self.progress = report
            end = report
        log.info("Teaching %s. %s", end["step"], end.get("error") or end.get("model", ""), extra={"fields": end})
        self.progress = end
        process.join()
