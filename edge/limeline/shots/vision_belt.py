"""The belt's position by vision's odometer."""

from limeline.config.bus import BusConfig
from limeline.messages import Decision, Status
from limeline.shots.belt import Belt, Place
from limeline.shots.coasting import Coasting
from limeline.shots.view import View


class VisionBelt(Belt):
    """Each of vision's sessions and epochs is an epoch of ours. A change of scale is not."""

    def __init__(self, coast_s: float, bus: BusConfig, in_pixels: bool = False) -> None:
        super().__init__(coast_s)
        self.was_read = False
        self.guessed_s = 0.0
        """For how long in all nothing in view has shown the belt's motion, and vision has assumed it."""
        self._coasting, self._in_pixels = Coasting(bus.silence_ms / 1000), in_pixels
        self._session: str | None = None
        self._vision_epoch = 0
        self._origin = 0.0  # the position at which vision's odometer read 0
        self._frame: tuple[float, float] | None = None  # the `captured_at` and `travel_px` of the last reading

    def hear(self, message: Decision | Status, exposed_s: float, sent_s: float) -> None:
        if message.session != self._session or message.epoch > self._vision_epoch:
            self._session, self._vision_epoch = message.session, message.epoch
            self._forget()
        if isinstance(message, Status):
            self._coasting.hear(message, sent_s)
            self.view = View.of(message) or self.view
        if isinstance(message, Status) or message.mm_per_px is not None:
            self._set_scale(1.0 if self._in_pixels else message.mm_per_px)
        if self._is_current(message):
            self._read(message, exposed_s)

    def place(self, decision: Decision, exposed_s: float) -> Place | None:
        if not (self.per_px and self._is_current(decision)) or decision.travel_px is None or decision.offset_px is None:
            return None
        return Place(self.epoch, self._origin + (decision.travel_px - decision.offset_px) * self.per_px, self.per_px)

    def known(self, now_s: float) -> bool:
        return self._read_lately(now_s) and self._coasting.allowed(now_s)

    def fault(self, now_s: float) -> str | None:
        if not self.per_px:
            return "no_scale"
        return None if self.known(now_s) else "no_position"

    def gives_up(self, place: Place, target: float, tolerance: float, now_s: float) -> str | None:
        """A shot outlasts blindness, since the belt may have stopped short of its mark, and vision may yet tell."""
        if place.epoch != self.epoch or not self._readings:
            return "position_lost"
        overdue = not self._read_lately(now_s) and self.at(now_s) > target + tolerance
        return "position_lost" if overdue else None

    def _is_current(self, message: Decision | Status) -> bool:
        return (message.session, message.epoch) == (self._session, self._vision_epoch)

    def _set_scale(self, per_px: float | None) -> None:
        per_px = per_px if per_px and per_px > 0 else None
        if self.per_px and not per_px:
            self._forget()
        elif self.per_px and per_px and self._frame:
            self._origin += self._frame[1] * (self.per_px - per_px)
        self.per_px = per_px

    def _read(self, message: Decision | Status, exposed_s: float) -> None:
        if not self.per_px or message.travel_px is None or message.captured_at is None:
            return
        if self._frame and message.captured_at == self._frame[0]:
            return  # the status repeats its last frame until there is another
        since_s = exposed_s - self._readings[-1][0] if self._readings else 0.0
        speed = None if message.speed_px_s is None else message.speed_px_s * self.per_px
        if self._add(exposed_s, self._origin + message.travel_px * self.per_px, speed):
            self._frame, self.was_read = (message.captured_at, message.travel_px), True
            if isinstance(message, Status) and not message.speed_measured:
                self.guessed_s += since_s

    def _forget(self) -> None:
        super()._forget()
        self._origin, self._frame = 0.0, None
