"""Reads an encoder on a thread of its own, so that waiting for it never delays a shot."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from typing import Protocol

from limeline.config.actuator import ActuatorConfig
from limeline.errors import first_line
from limeline.process.outage import Outage

EncoderCount = tuple[float, int | None]
"""A time on the monotonic clock and the count then, or None if pulses were missed."""
_PERIOD_S = 0.004
_BACKLOG = 10_000


class Counter(Protocol):
    def read(self) -> list[EncoderCount]:
        """Nothing while the hardware cannot be reached."""

    def close(self) -> None: ...


class Encoder:
    def __init__(self, counter: Counter) -> None:
        self._counter = counter
        self._readings: deque[EncoderCount] = deque(maxlen=_BACKLOG)
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._read, daemon=True)
        self._thread.start()

    def readings(self) -> Iterator[EncoderCount]:
        while self._readings:
            yield self._readings.popleft()

    def close(self) -> None:
        self._closed.set()
        self._thread.join()
        self._counter.close()

    def _read(self) -> None:
        outage = Outage("the encoder", "Check [actuator.encoder] and the device")
        while not self._closed.wait(_PERIOD_S):
            try:
                self._readings.extend(self._counter.read())
            except Exception as error:  # whatever it is, the thread must live, or the fault could never end
                outage.begin(first_line(error))
                self._readings.append((time.monotonic(), None))
            else:
                outage.end()


def open_encoder(config: ActuatorConfig) -> Encoder | None:
    if config.encoder.source == "gpio":
        from limeline.actuator.gpio import GpioCounter

        return Encoder(GpioCounter(config))
    if config.encoder.source == "modbus":
        from limeline.actuator.modbus import ModbusCounter

        return Encoder(ModbusCounter(config.encoder))
    return None
