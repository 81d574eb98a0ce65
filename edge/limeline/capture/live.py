"""A camera or stream. A thread keeps only the newest frame, so a slow reader never sorts the past."""

import logging
import threading
import time
from collections.abc import Callable

import cv2

from limeline.capture.frame import Frame
from limeline.errors import InputError

log = logging.getLogger(__name__)
_SILENT_S = 1.0
_RETRY_S = 0.5


class LiveSource:
    ended = False

    def __init__(self, camera: cv2.VideoCapture, reopen: Callable[[], cv2.VideoCapture]) -> None:
        self.dropped = 0
        self._reopen = reopen
        self._newest: Frame | None = None
        self._last_index: int | None = None
        self._heard_s = time.monotonic()
        self._arrived = threading.Condition()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._capture, args=(camera,), daemon=True)
        self._thread.start()

    @property
    def fault(self) -> str | None:
        return "camera_lost" if time.monotonic() - self._heard_s > _SILENT_S else None

    def read(self, timeout_s: float) -> Frame | None:
        with self._arrived:
            self._arrived.wait_for(lambda: self._newest is not None, timeout_s)
            frame, self._newest = self._newest, None
        if frame is not None:
            if self._last_index is not None:
                self.dropped += frame.index - self._last_index - 1
            self._last_index = frame.index
        return frame

    def close(self) -> None:
        self._closed.set()
        self._thread.join(timeout=3)  # a driver may block for longer, and must not hold up the exit

    def _capture(self, camera: cv2.VideoCapture) -> None:
        index = 0
        while not self._closed.is_set():
            readable, image = camera.read()
            if not readable:
                camera.release()
                camera = self._reconnect() or camera
                continue
            self._heard_s = time.monotonic()
            with self._arrived:
                self._newest = Frame(index, self._heard_s, image, time.time())
                self._arrived.notify()
            index += 1
        camera.release()

    def _reconnect(self) -> cv2.VideoCapture | None:
        self._heard_s = -float("inf")
        while not self._closed.wait(_RETRY_S):
            try:
                return self._reopen()
            except InputError as error:
                log.debug("%s", error)
        return None
