"""The settings of edge-plc. docs/plc.md is the reference."""

from typing import Annotated

from pydantic import Field

from limeline.config.address import Address
from limeline.config.section import FilePath, Section

Tag = Annotated[str, Field(pattern=r"^(Program:\w+\.)?[A-Za-z_]\w*$", max_length=100)]


class ModbusConfig(Section):
    address: Address = "127.0.0.1:5020"


class OpcuaConfig(Section):
    address: Address = "127.0.0.1:4840"


class MqttConfig(Section):
    address: Address = "127.0.0.1:1883"
    prefix: str = Field(default="limeline", pattern=r"^[\w.-]+(/[\w.-]+)*$", max_length=200)
    line: str | None = Field(default=None, min_length=1, max_length=80)
    username: str | None = None
    password_file: FilePath | None = None  # a file, so that no error about this section can quote it
    details: bool = False
    tls: bool = False
    ca_file: FilePath | None = None


class EnipConfig(Section):
    address: Address = "127.0.0.1:44818"
    slot: int = Field(default=0, ge=0, le=255)
    micro800: bool = False
    report_tag: Tag = "Limeline_Report"
    details_tag: Tag | None = None
    control_tag: Tag = "Limeline_Control"
    period_ms: float = Field(default=20, ge=5, le=100)


class PlcConfig(Section):
    handshake: bool = True
    queue_depth: int = Field(default=64, ge=8, le=4096)
    rejects_only: bool = False
    camera_latency_ms: float = Field(default=0, ge=0, le=5000)
    fruit_mm: float = Field(default=55, ge=5, le=1000)
    allow_orders: bool = True
    recipes: tuple[str, ...] = ()
    modbus: ModbusConfig = ModbusConfig()
    opcua: OpcuaConfig = OpcuaConfig()
    mqtt: MqttConfig = MqttConfig()
    enip: EnipConfig = EnipConfig()
