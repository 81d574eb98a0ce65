"""The real service, actuators and PLC bridge round a simulated belt, all on one simulated clock.

Only the camera's driver, the sockets and the passing of time are stood in for. A pixel is a millimetre.
"""

import contextlib
import threading
from dataclasses import dataclass, field
from types import SimpleNamespace
from unittest import mock

import numpy as np

from limeline.actuator.controller import Actuator
from limeline.bus import status_publisher
from limeline.capture.camera import Grab
from limeline.capture.gate import Gate
from limeline.config.actuator import ActuatorConfig
from limeline.config.load import Config
from limeline.messages import Decision
from limeline.plc.exchange import Exchange
from limeline.plc.layout import Control
from limeline.runtime import service
from limeline.runtime.model_reloader import ModelReloader
from limeline.state.belts import camera_belt_file
from limeline_app.workflows import live_belt
from limeline_app.workflows.recorded_belt import BeltOptions

UNIX_S, JUDGING_S, BEAT_S, SCAN_S, COUNT_S = 1.8e9, 0.012, 0.05, 0.02, 0.004
BY_ENCODER = {"encoder": {"source": "gpio", "pin_a": 0, "mm_per_count": 0.25}}
PICTURES = {
    "dark": lambda image, last: image // 40,
    "dim": lambda image, last: image // 6,
    "covered": lambda image, last: 120 + image % 3,
    "frozen": lambda image, last: last,
    "hang": lambda image, last: None,
}
RESTARTS = "restart", "kill"


@dataclass(frozen=True)
class Mishap:
    kind: str
    at_s: float
    for_s: float

    def lasts(self, time_s):
        return self.at_s <= time_s < self.at_s + self.for_s


@dataclass
class Ejectors:
    """An actuator, and all that it did."""

    config: ActuatorConfig
    actuator: Actuator
    events: list = field(default_factory=list)
    levels: list = field(default_factory=list)  # each change, with its time

    def named(self, *names):
        return [event for event in self.events if event["event"] in names]


class Killed(BaseException):
    pass


