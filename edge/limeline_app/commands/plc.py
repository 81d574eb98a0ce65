"""edge-plc"""

import asyncio
import importlib
from pathlib import Path

import click

from limeline_app.terminal import command as cli


@cli.command(
    "edge-plc modbus --listen 127.0.0.1:5020",
    "edge-plc opcua --config line.toml",
    "edge-plc mqtt --connect broker.example:1883",
    "edge-plc enip --connect 192.168.1.10:44818 --no-handshake",
)
@click.argument("protocol", type=click.Choice(["modbus", "opcua", "mqtt", "enip"]))
@cli.config_option
@cli.subscribe_option
@click.option(
    "--listen",
    "--connect",
    "address",
    type=cli.ADDRESS,
    help="Where modbus and opcua listen, or where mqtt and enip connect.  "
    "[default: 127.0.0.1, and the port 5020, 4840, 1883 or 44818]",
)
@click.option("--no-handshake", is_flag=True, help="Show the latest results, and wait for no acknowledgement.")
def main(protocol: str, config: Path | None, subscribe: str | None, address: str | None, no_handshake: bool) -> None:
    """Carry decisions and the line's health to a PLC or a broker. docs/plc.md has the register map."""
    from limeline.config.load import load_config
    from limeline.plc.service import run_bridge

    settings = load_config(config)
    bus = settings.bus.model_copy(update={"endpoint": subscribe or settings.bus.endpoint})
    plc = settings.plc.model_copy(update={"handshake": settings.plc.handshake and not no_handshake})
    if address is not None:
        plc = plc.model_copy(update={protocol: getattr(plc, protocol).model_copy(update={"address": address})})
    # Each bridge loads only its own library, which keeps the process small.
    bridge = getattr(importlib.import_module(f"limeline.plc.{protocol}"), f"{protocol.title()}Bridge")
    asyncio.run(run_bridge(bridge, plc, bus, cli.stop_on_signals()))
