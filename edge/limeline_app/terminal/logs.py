"""Logs go to standard error: as plain lines, or as one JSON object a line when LIMELINE_LOG=json."""

import json
import logging
import os
import sys
from datetime import datetime, timezone

_PACKAGES = "limeline", "limeline_app", "limeline_trainer", "limeline_calibration"


def set_up_logs(program: str) -> None:
    handler = _Stderr()
    handler.setFormatter(_JsonLines(program) if wants_json() else logging.Formatter("%(message)s"))
    logging.basicConfig(handlers=[handler])
    logging.captureWarnings(wants_json())
    for package in _PACKAGES:
        logging.getLogger(package).setLevel(logging.INFO)


def wants_json() -> bool:
    return os.environ.get("LIMELINE_LOG", "").lower() == "json"


class _Stderr(logging.Handler):
    """Looks up sys.stderr each time, since a progress bar replaces it."""

    def emit(self, record: logging.LogRecord) -> None:
        print(f"{self.format(record)}\n", end="", file=sys.stderr, flush=True)  # one write, so threads never mix


class _JsonLines(logging.Formatter):
    """A call may add keys of its own, with extra={"fields": {...}}."""

    def __init__(self, program: str) -> None:
        super().__init__()
        self._program = program

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, timezone.utc).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "program": self._program,
            "logger": record.name,
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line, default=str)
