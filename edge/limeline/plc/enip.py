"""An EtherNet/IP client: writes the report to one DINT array in a Logix PLC, and reads the control from another."""

import contextlib
import logging
import math
import struct
import time
from typing import Any

from pylogix import PLC

from limeline.config.address import split_address
from limeline.config.plc import PlcConfig
from limeline.errors import first_line
from limeline.plc.exchange import Exchange
from limeline.plc.layout import STATES, Control, PlcInputs, Result
from limeline.process.outage import Outage
from limeline.shots.intake import DecidedFruit

log = logging.getLogger(__name__)
_TIMEOUT_S = 0.5
_RETRY_S = 0.5
_DINT = 0xC4


class EnipBridge:
    def __init__(self, exchange: Exchange, config: PlcConfig) -> None:
        self._exchange, self._config = exchange, config.enip
        self._outage = Outage(f"the PLC at {config.enip.address}", "Check [plc.enip], and that its tags exist")
        self._plc: Any = None
        self._next_s = -math.inf
        self._first = True

    async def start(self) -> None:
        log.info("Writing %s in the PLC at %s.", self._config.report_tag, self._config.address)

    async def update(self, fruit: list[DecidedFruit]) -> None:
        """This blocks while the PLC is slow. The bus keeps what comes meanwhile, with its times."""
        if time.monotonic() < self._next_s:
            return
        self._next_s = time.monotonic() + self._config.period_ms / 1000
        try:
            self._plc = self._plc or self._connect()
            words = _succeeded(self._plc.Read(self._config.control_tag, len(Control._fields), _DINT))
            if not all(type(word) is int for word in words):
                raise ValueError(f"{self._config.control_tag} is not an array of DINT")
            # A request that was raised before we started is not meant for us.
            self._exchange.control(Control(*words), act=not self._first)
            self._first = False
            if tag := self._config.details_tag:  # first, so that no result is there before its details
                _succeeded(self._plc.Write(tag, self._exchange.details().integers(), _DINT))
            self._write(self._exchange.report(time.monotonic()))
        except (OSError, ValueError, TypeError, LookupError, struct.error) as error:  # pylogix trusts every reply
            self._outage.begin(first_line(error))
            self._disconnect()
            self._next_s = time.monotonic() + _RETRY_S
        else:
            self._outage.end()

    async def close(self) -> None:
        """The tags would go on saying that all is well."""
        if self._plc:
            report = self._exchange.report(time.monotonic())
            summary = report.summary._replace(running=0, state=STATES.index("fault"), bits=0, waiting=0)
            with contextlib.suppress(OSError, ValueError, struct.error):
                self._write(PlcInputs(summary, [Result()] * len(report.results)))
        self._disconnect()

    def _connect(self) -> Any:
        host, port = split_address(self._config.address)
        return PLC(host, self._config.slot, _TIMEOUT_S, self._config.micro800, port)

    def _disconnect(self) -> None:
        if self._plc:
            self._plc.Close()
        self._plc = None

    def _write(self, report: PlcInputs) -> None:
        _succeeded(self._plc.Write(self._config.report_tag, report.integers(), _DINT))


def _succeeded(response: Any) -> Any:
    if response.Status != "Success":
        raise ValueError(f"{response.TagName}: {response.Status}")
    return response.Value
