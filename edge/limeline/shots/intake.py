"""From each decision to a fruit on the belt: whether it may be ejected, where it is, and how many shots it needs."""

from dataclasses import dataclass

from limeline.config.bus import BusConfig
from limeline.link import Link
from limeline.messages import Decision, Status
from limeline.shots.belt import Belt, Place

_MOST_SHOTS = 50


@dataclass(frozen=True)
class DecidedFruit:
    """Its times are on our clock."""

    decision: Decision
    exposed_s: float
    expires_s: float
    armed: bool  # vision was running when it sent the decision
    place: Place | None
    shots: int

    def expired(self, now_s: float) -> bool:
        return now_s > self.expires_s

    def may_eject(self, now_s: float) -> bool:
        return self.decision.eject and self.armed and not self.expired(now_s)

    def shot_positions(self) -> list[float]:
        """The middles of equal parts of its length. None if it has no place."""
        if self.place is None:
            return []
        length = (self.decision.length_px or 0) * self.place.per_px
        return [self.place.position + length * ((part + 0.5) / self.shots - 0.5) for part in range(self.shots)]


class Intake:
    def __init__(self, bus: BusConfig, belt: Belt, camera_latency_ms: float, fruit_mm: float) -> None:
        self.link, self.belt = Link(bus), belt
        self.exposed_s = 0.0
        """When the last message's frame was exposed."""
        self._latency_s, self._fruit_mm = camera_latency_ms / 1000, fruit_mm

    def hear(self, message: Decision | Status, now_s: float) -> DecidedFruit | None:
        """Returns the fruit, if the message is news of one."""
        heard = self.link.hear(message, now_s)
        if heard.repeated:
            return None
        self.exposed_s = heard.captured_s - self._latency_s
        self.belt.hear(message, self.exposed_s, heard.sent_s)
        if isinstance(message, Status):
            return None
        armed, place = self.link.running(heard.sent_s), self.belt.place(message, self.exposed_s)
        return DecidedFruit(message, self.exposed_s, heard.expires_s, armed, place, self._shots_for(message))

    def _shots_for(self, decision: Decision) -> int:
        """A clump that could not be split has one decision, but each fruit in it needs a shot."""
        if decision.verdict != "uninspected" or not decision.length_px:
            return 1
        fewest = 2 if decision.reason == "clump" else 1
        fruit_px = self._fruit_px(decision)
        return max(fewest, round(min(_MOST_SHOTS, decision.length_px / fruit_px)) if fruit_px else 0)

    def _fruit_px(self, decision: Decision) -> float | None:
        if decision.mm_per_px and decision.mm_per_px > 0:
            return self._fruit_mm / decision.mm_per_px
        return self.belt.view.fruit_px if self.belt.view else None
