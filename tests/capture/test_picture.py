import cv2
import numpy as np
import pytest

from capture.cameras import belt_images, noisy
from limeline.capture.frame import Frame
from limeline.capture.light import LightCheck
from limeline.capture.picture import brightness, clipping, sharpness
from limeline.capture.recording import open_video
from limeline.config.camera import CameraConfig

BELT = belt_images(30)


def plain(colour):
    return noisy(np.full_like(BELT[0], colour))


def faults(images, **settings):
    """For each frame: None if it passed, else the fault, or "withheld" if there is none yet."""
    check = LightCheck(CameraConfig(**settings))
    frames = (Frame(number, number / 30, image) for number, image in enumerate(images))
    return [None if check.passes(frame) else check.fault or "withheld" for frame in frames]


@pytest.mark.parametrize(("image", "fault"), [(plain(3), "dark"), (plain(255), "glare")], ids=["black", "white"])
def test_a_picture_that_could_hide_fruit_is_a_fault_for_as_long_as_it_lasts(image, fault):
    found = faults(BELT + [image] * 200 + BELT)
    assert not any(found[:30] + found[230:]) and all(found[30:230])
    assert set(found[34:230]) == {fault}


def test_the_extremes_are_faults_from_the_first_frame():
    assert faults([plain(3)]) == ["dark"] and faults([plain(255)]) == ["glare"]
    assert faults([plain(3)], dark_level=0) == faults([plain(255)], glare_share=1) == [None]


def test_one_bad_frame_is_withheld_without_a_fault():
    assert faults([*BELT[:5], plain(0), *BELT[5:7]]) == [None] * 5 + ["withheld", None, None]


@pytest.mark.parametrize("belt", ["black", "white", "grey", "blue"])
def test_a_belt_is_no_fault_full_or_empty(belt):
    full = belt_images(1, belt=belt, spacing=1.1, fruit_px=100)
    empty = belt_images(1, belt=belt, fruit=0, start_loaded=False)
    bare = [noisy(np.full_like(empty[0], np.median(empty[0], (0, 1))))]  # with no rails and no wear
    assert not any(faults(bare * 90 + full * 150 + bare * 90 + full * 150 + empty * 90))


def test_a_real_belt_is_no_fault(data):
    assert not any(faults(open_video(data / "clips" / "produce.gif").images))


def test_sharpness_follows_focus_and_motion_and_not_light():
    image = BELT[20]
    by_blur = [sharpness(image), *(sharpness(cv2.GaussianBlur(image, (0, 0), sigma)) for sigma in (1, 2, 4))]
    assert by_blur == sorted(set(by_blur), reverse=True)
    assert sharpness(cv2.blur(image, (9, 1))) < 0.6 * sharpness(image)
    assert sharpness(image // 2) == pytest.approx(sharpness(image), rel=0.15)
    assert sharpness(np.full_like(image, 90)) == 0


def test_clipping_counts_any_saturated_channel():
    image = np.full((1080, 1920, 3), 100, np.uint8)
    assert clipping(image) == 0 and brightness(image) == 100
    image[:, :480, 1] = 255
    assert clipping(image) == 0.25
