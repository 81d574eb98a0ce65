"""Accounts for the belt whose fruit were not judged or not shot at: reports each stretch, and has the gate take it."""

from collections import deque
from dataclasses import dataclass
from typing import Any

from limeline.actuator.gate import Gate
from limeline.shots.intake import DecidedFruit

Span = tuple[float, float]


@dataclass
class Stretch:
    """Its fruit were in view at some moment from `from_s` to `to_s`, and have their places within `span`."""

    from_s: float
    to_s: float
    epoch: int
    span: Span | None  # None if even its start is unknown
    measured: bool = True  # False once a part of it lies outside the epoch
    before_start: bool = False  # it reaches back past `from_s`, to before the actuator ran

    def join(self, other: "Stretch") -> None:
        self.from_s, self.to_s = min(self.from_s, other.from_s), max(self.to_s, other.to_s)
        if self.span and other.span and self.epoch == other.epoch:
            self.span = min(self.span[0], other.span[0]), max(self.span[1], other.span[1])
        else:
            self.measured = False


class Unjudged:
    def __init__(self, gate: Gate, in_mm: bool) -> None:
        self._gate, self._in_mm = gate, in_mm
        self._open: Stretch | None = None
        # The last frame's decisions may follow its status, so only the frame before is surely accounted for.
        self._judged: deque[Stretch] = deque(maxlen=2)

    def judged(self, exposed_s: float, now_s: float) -> None:
        """All was well at this frame. Fruit that are in view have yet to be decided."""
        self._judged.append(self._view(exposed_s, now_s))

    def begin(self, now_s: float) -> None:
        """Open a stretch back to where all was last well, or where the last one ended."""
        self._add(self._judged[0] if self._judged else self._view(now_s, now_s))
        self._judged.clear()

    def begin_before_start(self, now_s: float) -> None:
        """Vision was sorting before we heard it, so nothing on the belt has its shot."""
        self._add(Stretch(now_s, now_s, self._gate.belt.epoch, None, before_start=True))

    def extend(self, now_s: float) -> None:
        """Take in what is in view now. Call it on every tick, since the belt may go forward and then back."""
        if self._gate.belt.known(now_s):
            self._add(self._view(now_s, now_s))

    def end(self, now_s: float) -> None:
        self._add(self._view(now_s, now_s))
        self._judged.append(self._view(now_s, now_s))

    def lose(self, fruit: DecidedFruit) -> None:
        span = None
        if place := self._gate.belt.place(fruit.decision, fruit.exposed_s):
            half = abs(fruit.decision.length_px or 0) * place.per_px / 2
            span = place.position - half, place.position + half
        elif self._open and self._open.from_s <= fruit.exposed_s <= self._open.to_s:
            return  # it is in the stretch already, whose length need not be lost
        self._add(Stretch(fruit.exposed_s, fruit.exposed_s, self._gate.belt.epoch, span))

    def close(self) -> dict[str, Any] | None:
        """The event that reports the open stretch, if there is one."""
        stretch, self._open = self._open, None
        if stretch is None:
            return None
        span = stretch.span if self._in_mm else None
        return {
            "event": "unjudged",
            "seconds": round(stretch.to_s - stretch.from_s, 3),
            "from_s": None if stretch.before_start else round(stretch.from_s, 3),
            "to_s": round(stretch.to_s, 3),
            "epoch": stretch.epoch if span else None,
            "from_mm": round(span[0]) if span else None,
            "length_mm": round(span[1]) - round(span[0]) if span and stretch.measured else None,
        }

    def _add(self, stretch: Stretch) -> None:
        self._gate.take(stretch.span[1] if stretch.span and stretch.epoch == self._gate.belt.epoch else None)
        if self._open:
            self._open.join(stretch)
        else:
            self._open = stretch

    def _view(self, time_s: float, now_s: float) -> Stretch:
        belt = self._gate.belt
        span = self._gate.view(belt.at(time_s)) if belt.known(now_s) else None
        return Stretch(time_s, time_s, belt.epoch, span)
