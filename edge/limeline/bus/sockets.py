"""ZeroMQ publish and subscribe: a topic frame, then one JSON object."""

import contextlib
import logging
import re
import threading
import time
from collections.abc import Iterator

import zmq
from pydantic import ValidationError
from zmq.utils.monitor import recv_monitor_message

from limeline.bus.encryption import guard_publisher, guard_subscriber
from limeline.config.bus import BusConfig
from limeline.errors import InputError, first_line
from limeline.messages import Decision, Status

log = logging.getLogger(__name__)
_RECONNECT_S = 0.3  # a waiting subscriber retries every 100 to 200 ms by default
_REDIAL_S = 1.0
_BACKLOG = 20_000
_MAX_SUBSCRIPTION_BYTES = 1 << 16
_MAX_MESSAGE_BYTES = 1 << 22
_REFUSED = zmq.EVENT_HANDSHAKE_FAILED_AUTH | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL
_MEASURES = (
    "published_at captured_at expires_at travel_px offset_px length_px speed_px_s mm_per_px diameter_mm seq lane"
)


class Publisher:
    def __init__(self, endpoint: str, config: BusConfig | None = None) -> None:
        self._context = zmq.Context()
        self._socket = self._context.socket(zmq.PUB)
        self._socket.sndhwm, self._socket.linger, self._socket.maxmsgsize = _BACKLOG, 500, _MAX_SUBSCRIPTION_BYTES
        self._lock = threading.Lock()
        self._authenticator = None
        try:
            self._authenticator = guard_publisher(self._socket, config or BusConfig())
            with _explained(endpoint, "publish on"):
                self._socket.bind(endpoint)
        except InputError:
            self.close()
            raise
        self._bound_s = time.monotonic()
        self.endpoint = self._socket.getsockopt_string(zmq.LAST_ENDPOINT)
        if not self._authenticator and re.match(r"tcp://(?!127\.|\[::1\])", self.endpoint):
            log.warning("Anyone who can reach %s can read it. edge-keys makes keys to prevent that.", self.endpoint)

    def wait_for_subscribers(self) -> None:
        """Those that were started first need a moment to find us, and miss whatever is sent before."""
        time.sleep(max(0.0, self._bound_s + _RECONNECT_S - time.monotonic()))

    def send(self, message: Decision | Status) -> None:
        with self._lock:
            self._socket.send_multipart([message.topic.encode(), message.to_json().encode()])

    def close(self) -> None:
        self._socket.close()
        if self._authenticator:
            self._authenticator.stop()
        self._context.term()


class Subscriber:
    def __init__(self, endpoint: str, config: BusConfig | None = None) -> None:
        self.malformed = 0
        # One file may configure the whole box, so its endpoint may be the wildcard that the publisher binds.
        self._endpoint = re.sub(r"^tcp://(\*|0\.0\.0\.0):", "tcp://127.0.0.1:", endpoint)
        self._context = zmq.Context()
        self._socket = self._context.socket(zmq.SUB)
        self._socket.rcvhwm, self._socket.linger, self._socket.maxmsgsize = _BACKLOG, 0, _MAX_MESSAGE_BYTES
        # Without heartbeats, a cut cable leaves a dead connection that is never replaced.
        self._socket.heartbeat_ivl, self._socket.heartbeat_timeout = 1000, 3000
        self._socket.connect_timeout = 2000  # or the kernel's growing retries delay the recovery
        self._socket.subscribe(b"decision.")
        self._socket.subscribe(b"status")
        events = zmq.EVENT_CONNECTED | zmq.EVENT_CONNECT_RETRIED | zmq.EVENT_DISCONNECTED | _REFUSED
        self._monitor = self._socket.get_monitor_socket(events)
        self._redial_s: float | None = None
        self._refused = False
        try:
            guard_subscriber(self._socket, config or BusConfig())
            with _explained(endpoint, "subscribe to"):
                self._socket.connect(self._endpoint)
        except InputError:
            self.close()
            raise

    def receive(self, timeout_s: float) -> Decision | Status | None:
        """None if nothing came in that time, or if what came was malformed."""
        if not self._socket.poll(max(0, int(timeout_s * 1000))):
            self._keep_connected()
            return None
        topic, *body = self._socket.recv_multipart()
        message = _parse(topic, b"".join(body))
        if message is None:
            self.malformed += 1
            if self.malformed == 1:
                log.warning("Skipping a malformed message. Any more are only counted.")
        return message

    def waiting(self, limit: int = 1000) -> Iterator[Decision | Status]:
        """What has come already. The limit keeps a flood from starving the caller's other work."""
        for _ in range(limit):
            malformed = self.malformed
            if message := self.receive(0):
                yield message
            elif self.malformed == malformed:
                return

    def close(self) -> None:
        self._socket.disable_monitor()
        self._context.destroy(linger=0)

    def _keep_connected(self) -> None:
        """ZeroMQ retries a lost connection, but gives up for good after a refused key or an oversized message."""
        while self._monitor.poll(0):
            event = recv_monitor_message(self._monitor)["event"]
            if event & _REFUSED and not self._refused:
                self._refused = True
                log.warning("%s refused the connection. Check the keys under [bus] at both ends.", self._endpoint)
            ended = event & (zmq.EVENT_DISCONNECTED | _REFUSED)
            self._redial_s = time.monotonic() + _REDIAL_S if ended else None
        if self._redial_s is not None and time.monotonic() > self._redial_s:
            self._redial_s = None
            with contextlib.suppress(zmq.ZMQError):
                self._socket.disconnect(self._endpoint)
            self._socket.connect(self._endpoint)


def _parse(topic: bytes, body: bytes) -> Decision | Status | None:
    try:
        message = (Status if topic == b"status" else Decision).model_validate_json(body)
    except ValidationError:
        return None
    # Receivers multiply these, and the product of two absurd numbers is infinite.
    absurd = any(abs(getattr(message, name, None) or 0) > 1e15 for name in _MEASURES.split())
    negative = isinstance(message, Decision) and min(message.seq, message.lane) < 0
    return None if absurd or negative or message.topic.encode() != topic else message


@contextlib.contextmanager
def _explained(endpoint: str, verb: str) -> Iterator[None]:
    try:
        yield
    except zmq.ZMQError as error:
        if error.errno == zmq.EADDRINUSE:
            raise InputError(
                f"Cannot {verb} {endpoint}: the port is in use. Stop the program that has it, "
                "or choose another with --publish."
            ) from error
        raise InputError(
            f"Cannot {verb} {endpoint!r}: {first_line(error).partition(' (')[0]}. "
            "Give an endpoint such as tcp://127.0.0.1:5555."
        ) from error
