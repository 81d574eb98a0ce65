"""The loop that every bridge runs in. One thread does all, so a PLC never reads half an update."""

import asyncio
import logging
import random
import socket
import threading
import time
from collections.abc import Callable
from contextlib import closing
from typing import Protocol

from limeline.bus.sockets import Subscriber
from limeline.config.address import split_address
from limeline.config.bus import BusConfig
from limeline.config.plc import PlcConfig
from limeline.errors import InputError, first_line
from limeline.plc.exchange import Exchange
from limeline.plc.layout import INT_MAX
from limeline.process.watchdog import Watchdog
from limeline.shots.intake import DecidedFruit

log = logging.getLogger(__name__)
_TURN_S = 0.005


class Bridge(Protocol):
    async def start(self) -> None: ...

    async def update(self, fruit: list[DecidedFruit]) -> None:
        """Called on every turn, with the fruit decided since the last."""

    async def close(self) -> None: ...


async def run_bridge(
    make: Callable[[Exchange, PlcConfig], Bridge], config: PlcConfig, bus: BusConfig, stop: threading.Event
) -> None:
    # After a restart, the id that the PLC last acknowledged should not be that of a new result.
    exchange = Exchange(config, bus, first_id=random.randint(1, INT_MAX))
    with closing(exchange.orders), closing(Subscriber(bus.endpoint, bus)) as subscriber:
        bridge, watchdog, shown = make(exchange, config), Watchdog(), None
        await bridge.start()
        try:
            while not stop.is_set():
                heard = [exchange.hear(message, time.monotonic()) for message in subscriber.waiting()]
                exchange.tick(time.monotonic(), subscriber.malformed)
                if (health := exchange.link.health(time.monotonic())) != shown:
                    shown = health
                    log.info("State: %s%s.", health[0], f" ({ascii(health[1])[1:-1]})" if health[1] else "")
                await bridge.update([fruit for fruit in heard if fruit])
                watchdog.feed()
                await asyncio.sleep(_TURN_S)
        finally:
            await bridge.close()


def check_can_listen(address: str) -> None:
    """The servers' libraries hide why they could not, or log a traceback."""
    host, port = split_address(address)
    try:
        family = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0][0]
        with socket.create_server((host, port), family=family) as probe:
            local = probe.getsockname()[0].startswith(("127.", "::1"))
    except OSError as error:
        raise InputError(
            f"Cannot listen on {address}: {first_line(error).partition(' (')[0]}. Choose another with --listen."
        ) from error
    if not local:
        log.warning("Anyone who can reach %s can act as the PLC. Keep it on the machine's own network.", address)
