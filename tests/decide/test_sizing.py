import re

import cv2
import numpy as np
import pytest

from limeline.capture.frame import Frame
from limeline.config.vision import GradeConfig, LineConfig
from limeline.decide.sizing import Sizing, hold_to_limits, size_up
from limeline.decide.verdict import Judgement
from limeline.errors import InputError
from limeline.state.line_settings import LineSettings, Scale
from limeline_app.workflows import pixel_scale
from support import drawn


def test_the_printed_target_gives_the_scale_at_any_angle():
    paper = np.full((480, 640, 3), 230, np.uint8)
    for x, y in re.findall(r'x="([\d.]+)" y="([\d.]+)"', pixel_scale.target_svg()):
        left, top = int(float(x) * 2) + 140, int(float(y) * 2) + 120
        paper[top : top + 40, left : left + 40] = 20
    turned = cv2.warpAffine(paper, cv2.getRotationMatrix2D((320, 240), 25, 1), (640, 480), borderValue=(230,) * 3)
    assert pixel_scale.from_target([Frame(0, 0, turned)], 20).mm_per_px == pytest.approx(0.5, rel=0.005)
    with pytest.raises(InputError, match="not found"):
        pixel_scale.from_target([Frame(0, 0, paper[:200])], 20)


def test_a_ball_of_known_size_gives_the_scale():
    frames = drawn(lambda image, x: cv2.circle(image, (x, 120), 40, (240, 240, 240), -1))
    assert pixel_scale.from_object(frames, 40).mm_per_px == pytest.approx(0.5, rel=0.02)


def test_a_scale_holds_only_for_the_frames_it_was_measured_in():
    settings = LineSettings(scale=Scale(mm_per_px=0.5, frame_px=(640, 480)))
    assert [settings.on(LineConfig(), shape).mm_per_px for shape in ((480, 640, 3), (720, 1280, 3))] == [0.5, None]


def test_shares_are_of_the_skin_alone():
    crop = np.zeros((96, 96, 4), np.uint8)
    crop[:48, :24], crop[:48, 24:96] = (45, 195, 195, 255), (38, 150, 88, 255)
    assert size_up([crop], [np.pi * 50**2], 0.5) == Sizing(100, 50, 0.75, 0.25)


@pytest.mark.parametrize(
    ("limits", "diameter_mm", "expected"),
    [
        ({"min_diameter_mm": 42, "max_yellow_share": 0.3}, 50, ("accept", None)),
        ({"min_diameter_mm": 51}, 50, ("reject", "too_small")),
        ({"max_diameter_mm": 49}, 50, ("reject", "too_large")),
        ({"max_yellow_share": 0.2}, 50, ("reject", "too_yellow")),
        ({"min_green_share": 0.8}, 50, ("reject", "not_green")),
        ({"min_diameter_mm": 42}, None, ("uninspected", "no_scale")),
    ],
)
def test_limits_reject_under_their_own_reason(limits, diameter_mm, expected):
    held = hold_to_limits(Judgement("accept", None, 0.1), Sizing(100, diameter_mm, 0.75, 0.25), GradeConfig(**limits))
    assert (held.verdict, held.reason) == expected
