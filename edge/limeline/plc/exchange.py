"""What a PLC sees of the line, and what it may ask. It has no clock or sockets: the bridges give it both."""

from collections import Counter
from typing import get_args

from limeline.config.bus import BusConfig
from limeline.config.plc import PlcConfig
from limeline.messages import Alarm, Decision, Status
from limeline.plc import layout
from limeline.plc.layout import (
    Bits,
    Control,
    Faults,
    Flags,
    LineDetails,
    PlcDetails,
    PlcInputs,
    Requests,
    Result,
    ResultDetails,
    Summary,
    narrow,
    wide,
)
from limeline.plc.orders import Orders
from limeline.plc.results import ResultQueue
from limeline.shots.intake import DecidedFruit, Intake
from limeline.shots.vision_belt import VisionBelt

_HEARTBEAT_S = 0.1
_COAST_S = 2.0


class Exchange:
    def __init__(self, config: PlcConfig, bus: BusConfig, first_id: int = 1) -> None:
        self._belt = VisionBelt(_COAST_S, bus)
        self._intake = Intake(bus, self._belt, config.camera_latency_ms, config.fruit_mm)
        self.link, self.orders = self._intake.link, Orders(config)
        self.queue: ResultQueue[DecidedFruit] = ResultQueue(config.queue_depth, config.handshake, first_id)
        self.malformed = 0
        self._config, self._first_id = config, first_id
        self._verdicts: Counter[str] = Counter()
        self._latched = Faults(0)
        self._control = Control()
        self._heard = False

    def hear(self, message: Decision | Status, now_s: float) -> DecidedFruit | None:
        """Returns the fruit, if the message is news of one."""
        lost = self.link.lost
        fruit = self._intake.hear(message, now_s)
        if self.link.lost > lost or (self.link.joined_late and not self._heard):
            self.queue.overrun = True  # to the PLC it is all one where results went missing
        self._heard = True
        if isinstance(message, Status):
            self.orders.hear(message)
        if fruit is None:
            return None
        self._verdicts[fruit.decision.verdict] += 1
        if fruit.decision.eject or not self._config.rejects_only:
            self.queue.add(fruit)
        if fruit.decision.eject and fruit.expired(now_s):
            self._latched |= Faults.EXPIRED
        return fruit

    def tick(self, now_s: float, malformed: int = 0) -> None:
        """Latch what a PLC that reads seldom would miss."""
        if malformed > self.malformed:
            self.malformed, self._latched = malformed, self._latched | Faults.MALFORMED
        if self._heard:
            self._latched |= self._faults(now_s)

    def summary(self, now_s: float) -> Summary:
        state, status, belt = self.link.health(now_s)[0], self.link.status, self._belt
        acknowledging, known = self._acknowledging(), belt.known(now_s)
        bits = {
            Bits.READY: state == "running",
            Bits.VALID: len(self.queue) > 0 and not acknowledging,
            Bits.OVERRUN: self.queue.overrun,
            Bits.ACKNOWLEDGED: acknowledging,
            Bits.BELT_KNOWN: known,
            Bits.LEARNING_FEED: self.link.learning_feed(now_s),
        }
        return Summary(
            running=int(self.link.running(now_s)),
            heartbeat=int(now_s / _HEARTBEAT_S) % (layout.INT_MAX + 1),
            state=layout.STATES.index(state),
            bits=sum(bit for bit, on in bits.items() if on),
            faults=int(self._faults(now_s)),
            latched=int(self._latched),
            alarms=sum(1 << bit for bit, alarm in enumerate(get_args(Alarm)) if status and alarm in status.alarms),
            waiting=len(self.queue),
            recipe=self.orders.number_of(status.recipe if status else None),
            order=int(self.orders.state),
            malformed=narrow(self.malformed),
            speed_mm_s=narrow(belt.speed if known else None),
            belt_mm=wide(belt.at(now_s) if known else None),
            accepted=wide(self._verdicts["accept"]),
            rejected=wide(self._verdicts["reject"]),
            uninspected=wide(self._verdicts["uninspected"]),
            lost=wide(self.link.lost + self.queue.lost),
            dropped_frames=wide(status.dropped if status else None),
        )

    def report(self, now_s: float) -> PlcInputs:
        """The results in it count as shown to the PLC."""
        results = [self.result(fruit, now_s, result_id) for result_id, fruit in self.queue.show()]
        return PlcInputs(self.summary(now_s), results + [Result()] * (layout.WINDOW - len(results)))

    def result(self, fruit: DecidedFruit, now_s: float, result_id: int = 0) -> Result:
        decision, place = fruit.decision, fruit.place
        flags = {
            Flags.EJECT: fruit.may_eject(now_s),
            Flags.PLACED: place is not None and place.epoch == self._belt.epoch and self._belt.known(now_s),
            Flags.EXPIRED: fruit.expired(now_s),
            Flags.NOT_ARMED: not fruit.armed,
        }
        return Result(
            id=result_id,
            lane=narrow(decision.lane),
            flags=sum(flag for flag, on in flags.items() if on),
            verdict=layout.VERDICTS.index(decision.verdict) + 1,
            age_ms=narrow((now_s - fruit.exposed_s) * 1000),
            offset_mm=narrow((decision.offset_px or 0) * (decision.mm_per_px or 0)),
            score_x100=narrow((decision.score or 0) * 100),
            diameter_mm=narrow(decision.diameter_mm),
            position_mm=wide(place.position if place else None),
            seq=wide(decision.seq),
        )

    def details(self) -> PlcDetails:
        """Of the line, and of the results that a report would show now."""
        belt, status = self._belt, self.link.status
        line = LineDetails(
            epoch=self._number_epoch(belt.epoch),
            lanes=narrow(status.lanes if status else None),
            upstream_mm=narrow(-belt.view.entry_px * belt.per_px if belt.view and belt.per_px else None),
        )
        results = [self.result_details(fruit, result_id) for result_id, fruit in self.queue.window()]
        return PlcDetails(line, results + [ResultDetails()] * (layout.WINDOW - len(results)))

    def result_details(self, fruit: DecidedFruit, result_id: int = 0) -> ResultDetails:
        return ResultDetails(
            id=result_id,
            epoch=self._number_epoch(fruit.place.epoch) if fruit.place else 0,
            length_mm=narrow((fruit.decision.length_px or 0) * (fruit.decision.mm_per_px or 0)),
            shots=fruit.shots,
        )

    def control(self, control: Control, act: bool = True) -> None:
        """A PLC writes the same words on every scan, so only their changes count."""
        before, self._control = self._control, control
        if not act:
            return
        raised = control.requests & ~before.requests
        if control.ack_id != before.ack_id:
            self.queue.acknowledge(control.ack_id)
        elif raised & Requests.ACKNOWLEDGE:
            self.queue.acknowledge()
        if raised & Requests.RESET:
            self.reset()
        if raised & (Requests.SELECT_RECIPE | Requests.START_LOT | Requests.ALLOW_LEARNING_FEED):
            self.orders.give(
                control.recipe if raised & Requests.SELECT_RECIPE else None,
                str(control.lot) if raised & Requests.START_LOT else None,
                learning_feed=bool(raised & Requests.ALLOW_LEARNING_FEED),
            )

    def reset(self) -> None:
        self._latched, self.queue.overrun = Faults(0), False
        self.link.reset()

    def _number_epoch(self, epoch: int) -> int:
        """From the same random start as the ids, so that a bridge's restart changes it too."""
        return (self._first_id + epoch) % layout.INT_MAX + 1

    def _acknowledging(self) -> bool:
        return self._config.handshake and bool(self._control.requests & Requests.ACKNOWLEDGE)

    def _faults(self, now_s: float) -> Faults:
        faults = Faults(sum(Faults[name.upper()] for name in self.link.faults(now_s)))
        return faults | Faults.VISION_FAULT if self.link.status and self.link.status.state == "fault" else faults
