"""Tells systemd that a main loop is still coming round. Outside systemd it does nothing."""

import contextlib
import math
import os
import socket
import time

_LONGEST_GAP_S = 1.0


class Watchdog:
    """Make one before the loop, and feed it on each turn."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        limit_us = os.environ.get("WATCHDOG_USEC", "")
        self._gap_s = min(_LONGEST_GAP_S, int(limit_us) / 4e6) if limit_us.isdecimal() else _LONGEST_GAP_S
        self._next_s = -math.inf
        self._ready = False

    def feed(self) -> None:
        """The first call also says that the service is ready. It never blocks, and is cheap to call often."""
        if not self._address or time.monotonic() < self._next_s:
            return
        self._next_s = time.monotonic() + self._gap_s
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notifier:
            notifier.setblocking(False)
            notifier.sendto(b"WATCHDOG=1" if self._ready else b"READY=1\nWATCHDOG=1", self._address)
            self._ready = True
