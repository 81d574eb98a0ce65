"""Pipelines, through the system's OpenCV: pip's has no GStreamer."""

import os
import subprocess
import sys
from importlib.metadata import version

import pytest

from capture.cameras import HERE, QUIET, SYSTEM_PYTHON, need_system_python
from capture.probe import probing
from limeline.capture.gstreamer import csi_pipeline, has_gstreamer
from limeline.capture.source import open_source
from limeline.config.camera import CameraConfig
from limeline.errors import InputError

TEST_SOURCE = "videotestsrc is-live=true {} ! video/x-raw,width=320,height=240,framerate=30/1"


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    need_system_python("import cv2, PIL", "python3-opencv and python3-pil")
    packages = tmp_path_factory.mktemp("packages")
    pip = [sys.executable, "-m", "pip", "--python", SYSTEM_PYTHON, "install", "--quiet", "--no-compile"]
    subprocess.run([*pip, "--target", packages, f"pydantic=={version('pydantic')}"], check=True)
    env = os.environ | QUIET | {"PYTHONPATH": f"{packages}:{HERE.parents[1] / 'edge'}"}
    with probing([SYSTEM_PYTHON, HERE / "probe.py"], env) as ask:
        yield ask


def test_a_pipeline_gives_bgr_frames_with_or_without_its_own_sink(ask):
    ask(f"open({TEST_SOURCE.format('pattern=ball background-color=0xff1e55a5')!r})")
    assert ask("frame()")["colour"] == pytest.approx([165, 85, 30], abs=10)
    ask(f"open({TEST_SOURCE.format('pattern=snow') + ',format=GRAY8 ! appsink'!r})")
    assert ask("frame()")["shape"] == [240, 320, 3]


def test_a_pipeline_that_ends_is_started_again(ask):
    ask(f"open({TEST_SOURCE.format('num-buffers=15')!r})")
    assert ask("fault()") == "camera_lost"
    assert ask("frame()")


def test_a_broken_pipeline_is_refused_without_its_password(ask):
    message = ask("open('nosuchsrc user-pw=hunter2 ! appsink')")
    assert "Cannot open camera nosuchsrc" in message and "hunter2" not in message


@pytest.mark.skipif(has_gstreamer(), reason="this OpenCV has GStreamer")
@pytest.mark.parametrize("name", ["csi:0", "videotestsrc ! appsink"])
def test_an_opencv_without_gstreamer_says_how_to_get_one(name):
    with pytest.raises(InputError, match="--opencv system"):
        open_source(name)


def test_a_csi_camera_is_locked_to_its_settings():
    pipeline = csi_pipeline("csi:1", CameraConfig(exposure_us=500, gain=2, white_balance_k=5000, fps=30))
    for part in ("sensor-id=1", 'exposuretimerange="500000 500000"', 'gainrange="2 2"', "wbmode=5", "framerate=30/1"):
        assert part in pipeline