class SimulatedLine:
    def __init__(self, simulator, frames, mishaps=(), **actuators):
        """Each of `actuators` is the settings of one more."""
        self.layout, self.mishaps, motion = simulator.layout, mishaps, simulator.layout.motion
        self.config = Config.model_validate({"line": {"lanes": self.layout.config.lanes, "mm_per_px": 1}})
        self.times_s = np.array([motion.time_s(frame) for frame in range(frames)])
        self.travels_px = np.array([motion.travel_px(frame) for frame in range(frames)])
        self.now_s = 0.0
        self.decisions = []  # each with `frame` as the simulator counts
        self.photographed = []  # the frames that were handed over
        self.states = []  # each change, with its time and reason
        self.ejectors = {name: self._wire(ActuatorConfig(**settings)) for name, settings in actuators.items()}
        self.exchange, self.scans = Exchange(self.config.plc, self.config.bus), []
        self._simulator, self._frame, self._image = simulator, 0, None
        self._status = self._due_s = None

    def travel_at(self, time_s):
        return np.interp(time_s, self.times_s, self.travels_px)

    def run(self, model):
        clock = SimpleNamespace(monotonic=lambda: self.now_s, time=lambda: UNIX_S + self.now_s)
        clock.perf_counter = clock.monotonic
        self._due_s = dict.fromkeys(("beat", "scan", "count", *self.ejectors), 0.0)
        with contextlib.ExitStack() as stack:
            for module in (service, status_publisher, live_belt):
                stack.enter_context(mock.patch.object(module, "time", clock))
            stack.callback(self.exchange.orders.close)
            reloader = stack.enter_context(contextlib.closing(ModelReloader(model, "onnxruntime", None)))
            reloader.start(may_be_untaught=False, cpu_first=False)
            while not self.ended:
                self._run_vision(reloader)
                while self._down() and not self.ended:
                    self._pass_frame()
        for each in self.ejectors.values():
            each.actuator.stop(self.now_s)
        return self

    def _run_vision(self, reloader):
        self._gate, self._shown, self._stop = Gate(self.config.camera, self.now_s), [], threading.Event()
        self._status, self._image = status_publisher.StatusPublisher(self), None
        keeper = live_belt.CameraKeeper(
            camera_belt_file("0", None), "onnxruntime", None, BeltOptions(), lambda *_: None
        )
        vision = service.Service(self, reloader, keeper, self._status, self.config)
        with contextlib.closing(keeper), contextlib.closing(vision), contextlib.suppress(Killed):
            vision.run(self._stop)
            self._status.close()
        self._status = None

    def _down(self):
        return next((each.kind for each in self.mishaps if each.kind in RESTARTS and each.lasts(self.now_s)), None)

    # As the service's source.

    dropped = 0
    ended = property(lambda self: self._frame >= len(self.times_s))
    fault = property(lambda self: self._gate.fault(self.now_s) if self._gate.count else None)
    blind_s = property(lambda self: self._gate.blind_s(self.now_s))
    withheld = property(lambda self: self._gate.withheld)

    def read(self, timeout_s):
        if self._down() == "kill":
            raise Killed
        if self._down():
            self._stop.set()
        number, taken_s = self._frame, float(self.times_s[self._frame])
        self._pass_frame()
        image = self._simulator.image(number)
        for mishap in self.mishaps:
            if image is not None and mishap.lasts(taken_s):
                if mishap.kind in PICTURES:
                    image = PICTURES[mishap.kind](image, self._image)
                elif mishap.kind == "drops" and np.random.default_rng(number).random() < 0.4:
                    image = None
        if image is None:
            return None
        self._image = image
        self._shown.append(number)
        frame = self._gate.admit(Grab(image), taken_s, UNIX_S + taken_s)
        if (
            frame
            and self.states[-1][1] != "starting"
            and not any(each.kind in PICTURES and each.lasts(taken_s) for each in self.mishaps)
        ):
            self.photographed.append(number)
        return frame

    # As its socket.

    def send(self, message):
        if isinstance(message, Decision):
            self.decisions.append(message.model_copy(update={"frame": self._shown[message.frame]}))
        elif not self.states or self.states[-1][1:] != (message.state, message.reason):
            self.states.append((self.now_s, message.state, message.reason))
        self.exchange.hear(message, self.now_s)
        for name, each in self.ejectors.items():
            each.actuator.receive(message, self.now_s)
            self._due_s[name] = self.now_s

    # Time.

    def _pass_frame(self):
        until_s, self._frame = float(self.times_s[self._frame]) + JUDGING_S, self._frame + 1
        while (name := min(self._due_s, key=self._due_s.get)) and self._due_s[name] <= until_s:
            self.now_s = max(self.now_s, self._due_s[name])
            self._due_s[name] = self.now_s + self._turn(name)
        self.now_s = until_s

    def _turn(self, name):
        """Returns the time until its next."""
        if name == "beat":
            if self._status:
                self._status.beat()
            return BEAT_S
        if name == "scan":
            return self._scan()
        if name == "count":
            for each in self.ejectors.values():
                if each.config.encoder.source != "none":
                    each.actuator.count(self.now_s, int(4 * self.travel_at(self.now_s)))
            return COUNT_S
        each = self.ejectors[name]
        wait_s = each.actuator.tick(self.now_s)
        levels = each.actuator.levels
        shown = levels.valves, levels.divert, levels.permit
        if not each.levels or each.levels[-1][1:] != shown:
            each.levels.append((self.now_s, *shown))
        return max(wait_s, 1e-4)

    def _scan(self):
        """A PLC that takes every result."""
        self.exchange.tick(self.now_s)
        inputs = self.exchange.report(self.now_s)
        if results := [result for result in inputs.results if result.id]:
            self.scans.append((self.now_s, inputs.summary, results))
            self.exchange.control(Control(ack_id=results[-1].id))
        return SCAN_S

    def _wire(self, config):
        events = []
        actuator = Actuator(config, self.config.bus, lambda event: events.append(event | {"at": self.now_s}), 0.0)
        return Ejectors(config, actuator, events)
