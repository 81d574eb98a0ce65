"""Against Aravis's fake GigE Vision camera, in a network namespace."""

import ctypes.util
import os
import sys

import pytest

from capture.cameras import HERE, isolated
from capture.probe import probing
from support import need

SMALL = "width_px=320, height_px=240, fps=25"


@pytest.fixture
def ask():
    need(ctypes.util.find_library("aravis-0.8"), "needs libaravis-0.8-0")
    with probing(isolated(sys.executable, HERE / "gige_camera.py"), os.environ) as ask:
        yield ask


def test_a_camera_is_chosen_by_serial_number_set_and_read_back(ask):
    found = ask(f"open('genicam:LIME01', {SMALL}, exposure_us=9000, gain=1, pixel_format='RGB8')")
    expected = {"width_px": 320, "height_px": 240, "fps": 25, "exposure_us": 9000, "gain": 1, "pixel_format": "RGB8"}
    assert found == expected | {"automatic": []}
    assert ask("frame()")["shape"] == [240, 320, 3]
    assert "in reach are ['LIME01']" in ask("open('genicam:0000')")


def test_a_lost_camera_is_a_fault_and_is_set_again_when_it_returns(ask):
    before = ask(f"open('genicam:', {SMALL}, pixel_format='BayerRG8')")
    assert ask("frame()")
    ask("unplug()")
    assert ask("fault(3)") == "camera_hung"
    ask("plug()")
    assert ask("frame()")["shape"] == [240, 320, 3]
    assert ask("read_back()") == before


def test_a_triggered_camera_gives_frames_only_when_triggered(ask):
    assert ask(f"open('genicam:127.0.0.1', {SMALL}, trigger='Software')")["trigger"] == "Software"
    assert ask("frame()") and ask("frame()")
    assert ask(f"open('genicam:127.0.0.1', {SMALL}, trigger='Line0')")["trigger"] == "Line0"
    assert ask("frame(0.2)") is None and ask("fault()") in ("camera_hung", "camera_lost")


def test_features_are_set_by_name_and_a_wrong_one_is_refused(ask):
    assert ask("open('genicam:127.0.0.1', features=['Width=160', 'TestBoolean=true'])")["width_px"] == 160
    assert "no feature 'Widht'" in ask("open('genicam:127.0.0.1', features=['Widht=160'])")
    assert "Invalid string" in ask("open('genicam:127.0.0.1', features=['TestBoolean=yes'])")
    assert "Mono16" in ask("open('genicam:127.0.0.1', pixel_format='Mono16')")
