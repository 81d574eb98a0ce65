"""A Modbus TCP server: the report and its details in input registers, the PLC's control words in holding registers."""

import logging
import time

from pymodbus.constants import ExcCodes
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from limeline.config.address import split_address
from limeline.config.plc import PlcConfig
from limeline.plc.exchange import Exchange
from limeline.plc.layout import DETAILS_REGISTER, WINDOW, Control, PlcInputs, Result
from limeline.plc.service import check_can_listen
from limeline.shots.intake import DecidedFruit

log = logging.getLogger(__name__)
_READ_INPUTS = 4
_BIT_FUNCTIONS = (1, 2, 5, 15)
_CONTROL_REGISTERS = 5


class ModbusBridge:
    def __init__(self, exchange: Exchange, config: PlcConfig) -> None:
        logging.getLogger("pymodbus").setLevel(logging.CRITICAL)  # it would dump every bad frame
        self._exchange, self._address = exchange, config.modbus.address
        summary = exchange.summary(time.monotonic())
        self._summary_registers = len(PlcInputs(summary, []).registers())
        report_registers = len(PlcInputs(summary, [Result()] * WINDOW).registers())
        holding = [_block(0, _CONTROL_REGISTERS)]
        inputs = [_block(0, report_registers), _block(DETAILS_REGISTER, len(exchange.details().registers()))]
        no_bits = [SimData(0, values=False, datatype=DataType.BITS)]  # pymodbus insists on all four tables
        device = SimDevice(0, (no_bits, no_bits, holding, inputs), action=self._answer)  # 0 answers to any unit id
        self._server = ModbusTcpServer(device, address=split_address(self._address))

    async def start(self) -> None:
        check_can_listen(self._address)
        await self._server.serve_forever(background=True)
        log.info("Serving Modbus TCP on %s.", self._address)

    async def update(self, fruit: list[DecidedFruit]) -> None:
        """Nothing to do: the registers are worked out as they are read, so ages and positions are fresh."""

    async def close(self) -> None:
        await self._server.shutdown()

    async def _answer(
        self, function: int, _: int, address: int, count: int, registers: list[int], written: list | None
    ) -> ExcCodes | None:
        if function in _BIT_FUNCTIONS:
            return ExcCodes.ILLEGAL_FUNCTION
        if function == _READ_INPUTS and address >= DETAILS_REGISTER:
            values = self._exchange.details().registers()
            registers[DETAILS_REGISTER : DETAILS_REGISTER + len(values)] = values
        elif function == _READ_INPUTS:
            now_s = time.monotonic()
            wants_results = address + count > self._summary_registers
            report = self._exchange.report(now_s) if wants_results else PlcInputs(self._exchange.summary(now_s), [])
            values = report.registers()
            registers[: len(values)] = values
        elif written:
            registers[address : address + count] = written
            requests, ack_id, recipe, lot_high, lot_low = registers[:_CONTROL_REGISTERS]
            self._exchange.control(Control(requests, ack_id, recipe, lot_high << 16 | lot_low))
        return None


def _block(address: int, count: int) -> SimData:
    return SimData(address, count=count, values=0, datatype=DataType.REGISTERS)
