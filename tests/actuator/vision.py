"""Messages as vision sends them, and a publisher of them on a real socket."""

import itertools
import threading
import time

from limeline.bus.sockets import Publisher
from limeline.messages import Decision, Status

SEEN = {"reason": None, "score": 0.2, "reconstruction_error": 0.1, "log_density": -5.0, "views": 3, "lane": 0}
SEEN |= {"model": "m", "frame": 0, "x_px": 1.0, "y_px": 1.0, "captured_at": 0.0, "session": "a"}
LEARNING = {"reason": "learning_belt", "learning": "watching", "learning_share": 0.1}


def decision(seq, verdict="reject", **fields):
    """With no `fields`, it has only those of the contract."""
    return Decision(**SEEN | {"seq": seq, "verdict": verdict, "eject": verdict != "accept"} | fields)


def status(state="running", **fields):
    return Status(**{"session": "a", "state": state} | fields)


class Vision:
    """A belt at 500 mm/s, with half a millimetre to a pixel, and a clock that is an hour out."""

    _sessions = itertools.count()

    def __init__(self, endpoint, config=None):
        self.publisher = Publisher(endpoint, config)
        self.state, self.frozen, self.seq = "running", False, -1
        self.says = {}  # further fields of each status
        self.session = f"run{next(self._sessions)}"
        self._start_s, self._lock, self._closed = time.monotonic(), threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._beat, daemon=True)
        self._thread.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._closed.set()
        self._thread.join()
        self.publisher.close()

    def decide(self, verdict="reject", lasts_s=30, **fields):
        with self._lock:
            self.seq += 1
            now = self._now()
            fields = now | {"offset_px": 100.0, "expires_at": now["captured_at"] + lasts_s} | fields
            self.publisher.send(message := decision(self.seq, verdict, **fields))
        return message

    def send_garbage(self):
        with self._lock:
            self.publisher._socket.send_multipart([b"decision.reject", b"{"])

    def _now(self):
        at = time.monotonic() + 3600
        belt = {"travel_px": 1000 * (time.monotonic() - self._start_s), "speed_px_s": 1000.0, "mm_per_px": 0.5}
        return {"session": self.session, "captured_at": at, "published_at": at} | belt

    def _beat(self):
        while not self._closed.wait(0.05):
            with self._lock:
                if not self.frozen:
                    fields = self._now() | self.says
                    self.publisher.send(status(self.state, seq=None if self.seq < 0 else self.seq, **fields))
