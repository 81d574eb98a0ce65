"""Logs that a device or a peer has gone, and that it is back, once each however often it is retried."""

import logging

log = logging.getLogger(__name__)


class Outage:
    def __init__(self, peer: str, remedy: str) -> None:
        self._peer, self._remedy = peer, remedy
        self._down = False

    def begin(self, cause: str) -> None:
        if not self._down:
            log.warning("Cannot use %s: %s. %s. Retrying.", self._peer, cause.rstrip("."), self._remedy)
        self._down = True

    def end(self) -> None:
        if self._down:
            log.info("Reached %s.", self._peer)
        self._down = False
