"""The controller on simulated time, with a stand-in for vision and a belt whose true position is known."""

import math

from actuator.vision import decision, status
from limeline.actuator.controller import LOST, Actuator
from limeline.config.actuator import ActuatorConfig
from limeline.config.bus import BusConfig

ENCODER = {"source": "gpio", "pin_a": 9, "mm_per_count": 0.25}
SKEW_S = 1.7e9
VIEW = {"view_px": 640, "fruit_px": 64.0}


class Line:
    """A pixel is half a millimetre. A frame is stamped `camera_latency_ms` late, and takes 20 ms to judge."""

    def __init__(self, belt_mm=lambda time_s: 500 * time_s, says=(), **config):
        self.config, self.belt_mm = ActuatorConfig(**config), belt_mm
        self.ms, self.seq, self.events, self.open_ms = 0, -1, [], []
        self.diverted_ms = set()
        self.heard = self.counted = self.measured = True
        self.says = {"session": "a", "mm_per_px": 0.5} | dict(says)
        self.actuator = Actuator(self.config, BusConfig(), lambda event: self.events.append(event | self.truth()), 0)
        self.run(200)

    def truth(self):
        return {"ms": self.ms, "belt_mm": self.belt_mm(self.ms / 1000)}

    def frame(self):
        now_s = self.ms / 1000
        exposed_s = now_s - 0.02 - self.config.camera_latency_ms / 1000
        travel_px = 2 * self.belt_mm(exposed_s)
        speed = (travel_px - 2 * self.belt_mm(exposed_s - 0.001)) * 1000
        times = {"published_at": SKEW_S + now_s, "captured_at": SKEW_S + now_s - 0.02}
        return times | {"travel_px": travel_px, "speed_px_s": speed} | self.says

    def run(self, ms):
        for _ in range(ms):
            self.ms += 1
            now_s = self.ms / 1000
            if self.config.encoder.source != "none" and self.counted and self.ms % 4 == 0:
                self.actuator.count(now_s, self.count())
            if self.heard and self.ms % 50 == 0:
                self.actuator.receive(status(seq=self.seq, speed_measured=self.measured, **self.frame()), now_s)
            assert self.actuator.tick(now_s) > 0
            if self.actuator.levels.valves:
                self.open_ms.append(self.ms)
            if self.actuator.levels.divert:
                self.diverted_ms.add(self.ms)

    def count(self):
        return math.floor(self.belt_mm(self.ms / 1000) * 4)

    def decide(self, verdict="reject", offset_px=200.0, **fields):
        """Returns the belt's position when that fruit is in the middle of the picture."""
        self.seq += 1
        message = decision(self.seq, verdict, **self.frame() | {"offset_px": offset_px} | fields)
        self.actuator.receive(message, self.ms / 1000)
        return ((self.frame()["travel_px"] or 0) - (offset_px or 0)) / 2

    def only(self, name, field="belt_mm"):
        return [event[field] for event in self.events if event["event"] == name]

    def lost(self):
        return [(event["event"], event.get("reason")) for event in self.events if event["event"] in LOST]

    def freeze(self, **says):
        """The status repeats its last frame, as when the camera hangs or its frames are withheld."""
        self._before, frame = dict(self.says), self.frame()
        self.says |= {name: frame[name] for name in ("captured_at", "travel_px", "speed_px_s")} | says

    def thaw(self, **says):
        self.says = self._before | says

    def run_to(self, belt_mm):
        while self.belt_mm(self.ms / 1000) < belt_mm:
            self.run(1)
