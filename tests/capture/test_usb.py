"""OpenCV's real V4L2 back end, over an imitation of the kernel's side."""

import sys

import pytest

from capture.cameras import HERE, usb_camera
from capture.probe import probing
from limeline.capture import v4l2
from limeline.capture.source import open_source
from limeline.errors import InputError

SETTINGS = {"width_px": 320, "height_px": 240, "fps": 15, "exposure_us": 2000, "gain": 4, "white_balance_k": 5000}


@pytest.fixture
def ask(tmp_path):
    with probing([sys.executable, HERE / "probe.py"], usb_camera(tmp_path)[1]) as ask:
        yield ask


def test_settings_are_locked_and_read_back_and_again_after_replugging(ask, tmp_path):
    assert ask("open('/dev/zero')")["automatic"] == ["exposure_us", "white_balance_k"]
    locked = SETTINGS | {"pixel_format": "YUYV", "automatic": []}
    assert ask(f"open('/dev/zero', **{SETTINGS})") == locked
    assert ask("frame()")["shape"] == [240, 320, 3]
    (tmp_path / "unplugged").touch()
    assert ask("fault(3)") == "camera_lost"
    (tmp_path / "unplugged").unlink()
    assert ask("frame()")["shape"] == [240, 320, 3]
    assert ask("read_back()") == locked


def test_a_setting_that_does_not_take_is_refused(ask, tmp_path):
    assert "width_px = 640, not 1920" in ask("open('/dev/zero', width_px=1920, height_px=1080)")
    assert "fps = 30, not 60" in ask("open('/dev/zero', fps=60)")
    assert "pixel_format = YUYV, not MJPG" in ask("open('/dev/zero', pixel_format='MJPG')")
    assert "cannot set focus" in ask("open('/dev/zero', focus=10)")
    (tmp_path / "stubborn").touch()
    assert "keeps exposure_us automatic" in ask("open('/dev/zero', exposure_us=2000)")
    assert "gain = 32, not 4" in ask("open('/dev/zero', gain=4)")


def test_a_serial_number_is_looked_up_among_the_stable_paths(ask, tmp_path):
    for node in ("usb-Acme_Cam_A1B2-video-index0", "usb-Acme_Cam_A1B2-video-index1"):
        (tmp_path / node).symlink_to("/dev/zero")
    modules = "__import__('sys').modules"
    ask(f"setattr({modules}['limeline.capture.v4l2'], 'BY_ID', {modules}['pathlib'].Path({str(tmp_path)!r}))")
    assert ask("open('usb:A1B2')")["width_px"] == 640
    assert "usb-Acme_Cam_A1B2-video-index0" in ask("open('usb:B2')")


def test_a_missing_camera_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(v4l2, "BY_ID", tmp_path)
    with pytest.raises(InputError, match="0 cameras have the serial number"):
        open_source("usb:A1B2")
    with pytest.raises(InputError, match="plugged in"):
        open_source("/dev/v4l/by-id/no-such-camera")
