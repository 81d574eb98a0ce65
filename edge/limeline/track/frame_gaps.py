"""Notices when frames go missing for so long that the belt could have changed its pace, or fruit pass unseen."""

import math

from limeline.track.views import VIEWS

_BREAK_S, _BREAK_PERIODS = 0.12, 2.5  # in less, no belt changes its speed by much
_BLIND_SHOWN_S, _TOO_SLOW_FOR_S = 1.0, 1.0


class FrameGaps:
    def __init__(self) -> None:
        self.broken = False  # by the gap before the last frame
        self._time_s: float | None = None
        self._period_s = math.inf
        self._blind_s = -math.inf
        self._kept_up_s = math.inf
        self._reported = self._was_reported = False  # the gap since the last frame, and the one before it

    @property
    def blind(self) -> bool:
        """Whether fruit could lately have passed unseen, or frames are too few for any to have its views."""
        if self._time_s is None:
            return False
        return self._time_s - self._blind_s < _BLIND_SHOWN_S or self._time_s - self._kept_up_s > _TOO_SLOW_FOR_S

    def add(self, time_s: float, views_per_s: float) -> None:
        """Each frame as it comes, with how fast the belt was last seen to cross the view."""
        gap_s, self._time_s = 0.0 if self._time_s is None else time_s - self._time_s, time_s
        self._period_s = min(gap_s or math.inf, 1.1 * self._period_s)
        self._was_reported, self._reported = self._reported, False
        share = gap_s * abs(views_per_s)
        self.broken = gap_s > max(_BREAK_S, _BREAK_PERIODS * self._period_s) or share > 1 / VIEWS
        if share <= 1 / VIEWS or gap_s > _TOO_SLOW_FOR_S:
            self._kept_up_s = time_s

    def note_fault(self) -> None:
        """This gap has long shown as another fault. One more after it would only keep good shots from firing."""
        self._reported = True

    def lose_sight(self) -> None:
        """Fruit may have passed unseen before the last frame."""
        assert self._time_s is not None
        if not self._was_reported:
            self._blind_s = self._time_s
