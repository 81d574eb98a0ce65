"""What no real server can be made to do: a driver that never returns."""

import threading
import time
from contextlib import closing

import pytest

from capture.cameras import belt_images, noisy
from limeline.capture import live
from limeline.capture.camera import Grab, ReadBack
from limeline.config.camera import CameraConfig
from limeline.errors import Fault
from support import wait_for

IMAGE = belt_images(1)[0]


class BlockingCamera:
    read_back = ReadBack()

    def __init__(self, frames, released):
        self._frames, self._released = frames, released

    def grab(self):
        self._frames -= 1
        if self._frames < 0:
            self._released.wait()
        time.sleep(0.01)
        return Grab(noisy(IMAGE[:64, :64]))

    def close(self):
        pass


@pytest.fixture
def blocking(monkeypatch):
    monkeypatch.setattr(live, "_BLOCKED_S", 0.2)
    monkeypatch.setattr(live, "_RETRY_S", 0.01)
    released = threading.Event()

    def source(frames_when_reopened):
        first, config = BlockingCamera(1, released), CameraConfig(silence_ms=100)
        return closing(live.LiveSource("0", first, lambda: BlockingCamera(frames_when_reopened, released), config))

    yield source
    released.set()


def test_a_driver_that_blocks_for_good_is_replaced(blocking):
    with blocking(10**6) as source:
        assert wait_for(lambda: (frame := source.read(0.02)) and frame.index > 3)


def test_a_driver_that_keeps_blocking_ends_the_process_before_its_threads_pile_up(blocking):
    with blocking(0) as source, pytest.raises(Fault, match="keeps hanging"):
        wait_for(lambda: source.read(0.02) and False)
