"""Valves and an encoder on GPIO lines, through libgpiod 2."""

import time
from typing import Any

from limeline.actuator.encoder import EncoderCount
from limeline.config.actuator import ActuatorConfig
from limeline.errors import InputError, first_line
from limeline.process.outage import Outage

try:
    import gpiod
    from gpiod.line import Direction, Edge, Value
except ImportError as error:
    raise InputError("GPIO needs version 2 of the gpiod package. Install the extra: pip install '.[gpio]'") from error

_EVENT_BUFFER = 1024  # the most that the kernel allows
_QUADRATURE = {(False, False): 0, (True, False): 1, (True, True): 2, (False, True): 3}


class GpioOutput:
    def __init__(self, config: ActuatorConfig, pins: dict[int, bool]) -> None:
        settings = {
            pin: gpiod.LineSettings(direction=Direction.OUTPUT, active_low=config.active_low, output_value=_value(on))
            for pin, on in pins.items()
        }
        self._request = _request(config.chip, settings)
        self._written: dict[int, bool] | None = pins
        self._outage = Outage(config.chip, "Check the GPIO device")

    def write(self, pins: dict[int, bool]) -> bool:
        if pins != self._written:
            try:
                self._request.set_values({pin: _value(on) for pin, on in pins.items()})
            except OSError as error:
                self._written = None
                self._outage.begin(first_line(error))
                return False
            self._written = pins
            self._outage.end()
        return True

    def close(self, pins: dict[int, bool]) -> None:
        self.write(pins)
        self._request.release()


class GpioCounter:
    """One channel counts its rising edges, always forwards. Two count all their edges, and see the belt reverse."""

    def __init__(self, config: ActuatorConfig) -> None:
        self._pins = [pin for pin in (config.encoder.pin_a, config.encoder.pin_b) if pin is not None]
        edge = Edge.BOTH if len(self._pins) == 2 else Edge.RISING
        settings = gpiod.LineSettings(direction=Direction.INPUT, edge_detection=edge)
        self._request = _request(config.chip, dict.fromkeys(self._pins, settings), event_buffer_size=_EVENT_BUFFER)
        self._high = {pin: self._request.get_value(pin) == Value.ACTIVE for pin in self._pins}
        self._count = self._seqno = 0
        self._outage = Outage(config.chip, "Check the GPIO device")

    def read(self) -> list[EncoderCount]:
        now_s = time.monotonic()
        try:
            events = self._request.read_edge_events(_EVENT_BUFFER) if self._request.wait_edge_events(0) else []
        except OSError as error:
            self._outage.begin(first_line(error))
            return []
        self._outage.end()
        whole = [self._follow(event) for event in events]
        time_s = events[-1].timestamp_ns / 1e9 if events else now_s  # the kernel stamps on the monotonic clock too
        return [(time_s, self._count)] if all(whole) else [(time_s, None), (time_s, self._count)]

    def close(self) -> None:
        self._request.release()

    def _follow(self, event: gpiod.EdgeEvent) -> bool:
        """False if edges were missed, and their direction cannot be known."""
        edges, self._seqno = (event.global_seqno - self._seqno) % 2**32, event.global_seqno
        if len(self._pins) == 1:
            self._count += edges  # the kernel numbers even those that it had to drop
            return True
        before = self._phase()
        self._high[event.line_offset] = event.event_type == gpiod.EdgeEvent.Type.RISING_EDGE
        self._count += {1: 1, 3: -1}.get((self._phase() - before) % 4, 0)
        return edges == 1

    def _phase(self) -> int:
        return _QUADRATURE[self._high[self._pins[0]], self._high[self._pins[1]]]


def _value(on: bool) -> Value:
    return Value.ACTIVE if on else Value.INACTIVE


def _request(chip: str, settings: dict[Any, Any], **options: Any) -> gpiod.LineRequest:
    try:
        return gpiod.request_lines(chip, config=settings, consumer="limeline", **options)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot take lines {sorted(settings)} of {chip}: {first_line(error)}. "
            "Check the chip and the lines with gpioinfo, and that this user may open the chip."
        ) from error
