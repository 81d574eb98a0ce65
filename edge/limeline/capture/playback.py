"""Plays a recording as a source. It decodes ahead on its own thread, and never drops a frame."""

import contextlib
import queue
import threading
import time
from dataclasses import replace

from limeline.capture.frame import Frame
from limeline.capture.light import LightCheck
from limeline.capture.recording import Recording, Reopen
from limeline.config.camera import CameraConfig


class Playback:
    dropped = 0

    def __init__(self, reopen: Reopen, realtime: bool, config: CameraConfig | None = None) -> None:
        self.reopen, recording = reopen, reopen()
        self.fps = recording.fps
        self.ended = False
        self.withheld: Frame | None = None
        self._light = LightCheck(config or CameraConfig())
        self._realtime = realtime
        self._started: float | None = None
        self._next: Frame | None = None
        self._decoded: queue.Queue[Frame | Exception | None] = queue.Queue(maxsize=3)
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._decode, args=(recording,), daemon=True)
        self._thread.start()

    @property
    def fault(self) -> str | None:
        return self._light.fault

    @property
    def blind_s(self) -> float:
        return self.withheld.time_s - self._light.good_s if self.withheld else 0.0

    def read(self, timeout_s: float) -> Frame | None:
        frame = self._next or self._take(timeout_s)
        if frame is None:
            return None
        if self._started is None:
            self._started = time.monotonic() - frame.time_s
        wait_s = self._started + frame.time_s - time.monotonic() if self._realtime else 0.0
        if wait_s > 0:
            time.sleep(min(wait_s, timeout_s))
        self._next = frame if wait_s > timeout_s else None
        if self._next:
            return None
        frame = replace(frame, captured_at=time.time() + min(wait_s, 0.0))
        self.withheld = None if self._light.passes(frame) else frame
        return None if self.withheld else frame

    def resume(self) -> None:
        """After a pause, play on from the next frame, and do not hurry to catch up."""
        self._started = None

    def close(self) -> None:
        self._closed.set()
        while self._thread.is_alive():
            with contextlib.suppress(queue.Empty):
                self._decoded.get(timeout=0.01)

    def _take(self, timeout_s: float) -> Frame | None:
        try:
            item = self._decoded.get(timeout=timeout_s)
        except queue.Empty:
            return None
        if isinstance(item, Exception):
            raise item
        self.ended = item is None
        return item

    def _decode(self, recording: Recording) -> None:
        try:
            for frame in recording.frames():
                if self._closed.is_set():
                    return
                self._decoded.put(frame)
            self._decoded.put(None)
        except Exception as error:  # raised again on the reader's thread
            self._decoded.put(error)
