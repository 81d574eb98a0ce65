"""For a fixed delay: the belt is taken to keep its speed, and vision's odometer is the check on that."""

import math
from collections import deque
from dataclasses import dataclass

from limeline.config.bus import BusConfig
from limeline.messages import Decision, Status
from limeline.shots.belt import Belt, Coast, Hindsight, Place
from limeline.shots.vision_belt import VisionBelt

_MS_PER_S = 1000.0
_SHORTEST_MEAN_S, _LONGEST_MEAN_S = 0.1, 1.0
_MEASURED_ERROR, _GUESSED_ERROR = 0.03, 0.3  # of the odometer, as shares of the travel that it measured or assumed
_BODY = 0.4  # in diameters: a shot this near the centre is on its fruit, however slow the belt
_SURE = 2.0  # real odometers are rough, and a needless shot costs less than one that is wrongly held back
_RECENT_FRUIT = 100
_NO_EPOCH = -1


@dataclass(frozen=True)
class TimedPlace(Place):
    run: Coast  # in pixels, from the exposure on: what the delay assumes
    guessed_s: float  # the odometer's, when the fruit was decided


class TimedBelt(Belt):
    """Its position is the time in milliseconds, and its datum is the view's."""

    unplaced = "belt_stopped"

    def __init__(self, coast_s: float, bus: BusConfig) -> None:
        super().__init__(math.inf)
        self.speed = _MS_PER_S
        self.odometer = VisionBelt(coast_s, bus, in_pixels=True)
        self._speeds_px_s: deque[float] = deque(maxlen=_RECENT_FRUIT)

    @property
    def top_speed_px_s(self) -> float:
        """Of late. The delay is taken to have been set at it."""
        return max(0.0, self.odometer.speed, *self._speeds_px_s)

    def hear(self, message: Decision | Status, exposed_s: float, sent_s: float) -> None:
        self.odometer.hear(message, exposed_s, sent_s)
        self.view = self.odometer.view
        if isinstance(message, Decision):
            self._speeds_px_s.append(self._mean_speed(message, exposed_s))

    def place(self, decision: Decision, exposed_s: float) -> Place | None:
        if decision.speed_px_s is None or decision.offset_px is None:
            return Place(self.epoch, self.at(exposed_s), 0.0)
        speed_px_s = self._mean_speed(decision, exposed_s)
        if speed_px_s <= 0:
            return None
        to_datum_px = self.view.datum_px(speed_px_s) - decision.offset_px if self.view else 0.0
        position, ms_per_px = self.at(exposed_s + to_datum_px / speed_px_s), _MS_PER_S / speed_px_s
        if decision.travel_px is None:
            return Place(self.epoch, position, ms_per_px)
        seen = self.odometer.place(decision, exposed_s)
        run = Coast(seen.epoch if seen else _NO_EPOCH, exposed_s, decision.travel_px, speed_px_s)
        return TimedPlace(self.epoch, position, ms_per_px, run, self.odometer.guessed_s)

    def fault(self, now_s: float) -> str | None:
        return None

    def known(self, now_s: float) -> bool:
        return True

    def at(self, time_s: float) -> float:
        return time_s * _MS_PER_S

    def last_reading(self, now_s: float) -> tuple[float, float]:
        return now_s, self.at(now_s)

    def gives_up(self, place: Place, target: float, tolerance: float, now_s: float) -> str | None:
        """Only on vision's word. While it is blind, the clock is the best that there is."""
        if not self.odometer.known(now_s):
            return None
        read_s, _ = self.odometer.last_reading(now_s)
        found = self._check(place, read_s, tolerance, now_s, margin=_SURE)
        return found if found == "speed_changed" else None

    def hindsight(self, place: Place, coast: Coast, tolerance: float, now_s: float) -> Hindsight:
        return self._check(place, coast.time_s, tolerance, now_s)

    def _check(self, place: Place, time_s: float, tolerance_ms: float, now_s: float, margin: float = 1.0) -> Hindsight:
        if not isinstance(place, TimedPlace):
            return "confirmed"
        run, guessed_s = place.run, self.odometer.guessed_s - place.guessed_s
        slack_s = tolerance_ms / _MS_PER_S + _MEASURED_ERROR * abs(time_s - run.time_s) + _GUESSED_ERROR * guessed_s
        body_px = _BODY * self.view.fruit_px if self.view else 0.0
        return self.odometer.compare(run, time_s, margin * max(slack_s * run.speed, body_px), now_s)

    def _mean_speed(self, decision: Decision, exposed_s: float) -> float:
        """A decision's own speed is that of a frame or two, and on a real belt it can be out by half."""
        odometer, own_px_s = self.odometer, decision.speed_px_s or 0.0
        if not (odometer.known(exposed_s) and odometer.place(decision, exposed_s)):
            return own_px_s
        span_s = min(_LONGEST_MEAN_S, exposed_s - odometer.first_read_s)
        if self.view and own_px_s > 0:  # before its own fruit came, there may have been nothing to show the motion
            span_s = min(span_s, max(_SHORTEST_MEAN_S, self.view.length_px / 2 / own_px_s))
        if span_s < _SHORTEST_MEAN_S:
            return own_px_s
        return (odometer.at(exposed_s) - odometer.at(exposed_s - span_s)) / span_s
