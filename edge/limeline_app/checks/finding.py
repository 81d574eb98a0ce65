"""What a check reports."""

from dataclasses import dataclass
from typing import Literal

Level = Literal["ok", "warn", "FAIL", "skip"]


@dataclass(frozen=True)
class Finding:
    check: str
    level: Level
    text: str
    """What was found and, unless all is well, what to do."""


def judged(check: str, fact: str, wrong: bool, remedy: str, level: Level = "warn") -> Finding:
    return Finding(check, level, f"{fact} {remedy}") if wrong else Finding(check, "ok", fact)
