"""Network cameras, against real servers on loopback."""

import logging
import time
from contextlib import closing

import numpy as np
import pytest

from capture.cameras import PASSWORD, MjpegCamera, belt_images, noisy, rtsp_camera, watch, write_video
from limeline.capture.source import open_source
from limeline.errors import InputError
from support import wait_for

SLACK_S = 1.0  # for a loaded machine


@pytest.fixture(scope="module")
def images():
    return belt_images(20)


@pytest.fixture
def camera(images):
    with closing(MjpegCamera(images)) as camera:
        yield camera


@pytest.fixture
def source(camera):
    with closing(open_source(camera.url)) as source:
        wait_for(lambda: source.read(0.02))
        yield source


def test_a_slow_reader_gets_the_newest_frame_and_a_count_of_the_rest(source):
    first, dropped = wait_for(lambda: source.read(0.02)), source.dropped
    time.sleep(0.7)
    second = source.read(1)
    assert second.image.shape == (360, 640, 3) and second.index - first.index > 5
    assert second.time_s - first.time_s > 0.4
    assert source.dropped - dropped == pytest.approx(second.index - first.index - 1, abs=2)


@pytest.mark.parametrize(("mode", "within_s"), [("lost", 1), ("hung", 1), ("frozen", 2)])
def test_a_failed_camera_is_a_fault_until_it_is_back(camera, source, mode, within_s, caplog):
    caplog.set_level(logging.DEBUG)
    camera.mode = mode
    assert wait_for(lambda: source.fault, within_s + SLACK_S) == f"camera_{mode}"
    frames, faults = watch(source, 2.5)  # long enough to reopen it, which must not clear the fault
    assert not frames and f"camera_{mode}" in faults
    camera.mode = "live"
    wait_for(lambda: source.read(0.02), 10)
    assert source.fault is None and camera.connections > 1
    assert "127.0.0.1" in caplog.text and PASSWORD not in caplog.text


def test_a_camera_that_comes_back_with_another_size_is_a_fault(camera, source, images):
    camera.mode = "lost"
    wait_for(lambda: source.fault)
    camera.show([image[:200] for image in images])
    camera.mode = "live"
    wait_for(lambda: source.fault == "camera_resized")
    assert source.read(0.1) is None
    camera.show(images)
    assert wait_for(lambda: source.read(0.02)).image.shape == images[0].shape


def test_a_stopped_belt_is_no_fault(camera, source, images):
    camera.show([noisy(images[0], 1) for _ in range(5)])
    frames, faults = watch(source, 2.2)
    assert frames and not faults


def test_darkness_is_a_fault_though_every_black_frame_is_the_same(camera, source, images):
    camera.show([np.zeros_like(images[0])])
    wait_for(lambda: source.fault)
    assert watch(source, 2) == ([], {"dark"}) and not source.withheld.image.any()
    camera.show(images)
    wait_for(lambda: source.read(0.02), 10)


def test_a_wrong_password_is_refused_and_not_shown(camera):
    with pytest.raises(InputError, match=r"Cannot open camera http://127\.0\.0\.1:\d+\. Check") as refusal:
        open_source(camera.url.replace(PASSWORD, "letmein"))
    assert "letmein" not in str(refusal.value)


def test_a_file_on_a_web_server_plays_once(camera, images, tmp_path):
    camera.file = write_video(tmp_path / "belt.avi", images).read_bytes()
    with closing(open_source(camera.url.replace("/live", "/belt.avi"), realtime=False)) as source:
        frames = list(iter(lambda: source.read(10), None))
    assert len(frames) == len(images) and source.ended


def test_rtsp_is_not_frozen_while_its_timestamps_advance_and_is_reopened(port):
    with rtsp_camera(port) as server, closing(open_source(f"rtsp://127.0.0.1:{port}/belt")) as source:
        frames, faults = watch(source, 3)
        repeated = [frame for frame in frames if np.array_equal(frame.image, frames[-1].image)]
        assert repeated[-1].time_s - repeated[0].time_s > 2 and not faults
        server.kill()
        assert wait_for(lambda: source.fault, 1 + SLACK_S) in ("camera_lost", "camera_hung")
        with rtsp_camera(port):
            wait_for(lambda: source.read(0.02), 10)
