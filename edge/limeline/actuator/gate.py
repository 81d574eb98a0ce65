"""The divert gate: set until the last fruit that it must take has surely passed it."""

from limeline.actuator.timed_belt import TimedBelt
from limeline.config.actuator import ActuatorConfig
from limeline.shots.belt import Belt


class Gate:
    def __init__(self, config: ActuatorConfig, belt: Belt) -> None:
        self._config, self._belt = config, belt
        furthest = max(timing.distance_mm or timing.delay_ms for timing in config.timings)
        self._setting = (config.divert_distance_mm if config.by_position else config.divert_delay_ms) or furthest
        self._last: tuple[int, float] | None = None  # the epoch and place of the last fruit to take
        self._takes_the_view = False  # and any that is in view when the belt's position is next known

    @property
    def belt(self) -> Belt:
        """What shows that a fruit has passed. A fixed delay's clock runs on while the belt stands, so it is last."""
        if isinstance(self._belt, TimedBelt) and self._belt.odometer.was_read:
            return self._belt.odometer
        return self._belt

    def view(self, position: float) -> tuple[float, float]:
        """The first and the last place that is in view, when the belt is at that position."""
        view, per_px = self.belt.view, self.belt.per_px
        if not (view and per_px):
            return position, position
        return position - view.exit_px * per_px, position - view.entry_px * per_px

    def take(self, place: float | None) -> None:
        """All up to that place in the belt's present epoch. With None, all that has come into view."""
        self._follow_epoch()
        if place is None:
            self._takes_the_view = True
        elif self._last is None or place > self._last[1]:
            self._last = self.belt.epoch, place

    def is_set(self, now_s: float) -> bool:
        self._follow_epoch()
        belt = self.belt
        if belt.known(now_s):
            if self._takes_the_view:
                self._takes_the_view = False
                self.take(self.view(belt.at(now_s))[1])
            if self._last and belt.last_reading(now_s)[1] >= self._last[1] + self._distance():
                self._last = None
        return self._takes_the_view or self._last is not None

    def _follow_epoch(self) -> None:
        if self._last and self._last[0] != self.belt.epoch:
            self._last, self._takes_the_view = None, True

    def _distance(self) -> float:
        """From a fruit's place to where all of it is past the gate, in the units of `belt`."""
        timed, config = self._belt, self._config
        if not isinstance(timed, TimedBelt):
            return self._setting + config.fruit_mm / 2 + config.tolerance_mm
        delay_ms = self._setting + config.tolerance_ms
        if self.belt is timed:
            return delay_ms
        speed_px_s = timed.top_speed_px_s
        to_datum_px = timed.view.datum_px(speed_px_s) + timed.view.fruit_px if timed.view else 0.0
        return to_datum_px + speed_px_s * delay_ms / 1000
