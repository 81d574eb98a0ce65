"""Turns the sender's Unix times into times on our monotonic clock, with no need for the two to agree."""

import math

_SPAN_S = 1.0
_PACE_TOLERANCE = 0.1
_STEP_BACK_S = 0.02  # two threads publish, so their times may be a little out of order


class SenderClock:
    """The quickest message shows the offset between the clocks, and any other is that much delayed."""

    def __init__(self) -> None:
        self._offset_s = math.inf
        self._last_at = -math.inf
        self._span: tuple[float, float] | None = None
        self._span_offset_s = math.inf

    def sent_s(self, published_at: float, now_s: float) -> float:
        """When a message that has just been received was sent."""
        offset_s = now_s - published_at
        if published_at < self._last_at - _STEP_BACK_S:
            self._offset_s, self._span = math.inf, None
        self._last_at = published_at
        self._follow_drift(published_at, now_s, offset_s)
        self._offset_s = min(self._offset_s, offset_s)
        return min(now_s, published_at + self._offset_s)

    def _follow_drift(self, published_at: float, now_s: float, offset_s: float) -> None:
        """The offset may grow only while messages come at the pace at which they were sent, as a backlog never does."""
        self._span_offset_s = min(self._span_offset_s, offset_s)
        if self._span is not None:
            sent_s, taken_s = published_at - self._span[0], now_s - self._span[1]
            if taken_s < _SPAN_S:
                return
            if abs(sent_s - taken_s) < _PACE_TOLERANCE * _SPAN_S:
                self._offset_s = self._span_offset_s
        self._span, self._span_offset_s = (published_at, now_s), offset_s
