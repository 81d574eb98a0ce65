"""ZeroMQ publish and subscribe: a topic frame, then one JSON object."""

import logging
import threading
import time
from collections.abc import Callable

import zmq
from pydantic import ValidationError

from limeline.errors import InputError, first_line
from limeline.messages import Decision, Status

log = logging.getLogger(__name__)
_RECONNECT_S = 0.3  # a waiting subscriber retries every 100 to 200 ms by default
_BACKLOG = 20_000
_MAX_MESSAGE_BYTES = 1 << 16


class Publisher:
    def __init__(self, endpoint: str) -> None:
        self._context = zmq.Context()
        self._socket = self._context.socket(zmq.PUB)
        self._socket.sndhwm, self._socket.linger, self._socket.maxmsgsize = _BACKLOG, 500, _MAX_MESSAGE_BYTES
        self._lock = threading.Lock()
        _attach(self._context, self._socket.bind, endpoint, "publish on")
        self._bound_s = time.monotonic()
        self.endpoint = self._socket.getsockopt_string(zmq.LAST_ENDPOINT)

    def wait_for_subscribers(self) -> None:
        """Those that were started first need a moment to find us, and miss whatever is sent before."""
        time.sleep(max(0.0, self._bound_s + _RECONNECT_S - time.monotonic()))

    def send(self, message: Decision | Status) -> None:
        with self._lock:
            self._socket.send_multipart([message.topic.encode(), message.to_json().encode()])

    def close(self) -> None:
        self._socket.close()
        self._context.term()


class Subscriber:
    def __init__(self, endpoint: str) -> None:
        self.malformed = 0
        self._context = zmq.Context()
        self._socket = self._context.socket(zmq.SUB)
        self._socket.rcvhwm, self._socket.linger, self._socket.maxmsgsize = _BACKLOG, 0, _MAX_MESSAGE_BYTES
        # Without heartbeats, a cut cable leaves a dead connection that is never replaced.
        self._socket.heartbeat_ivl, self._socket.heartbeat_timeout = 1000, 3000
        self._socket.subscribe(b"decision.")
        self._socket.subscribe(b"status")
        _attach(self._context, self._socket.connect, endpoint, "subscribe to")

    def receive(self, timeout_s: float) -> Decision | Status | None:
        """None if nothing came in that time, or if what came was malformed."""
        if not self._socket.poll(int(timeout_s * 1000)):
            return None
        topic, *body = self._socket.recv_multipart()
        try:
            return (Status if topic == b"status" else Decision).model_validate_json(b"".join(body))
        except ValidationError:
            self.malformed += 1
            if self.malformed == 1:
                log.warning("Skipping a malformed message. Any more are only counted.")
            return None

    def close(self) -> None:
        self._socket.close()
        self._context.term()


def _attach(context: zmq.Context, attach: Callable[[str], object], endpoint: str, verb: str) -> None:
    try:
        attach(endpoint)
    except zmq.ZMQError as error:
        context.destroy(linger=0)
        if error.errno == zmq.EADDRINUSE:
            raise InputError(
                f"Cannot {verb} {endpoint}: the port is in use. Stop the program that has it, "
                "or choose another with --publish."
            ) from error
        raise InputError(
            f"Cannot {verb} {endpoint!r}: {first_line(error).partition(' (')[0]}. "
            "Give an endpoint such as tcp://127.0.0.1:5555."
        ) from error
