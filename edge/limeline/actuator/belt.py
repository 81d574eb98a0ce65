"""Where the belt is at any moment, and where a fruit is on it: from vision, from an encoder or by the clock."""

import math
from collections import deque

from limeline.messages import Decision, Status

_HISTORY_S = 60.0  # a decision may be placed by a frame as old as its expiry
_SPEED_SPAN_S = 0.05
_ENCODER_COAST_S = 0.3
_FASTEST_MM_S = 10_000
_JUMP_MM = 200
_STALL_MM = 150


class Belt:
    """Readings of position, with straight lines between them and the last speed beyond."""

    def __init__(self, coast_s: float) -> None:
        self.speed = 0.0
        self.mm_per_px: float | None = None
        self.epoch = 0
        """Rises when the count is lost. Positions from different epochs cannot be compared."""
        self._coast_s = coast_s
        self._readings: deque[tuple[float, float]] = deque()

    def known(self, now_s: float) -> bool:
        return bool(self._readings) and now_s - self._readings[-1][0] <= self._coast_s

    def at(self, time_s: float) -> float:
        later_s, later = self._readings[-1]
        if time_s >= later_s:
            return later + self.speed * (time_s - later_s)
        for earlier_s, earlier in reversed(self._readings):
            if earlier_s <= time_s:
                return earlier + (later - earlier) * (time_s - earlier_s) / (later_s - earlier_s)
            later_s, later = earlier_s, earlier
        return later

    def hear(self, message: Decision | Status, exposed_s: float) -> None:
        raise NotImplementedError

    def place(self, decision: Decision, exposed_s: float) -> float | None:
        """The position at which the fruit is in the middle of the picture. Call `hear` first."""
        raise NotImplementedError

    def fault(self, now_s: float) -> str | None:
        raise NotImplementedError

    def encoder_fault(self, now_s: float) -> str | None:
        """The part of `fault` that is not vision's, which gives no scale or odometer until it has learnt the belt."""
        return None

    def _add(self, time_s: float, position: float, speed: float | None = None) -> None:
        if self._readings and time_s <= self._readings[-1][0]:
            return
        if not self.known(time_s):
            self._forget()
        self._readings.append((time_s, position))
        while self._readings[0][0] < time_s - _HISTORY_S:
            self._readings.popleft()
        if speed is None:
            span_s = min(_SPEED_SPAN_S, time_s - self._readings[0][0])
            speed = (position - self.at(time_s - span_s)) / span_s if span_s else 0.0
        self.speed = speed

    def _forget(self) -> None:
        self._readings.clear()
        self.epoch += 1


class TimedBelt(Belt):
    """For a fixed delay: its position is the time in milliseconds."""

    def __init__(self) -> None:
        super().__init__(math.inf)
        self.speed = 1000.0

    def known(self, now_s: float) -> bool:
        return True

    def at(self, time_s: float) -> float:
        return time_s * self.speed

    def hear(self, message: Decision | Status, exposed_s: float) -> None:
        pass

    def place(self, decision: Decision, exposed_s: float) -> float | None:
        return self.at(exposed_s)

    def fault(self, now_s: float) -> str | None:
        return None


class VisionBelt(Belt):
    """Vision's odometer in millimetres, carried on across a restart or a change of scale."""

    def __init__(self, coast_s: float) -> None:
        super().__init__(coast_s)
        self._origin_mm = 0.0
        self._source: tuple[str, float] | None = None
        self._captured_at: float | None = None

    def hear(self, message: Decision | Status, exposed_s: float) -> None:
        if isinstance(message, Status) or message.mm_per_px is not None:
            self.mm_per_px = message.mm_per_px if (message.mm_per_px or 0) > 0 else None
        if not (scale := self.mm_per_px) or message.travel_px is None or message.captured_at is None:
            return
        if self._source != (message.session, scale):
            self._source = message.session, scale
            self._origin_mm = self.at(exposed_s) - message.travel_px * scale if self.known(exposed_s) else 0.0
        elif message.captured_at == self._captured_at:
            return  # the status repeats its last frame while the camera is down
        self._captured_at = message.captured_at
        speed = None if message.speed_px_s is None else message.speed_px_s * scale
        self._add(exposed_s, self._origin_mm + message.travel_px * scale, speed)

    def place(self, decision: Decision, exposed_s: float) -> float | None:
        if not self.mm_per_px or decision.travel_px is None or decision.offset_px is None:
            return None
        return self._origin_mm + (decision.travel_px - decision.offset_px) * self.mm_per_px

    def fault(self, now_s: float) -> str | None:
        return "no_scale" if not self.mm_per_px else None if self.known(now_s) else "no_position"


class EncoderBelt(Belt):
    def __init__(self, mm_per_count: float) -> None:
        super().__init__(_ENCODER_COAST_S)
        self._mm_per_count = mm_per_count
        self._vision = VisionBelt(_HISTORY_S)
        self._still_since: tuple[int, float] | None = None
        self._stalled = False

    def count(self, time_s: float, count: int | None) -> None:
        """None says that pulses were missed."""
        if count is None:
            self._forget()
            return
        position = count * self._mm_per_count
        if self._readings:
            last_s, last = self._readings[-1]
            if position != last:
                self._still_since, self._stalled = None, False
            if abs(position - last) > _JUMP_MM + _FASTEST_MM_S * (time_s - last_s):
                self._forget()  # the PLC has reset its counter
        self._add(time_s, position)

    def hear(self, message: Decision | Status, exposed_s: float) -> None:
        vision = self._vision
        vision.hear(message, exposed_s)
        self.mm_per_px = vision.mm_per_px
        if not isinstance(message, Status):
            return
        if not (message.speed_measured and vision.known(exposed_s)):
            self._still_since = None
        elif self._still_since is None or self._still_since[0] != vision.epoch:
            self._still_since = vision.epoch, vision.at(exposed_s)
        elif abs(vision.at(exposed_s) - self._still_since[1]) > _STALL_MM:
            self._stalled = True  # a broken coupling looks like a stopped belt, and no shot would ever fire

    def place(self, decision: Decision, exposed_s: float) -> float | None:
        scale = self.mm_per_px
        if not scale or decision.offset_px is None or not self._readings or exposed_s < self._readings[0][0]:
            return None
        return self.at(exposed_s) - decision.offset_px * scale

    def known(self, now_s: float) -> bool:
        return super().known(now_s) and not self._stalled

    def fault(self, now_s: float) -> str | None:
        return self.encoder_fault(now_s) or (None if self.mm_per_px else "no_scale")

    def encoder_fault(self, now_s: float) -> str | None:
        if not super().known(now_s):
            return "encoder_lost"
        return "encoder_stalled" if self._stalled else None
