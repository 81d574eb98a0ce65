"""Whether the belt may be taken to have kept its speed since vision's last frame.

It may while vision is `running`, as through a stall or a short hang. In a fault or a silence the permit has dropped
and the belt may be braking, so only a flow of new frames will do. Without one, vision is blind.
"""

import math

from limeline.messages import Status

_FRAME_FLOW_S = 0.2  # the longest wait for a frame that still counts as a flow


def has_new_frame(status: Status, last: Status | None) -> bool:
    """A status repeats its last frame while the camera hangs or its frames are withheld."""
    return last is None or status.captured_at is None or status.captured_at != last.captured_at


class Coasting:
    def __init__(self, silence_s: float) -> None:
        self._silence_s = silence_s
        self._allowed_until_s = -math.inf
        self._last: Status | None = None

    def allowed(self, now_s: float) -> bool:
        return now_s <= self._allowed_until_s

    def hear(self, status: Status, sent_s: float) -> None:
        last, self._last = self._last, status
        new_frame = has_new_frame(status, last)
        if status.state == "running":
            if new_frame or self.allowed(sent_s):  # blindness ends with a frame, not with the state
                self._allowed_until_s = sent_s + self._silence_s
        elif last and last.state == "running":
            self._allowed_until_s = -math.inf  # its frame may be the last one before the fault
        elif new_frame:
            self._allowed_until_s = sent_s + _FRAME_FLOW_S
