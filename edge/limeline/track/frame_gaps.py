"""Notices when frames go missing for so long that fruit lose views, or could pass unseen."""

import math

from limeline.track.views import VIEWS

_BLIND_SHARE = 0.5  # of the view; beyond it, a fruit can be taken for its neighbour
_BLIND_SHOWN_S = 1.0


class FrameGaps:
    def __init__(self) -> None:
        self.costs_views = False  # the gap before the last frame could
        self.loses_track = False
        self._blind_s = -math.inf
        self._time_s: float | None = None
        self._period_s = math.inf

    @property
    def blind(self) -> bool:
        """Whether fruit could lately have passed unseen."""
        return self._time_s is not None and self._time_s - self._blind_s < _BLIND_SHOWN_S

    def add(self, time_s: float, views_per_s: float) -> None:
        """Each frame as it comes, with how fast the belt was last seen to cross the view."""
        gap_s, self._time_s = 0.0 if self._time_s is None else time_s - self._time_s, time_s
        self._period_s = min(gap_s or math.inf, 1.1 * self._period_s)
        share = max(gap_s - self._period_s, 0) * abs(views_per_s)
        self.costs_views, self.loses_track = share > 1 / VIEWS, share > _BLIND_SHARE
        if self.loses_track:
            self._blind_s = time_s
