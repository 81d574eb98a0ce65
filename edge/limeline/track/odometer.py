"""Which way the belt runs, how far it has run and how fast."""

from collections import deque

from limeline.config.vision import Direction
from limeline.segment.belt import BeltFacts

_DIRECTIONS: tuple[tuple[Direction, Direction], ...] = (("right", "left"), ("down", "up"))
_SPEED_OVER_S = 0.045  # longer would be steadier, but would lag when the belt brakes
_COAST_OVER_S = 0.3
_CREEP = 0.4  # of the usual speed


class Odometer:
    def __init__(self) -> None:
        self.axis, self.sign = 0, 1
        self.settled = False  # the belt has run far enough to be sure of its direction
        self.measured = False  # something showed its last move. Else it is taken to keep its speed.
        self.travel_px = self.speed_px_s = 0.0
        self.step_px = 0.0  # between the last two frames that had no gap between them
        self.epoch = 0  # rises whenever travel was lost
        self.speed_unknown = False  # for the one frame after a gap in which it changed
        self.adrift = True  # nothing has shown the belt's motion since the start, or since travel was lost
        self._furthest_px = 0.0
        self._view_px = self._usual_px_s = 1.0
        self._evidence_px = 0.0  # travel along the axis, but no more than a view of it
        self._lately: deque[tuple[float, float]] = deque()  # time and travel

    @property
    def direction(self) -> Direction:
        return _DIRECTIONS[self.axis][self.sign < 0]

    @property
    def velocity_px_s(self) -> float:
        """Along the picture's axis."""
        return self.sign * self.speed_px_s

    @property
    def creeps_back(self) -> bool:
        """Over belt that has been through the view."""
        return self.measured and self.speed_px_s < 0 and self.settled and self.sign * self._evidence_px > 0

    @property
    def backed_px(self) -> float:
        """How far the belt is behind the furthest that it has been."""
        return self._furthest_px - self.travel_px

    def set_course(self, facts: BeltFacts) -> None:
        """The travel goes on from where it was."""
        self._view_px, self._usual_px_s = facts.frame_px[facts.course.axis], facts.course.speed_px_s
        if not self.settled or facts.course.axis != self.axis:
            self.axis, self.sign, self.settled, self._evidence_px = facts.course.axis, facts.course.sign, False, 0.0

    def advance(self, moved_px: float | None, time_s: float) -> None:
        """By that much along the picture's axis, or None if nothing showed it."""
        if moved_px is None and self.measured:
            self.speed_px_s = self._speed_over(_COAST_OVER_S if self._is_steady() else _SPEED_OVER_S)
        self.measured = moved_px is not None
        self.speed_unknown &= not self._lately
        if moved_px and self.adrift:
            self.lose_travel()  # it may have been running for a while
            self.adrift = False
        if moved_px is None:
            self.travel_px += self.speed_px_s * (time_s - self._lately[-1][0]) if self._lately else 0.0
        else:
            self._move(moved_px)
            if self.sign * self._evidence_px < self._turning_px():
                self.sign, self.settled = -self.sign, False
                self.lose_travel()
        if self._lately:
            self.step_px = self.travel_px - self._lately[-1][1]
        self._furthest_px = max(self._furthest_px, self.travel_px)
        self._lately.append((time_s, self.travel_px))
        while len(self._lately) > 2 and time_s - self._lately[1][0] >= _COAST_OVER_S:
            self._lately.popleft()
        if self.measured:
            self.speed_px_s = self._speed_over(_SPEED_OVER_S)

    def resume(self, moved_px: float, steady: bool) -> None:
        """After a gap. If the belt did not keep its speed through it, the next two frames must show that anew."""
        self._move(moved_px)
        self.measured, self.speed_unknown = False, not steady
        if not steady:
            self.speed_px_s = self.step_px = 0.0
        self._lately.clear()

    def lose_travel(self) -> None:
        self.epoch, self._furthest_px = self.epoch + 1, self.travel_px
        self.adrift, self.speed_unknown = not self.speed_px_s, False

    def _move(self, moved_px: float) -> None:
        self.travel_px += self.sign * moved_px
        self._evidence_px = max(-self._view_px, min(self._view_px, self._evidence_px + moved_px))
        self.settled |= self.sign * self._evidence_px > self._view_px / 8

    def _turning_px(self) -> float:
        """The evidence below which the belt is taken to run the other way. It may creep back a long way."""
        if -self.speed_px_s < _CREEP * self._usual_px_s:
            return -0.9 * self._view_px
        return 0.0 if self.settled else -self._view_px / 50

    def _is_steady(self) -> bool:
        """The last fruit to leave shows the speed poorly, so a steady belt coasts at its speed over longer."""
        longer = self._speed_over(_COAST_OVER_S)
        return abs(self.speed_px_s - longer) < 0.3 * abs(longer)

    def _speed_over(self, seconds: float) -> float:
        now_s, now_px = self._lately[-1]
        since_s, from_px = next(
            (each for each in reversed(self._lately) if now_s - each[0] >= seconds), self._lately[0]
        )
        return (now_px - from_px) / (now_s - since_s) if now_s > since_s else 0.0
