"""The belt's position by an encoder's count."""

from limeline.config.bus import BusConfig
from limeline.messages import Decision, Status
from limeline.shots.belt import HISTORY_S, Belt, Place
from limeline.shots.vision_belt import VisionBelt

_COAST_S = 0.3
_FASTEST_MM_S = 10_000
_JUMP_MM = 200
_STALL_MM = 150


class EncoderBelt(Belt):
    def __init__(self, mm_per_count: float, bus: BusConfig) -> None:
        super().__init__(_COAST_S)
        self._mm_per_count = mm_per_count
        self._vision = VisionBelt(HISTORY_S, bus)
        self._still_since: tuple[int, float] | None = None  # vision's epoch and position
        self._stalled = False

    def count(self, time_s: float, count: int | None) -> None:
        """None says that pulses were missed."""
        if count is None:
            self._forget()
            return
        position = count * self._mm_per_count
        if self._readings:
            last_s, last = self._readings[-1]
            counter_reset = abs(position - last) > _JUMP_MM + _FASTEST_MM_S * (time_s - last_s)
            slipped = self._stalled and position != last
            if counter_reset or slipped or not self._read_lately(time_s):
                self._forget()
            if position != last:
                self._still_since, self._stalled = None, False
        self._add(time_s, position)

    def hear(self, message: Decision | Status, exposed_s: float, sent_s: float) -> None:
        vision = self._vision
        vision.hear(message, exposed_s, sent_s)
        self.per_px, self.view = vision.per_px, vision.view
        if not isinstance(message, Status):
            return
        if not (message.speed_measured and vision.known(sent_s)):
            self._still_since = None
        elif self._still_since is None or self._still_since[0] != vision.epoch:
            self._still_since = vision.epoch, vision.at(exposed_s)
        elif abs(vision.at(exposed_s) - self._still_since[1]) > _STALL_MM:
            self._stalled = True  # a broken coupling looks like a stopped belt, and no shot would ever fire

    def place(self, decision: Decision, exposed_s: float) -> Place | None:
        """By its time alone, so vision's epoch does not matter."""
        counted_then = exposed_s >= self.first_read_s
        if not (self.per_px and counted_then) or decision.offset_px is None:
            return None
        return Place(self.epoch, self.at(exposed_s) - decision.offset_px * self.per_px, self.per_px)

    def known(self, now_s: float) -> bool:
        return self._read_lately(now_s) and not self._stalled

    def fault(self, now_s: float) -> str | None:
        return self.encoder_fault(now_s) or (None if self.per_px else "no_scale")

    def encoder_fault(self, now_s: float) -> str | None:
        if not self._read_lately(now_s):
            return "encoder_lost"
        return "encoder_stalled" if self._stalled else None
