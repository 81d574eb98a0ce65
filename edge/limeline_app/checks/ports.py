"""Whether each program could listen where the configuration says. Nothing is connected to."""

import contextlib
import errno
import socket
from collections.abc import Iterator
from pathlib import Path

from limeline.config.address import split_address
from limeline.config.load import Config
from limeline.errors import first_line
from limeline_app.checks.finding import Finding, Level

_LISTENING = "0A"


def check_ports(config: Config) -> Iterator[Finding]:
    if config.bus.endpoint.startswith("tcp://"):
        address = config.bus.endpoint.removeprefix("tcp://").replace("*:", "0.0.0.0:")
        yield _check("edge-run", "bus.endpoint", address, "FAIL")
    yield _check("edge-web", "web.listen", config.web.listen, "FAIL")
    for bridge in ("modbus", "opcua"):
        settings = getattr(config.plc, bridge)  # most lines run neither
        level: Level = "FAIL" if settings.model_fields_set else "warn"
        yield _check("edge-plc", f"plc.{bridge}.address", settings.address, level)


def _check(program: str, key: str, address: str, level: Level) -> Finding:
    try:
        host, port = split_address(address)
        with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind((host, port))
    except (OSError, ValueError) as error:
        if getattr(error, "errno", None) != errno.EADDRINUSE:
            return Finding("ports", level, f"{program} cannot listen on {address}: {first_line(error)}. Change {key}.")
        if _is_held_by(program, port):
            return Finding("ports", "ok", f"{program} is listening on {address}.")
        return Finding("ports", level, f"{address} is in use. Stop the program that has it, or change {key}.")
    return Finding("ports", "ok", f"{address} is free for {program}.")


def _is_held_by(program: str, port: int) -> bool:
    """As far as Linux shows it to this user."""
    rows = [line.split() for table in Path("/proc/net").glob("tcp*") for line in table.read_text().splitlines()[1:]]
    sockets = {f"socket:[{row[9]}]" for row in rows if row[1].endswith(f":{port:04X}") and row[3] == _LISTENING}
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):  # it has ended, or is another user's
            if (process / "comm").read_bytes().strip() == program.encode() and any(
                str(link.readlink()) in sockets for link in (process / "fd").iterdir()
            ):
                return True
    return False
