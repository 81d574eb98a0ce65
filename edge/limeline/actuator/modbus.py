"""Valves on a remote I/O module's coils, and an encoder in a PLC's register, over Modbus TCP."""

import itertools
import logging
import math
import time
from collections.abc import Callable

from pymodbus.client import ModbusTcpClient
from pymodbus.exceptions import ModbusException
from pymodbus.pdu import ModbusPDU

from limeline.actuator.encoder import EncoderCount
from limeline.config.actuator import ActuatorConfig, EncoderConfig
from limeline.config.address import split_address
from limeline.errors import Fault, first_line
from limeline.process.outage import Outage

_TIMEOUT_S = 0.2
_RETRY_S = 0.25
_REFRESH_S = 0.1  # feeds the module's watchdog, and restores a coil that something else has changed


class _Peer:
    def __init__(self, address: str | None, name: str) -> None:
        assert address, "ActuatorConfig.check requires one"
        logging.getLogger("pymodbus").setLevel(logging.CRITICAL)  # it would log every retry
        host, port = split_address(address)
        self.client = ModbusTcpClient(host, port=port, timeout=_TIMEOUT_S, retries=0)
        self.name = f"{name} at {address}"
        self.retry_s = -math.inf
        self._outage = Outage(self.name, "Check the cable, the address and the unit")

    def ask(self, request: Callable[..., ModbusPDU], *arguments: object, **options: object) -> ModbusPDU | None:
        if time.monotonic() < self.retry_s:
            return None
        try:
            answer = request(*arguments, **options)
            if not answer.isError():
                self._outage.end()
                return answer
            self._outage.begin(f"it answered with Modbus exception {getattr(answer, 'exception_code', 0)}")
        except (ModbusException, OSError) as error:
            self._outage.begin(first_line(error))
        self.client.close()
        self.retry_s = time.monotonic() + _RETRY_S
        return None


class ModbusOutput:
    """Writes from the caller's thread, with no queue in which a shot could grow late unseen."""

    def __init__(self, config: ActuatorConfig) -> None:
        self._peer, self._unit = _Peer(config.address, "the I/O module"), config.unit
        # Neighbouring coils share a request. Those in between belong to others, and are left alone.
        by_offset = itertools.groupby(enumerate(sorted(config.pins)), lambda item: item[1] - item[0])
        self._runs = [[pin for _, pin in run] for _, run in by_offset]
        self._written: dict[int, bool] = {}
        self._refresh_s = -math.inf
        self._reached = False

    def write(self, pins: dict[int, bool]) -> bool:
        if time.monotonic() >= self._refresh_s:
            self._written, self._refresh_s = {}, time.monotonic() + _REFRESH_S
        for run in self._runs:
            values = [pins[pin] for pin in run]
            if values == [self._written.get(pin) for pin in run]:
                continue
            if not self._peer.ask(self._peer.client.write_coils, run[0], values, device_id=self._unit):
                self._written = {}
                return False
        self._written, self._reached = pins, True
        return True

    def close(self, pins: dict[int, bool]) -> None:
        try:
            for _ in range(2):  # the first may only find that the connection has died
                self._peer.retry_s = self._refresh_s = -math.inf
                if self.write(pins) or not self._reached:
                    return
        finally:
            self._peer.client.close()
        raise Fault(f"Could not close the valves on {self._peer.name}. Check that its watchdog has.")


class ModbusCounter:
    def __init__(self, config: EncoderConfig) -> None:
        self._peer, self._config = _Peer(config.address, "the encoder"), config
        self._words = 1 if config.words == "one" else 2
        self._count: int | None = None

    def read(self) -> list[EncoderCount]:
        config, client, asked_s = self._config, self._peer.client, time.monotonic()
        request = client.read_input_registers if config.table == "input" else client.read_holding_registers
        answer = self._peer.ask(request, config.register_address, count=self._words, device_id=config.unit)
        if not answer or len(answer.registers) != self._words:
            return []
        words = answer.registers if config.words == "low_first" else answer.registers[::-1]
        raw, modulus = sum(word << 16 * place for place, word in enumerate(words)), 1 << 16 * self._words
        last = raw if self._count is None else self._count
        self._count = last + (raw - last + modulus // 2) % modulus - modulus // 2  # the shorter way round
        return [((asked_s + time.monotonic()) / 2, self._count)]

    def close(self) -> None:
        self._peer.client.close()
