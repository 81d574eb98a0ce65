"""The one interface to valves and signals, and which pin shows what."""

from typing import Protocol

from limeline.actuator.controller import Levels
from limeline.config.actuator import ActuatorConfig


class Output(Protocol):
    def write(self, pins: dict[int, bool]) -> bool:
        """Called on every turn of the loop, with every pin. False while the hardware cannot be reached."""

    def close(self, pins: dict[int, bool]) -> None:
        """Make a last attempt to leave the pins so."""


class SimulatedOutput:
    def __init__(self) -> None:
        self.pins: dict[int, bool] = {}

    def write(self, pins: dict[int, bool]) -> bool:
        self.pins = pins
        return True

    def close(self, pins: dict[int, bool]) -> None:
        self.pins = pins


def wire(config: ActuatorConfig, levels: Levels) -> dict[int, bool]:
    signals = [
        *((lane.pin, number in levels.valves) for number, lane in enumerate(config.lanes)),
        (config.permit_pin, levels.permit),
        (config.divert_pin, levels.divert),
        (config.alarm_pin, levels.alarm),
        (config.heartbeat_pin, levels.heartbeat),
    ]
    return {pin: level for pin, level in signals if pin is not None}


def open_output(config: ActuatorConfig) -> Output:
    if config.shadow or config.output == "simulator":
        return SimulatedOutput()
    if config.output == "gpio":
        from limeline.actuator.gpio import GpioOutput

        return GpioOutput(config, wire(config, Levels()))
    from limeline.actuator.modbus import ModbusOutput

    return ModbusOutput(config)
