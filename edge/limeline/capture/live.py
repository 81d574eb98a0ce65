"""A camera or stream. A thread keeps only the newest frame, so a slow reader never sorts the past."""

import logging
import threading
import time
from collections.abc import Callable

from limeline.capture.camera import Camera, Grab
from limeline.capture.frame import Frame, check_frame_size
from limeline.capture.gate import Gate
from limeline.config.camera import CameraConfig
from limeline.errors import Fault, InputError
from limeline.process.outage import Outage

log = logging.getLogger(__name__)
_FIRST_FRAME_S = 2.0
_RETRY_S = 0.5
_BLOCKED_S = 3.0  # past every driver's own timeout
_MOST_BLOCKED = 3
_REOPEN_S, _REOPEN_CODED_S = 1.0, 10.0  # a frozen camera; a codec needs some key frames to show life
CAUSES = {
    "camera_lost": "it has gone",
    "camera_hung": "it sends no pictures",
    "camera_frozen": "it repeats one picture",
    "camera_resized": "its pictures have changed in size",
}


class LiveSource:
    """One thread reads each connection, and another replaces the connection when it fails."""

    ended = False

    def __init__(self, name: str, camera: Camera, reopen: Callable[[], Camera], config: CameraConfig) -> None:
        self.dropped = 0
        self.read_back = camera.read_back
        self._name, self._reopen, self._blocked_s = name, reopen, config.silence_ms / 1000 + _BLOCKED_S
        self._gate = Gate(config, time.monotonic())
        self._outage = Outage(f"camera {name}", "Check its cable and its power")
        self._error: Exception | None = None
        self._newest: Frame | None = None
        self._shape: tuple[int, ...] | None = None
        self._read_any = False
        self._camera: Camera | None = None
        self._arrived = threading.Condition()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._supervise, args=(camera,), daemon=True)
        self._thread.start()
        with self._arrived:  # or every start would begin with a fault
            self._arrived.wait_for(lambda: self._gate.count or self._error, _FIRST_FRAME_S)

    @property
    def fault(self) -> str | None:
        return self._gate.fault(time.monotonic())

    @property
    def blind_s(self) -> float:
        return self._gate.blind_s(time.monotonic())

    @property
    def withheld(self) -> Frame | None:
        return self._gate.withheld

    def read(self, timeout_s: float) -> Frame | None:
        with self._arrived:
            self._arrived.wait_for(lambda: self._newest or self._error, timeout_s)
            if self._error:
                raise self._error
            frame, self._newest, self._read_any = self._newest, None, True
        return None if self.fault else frame

    def close(self) -> None:
        self._closed.set()
        self._thread.join(timeout=3)  # a driver may block for longer, and must not hold up the exit

    def _supervise(self, first: Camera) -> None:
        camera: Camera | None = first
        readers: list[threading.Thread] = []
        while camera:
            self._camera, opened_s = camera, time.monotonic()
            reader = threading.Thread(target=self._capture, args=(camera,), daemon=True)
            reader.start()
            while reader.is_alive() and time.monotonic() - max(opened_s, self._gate.heard_s) < self._blocked_s:
                reader.join(0.1)
            if reader.is_alive():
                self._report("camera_hung")
            self._camera = None
            # A call into a driver cannot be cancelled. Only a new process frees what such threads hold.
            readers = [thread for thread in (*readers, reader) if thread.is_alive()]
            if len(readers) > _MOST_BLOCKED:
                self._fail(Fault(f"The driver of camera {self._name} keeps hanging. Restart, and check the camera."))
            camera = self._reconnect()

    def _reconnect(self) -> Camera | None:
        while not self._closed.wait(_RETRY_S):
            try:
                camera = self._reopen()
            except InputError as error:
                log.debug("%s", error)
                self._report("camera_lost")
            except Exception as error:  # raised again on the reader's thread
                self._fail(error)
            else:
                self.read_back = camera.read_back
                return camera
        return None

    def _capture(self, camera: Camera) -> None:
        try:
            if trouble := self._follow(camera):
                self._report(trouble)
        except Exception as error:
            self._fail(error)
        finally:
            camera.close()

    def _follow(self, camera: Camera) -> str | None:
        """Offer this connection's pictures for as long as it is of use."""
        self._gate.repeats.connect()
        well_s = time.monotonic()
        while not self._closed.is_set():
            shot, now_s = camera.grab(), time.monotonic()
            if camera is not self._camera:
                break
            if shot is None:
                return "camera_hung" if self.fault == "camera_hung" else "camera_lost"
            if self._shape is None:
                check_frame_size(f"Camera {self._name}", *shot.image.shape[1::-1])
                self._shape = shot.image.shape
            if shot.image.shape != self._shape:  # lanes, scale and the belt model are all in pixels
                return "camera_resized"
            self._offer(shot, now_s)
            if not self._gate.repeats.frozen:
                well_s = now_s
            elif now_s - well_s > (_REOPEN_S if shot.stamp is None else _REOPEN_CODED_S):
                break
        return None

    def _offer(self, shot: Grab, now_s: float) -> None:
        with self._arrived:
            if frame := self._gate.admit(shot, now_s, time.time()):
                self.dropped += self._newest is not None and self._read_any  # not while the model loads
                self._newest = frame
            self._arrived.notify()
        if not self._gate.repeats.frozen:
            self._outage.end()
        elif not self._gate.light.fault:
            self._report("camera_frozen")

    def _report(self, trouble: str) -> None:
        with self._arrived:
            self._gate.trouble = trouble
        self._outage.begin(CAUSES[trouble])

    def _fail(self, error: Exception) -> None:
        with self._arrived:
            self._error = error
            self._closed.set()
            self._arrived.notify()
