"""Each option draws what it promises."""

import cv2
import numpy as np
import pytest

from limeline.config.sim import SimConfig
from limeline.errors import InputError
from limeline.sim.camera import Simulator
from limeline.sim.layout import Layout

BELT = {"width_px": 320, "height_px": 240, "fruit_px": 48, "speed_px_s": 360, "spacing": 1.6}
STEP_PX = 12


def simulate(**settings):
    return Simulator(SimConfig(**BELT | settings))


def grey(simulator, frame):
    return cv2.cvtColor(simulator.image(frame), cv2.COLOR_BGR2GRAY).astype(np.float32)


@pytest.fixture
def ovals(tmp_path):
    for number, girth in enumerate((38, 42, 46, 50)):
        cutout = cv2.ellipse(
            np.zeros((120, 120, 4), np.uint8), (60, 60), (50, girth), 40 * number, 0, 360, [220] * 4, -1
        )
        cv2.imwrite(str(tmp_path / f"{number}.png"), cutout)
    return tmp_path


@pytest.mark.parametrize("scene", [{"surface": "holes"}, {"stains": 1}, {"splice_px": 10}])
def test_marks_travel_with_the_belt(scene):
    marked, plain = simulate(fruit=0, belt="white", **scene), simulate(fruit=0, belt="white")
    before, after = (grey(marked, frame) < 0.7 * grey(plain, frame) for frame in (10, 11))
    assert before.mean() > 0.02
    assert (before[:, :-STEP_PX] != after[:, STEP_PX:]).sum() < 0.1 * before.sum()


def test_rods_travel_over_a_floor_that_stays_still():
    simulator = simulate(fruit=0, surface="rods")
    frames = np.array([grey(simulator, frame)[20:-20] for frame in range(24)])
    assert frames.max(axis=0).min() > 130
    floor, again = frames[:12].min(axis=0), frames[12:].min(axis=0)
    assert floor.mean() < 60 and floor.std() > 5 and np.abs(floor - again).mean() < 2


@pytest.mark.parametrize("direction", ["right", "down"])
def test_a_photo_loops_with_no_seam(tmp_path, direction):
    ramp = np.tile(np.linspace(40, 220, 100).astype(np.uint8), (100, 1))
    cv2.imwrite(str(tmp_path / "belt.png"), ramp if direction == "right" else ramp.T)
    simulator = simulate(fruit=0, photo=tmp_path / "belt.png", direction=direction)
    for frame in range(0, 60, 10):
        picture = grey(simulator, frame)
        line = picture[120] if direction == "right" else picture[:, 160]
        assert np.ptp(line) > 60 and np.abs(np.diff(line)).max() < 8


def test_the_hood_and_bars_hide_fruit():
    hidden, plain = simulate(hood_px=60, bars_px=8), simulate()
    picture, expected = hidden.image(40), plain.labels(40)
    expected[:, :60] = expected[:, -8:] = 0
    assert np.array_equal(hidden.labels(40), expected)
    assert not picture[:, :8].any() and not picture[:, -8:].any() and picture[:, 8:60].std() < 5


def test_shake_moves_the_labels_by_up_to_that():
    shaken, plain = simulate(shake_px=4), simulate()
    shakes = np.array([shaken.layout.viewpoint.shake(frame) for frame in range(100)])
    assert shakes.min(axis=0).tolist() == [-4, -4] and shakes.max(axis=0).tolist() == [4, 4]
    moved = np.roll(plain.labels(40), shakes[40], axis=(1, 0))
    assert np.array_equal(shaken.labels(40)[4:-4, 4:-4], moved[4:-4, 4:-4])


def test_bolts_stand_still():
    simulator = simulate(fruit=0, bolts=True)
    before, after = (grey(simulator, frame)[:14] for frame in (0, 7))
    assert before.min() < 60 and before.max() > 210 and np.abs(before - after).max() < 6


def test_the_exposure_jumps_every_second_or_two():
    simulator = simulate(fruit=0, exposure_jump=0.3, fps=10)
    levels = np.array([grey(simulator, frame)[:5].mean() for frame in range(100)])
    changes = np.abs(np.diff(levels)) / grey(simulate(fruit=0), 0)[:5].mean()
    gaps = np.diff(np.flatnonzero(changes > 0.02))
    assert len(gaps) >= 4 and gaps.min() >= 10 and gaps.max() <= 20 and changes.max() <= 0.3


@pytest.mark.parametrize(("arm", "least", "most"), [("over", 0.5, 1), ("beside", 0, 0.1)])
def test_an_arm_comes_hides_its_share_of_a_fruit_and_goes(arm, least, most):
    busy, plain = simulate(arm=arm, arm_from_s=1, arm_for_s=3), simulate()
    assert all(np.array_equal(busy.image(frame), plain.image(frame)) for frame in (29, 121))
    hidden = []
    for frame in range(48, 102, 3):
        assert (np.abs(grey(busy, frame) - grey(plain, frame)) > 15).sum() > 300
        whole = np.bincount(plain.labels(frame).ravel())
        left = np.bincount(busy.labels(frame).ravel(), minlength=len(whole))
        hidden.append((whole - left)[1:].max() / whole[1:].max())
    assert least <= max(hidden) <= most


@pytest.mark.parametrize("cutouts", [False, True])
def test_packed_fruit_touch_both_ways_and_barely_overlap(cutouts, ovals):
    simulator = simulate(packed=True, lanes=4, spacing=5, good=ovals if cutouts else None)
    labels = simulator.labels(40)
    inner = sorted(set(np.unique(labels)) - set(np.unique(labels[:, [0, -1]])))
    assert len(inner) >= 20
    for label in inner:
        mask = (labels == label).view(np.uint8)
        beside = set(labels[cv2.dilate(mask, np.ones((3, 3))) > 0])
        assert label + 4 in beside and (label % 4 == 0 or label + 1 in beside)
        y, x = np.argwhere(mask).T
        assert mask.sum() > 0.96 * np.pi * 4 * np.sqrt(np.linalg.det(np.cov(x, y)))  # still an ellipse


def test_the_camera_is_turned_and_the_far_end_is_smaller():
    view = Layout(SimConfig(**BELT, perspective=0.4)).viewpoint
    for x_px, scale in ((0, 0.6), (320, 1)):
        along_px, _ = view.to_belt(0, x_px, 120)
        assert view.to_picture(0, along_px, 240)[1] - view.to_picture(0, along_px, 0)[1] == pytest.approx(240 * scale)
    for direction, degrees in {"right": 0, "up": 90, "left": 180, "down": 270}.items():
        view = Layout(SimConfig(**BELT, slant_deg=10, direction=direction)).viewpoint
        x, y = np.subtract(view.to_picture(0, 200, 100), view.to_picture(0, 100, 100))
        assert np.degrees(np.arctan2(-y, x)) % 360 == pytest.approx(degrees + 10)


@pytest.mark.parametrize("cutouts", [False, True])
def test_only_defective_fruit_are_tinted(cutouts, ovals):
    folders = {"good": ovals, "bad": ovals} if cutouts else {}
    simulator = simulate(defect_share=0.5, black_share=0.5, white_share=0.3, debris_share=0.1, **folders)
    fruit = [simulator.layout.fruit(number) for number in range(600)]
    tints = [each.tint for each in fruit if each.defect not in (None, "leaf", "stone")]
    assert sum(bool(each.tint) for each in fruit) == len(tints) - tints.count(None)
    assert [tints.count(tint) / len(tints) for tint in ("black", "white")] == pytest.approx([0.5, 0.3], abs=0.08)
    levels = {"black": [], "white": [], None: []}
    for frame in (40, 70):
        picture, labels = grey(simulator, frame), simulator.labels(frame)
        for label in np.unique(labels)[1:]:
            levels[fruit[label - 1].tint].append(np.median(picture[labels == label]))
    assert max(levels["black"]) < 60 and min(levels["white"]) > 180


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"hood_px": 300, "bars_px": 20}, "sim.hood_px"),
        ({"black_share": 0.6, "white_share": 0.6}, "add up to more than 1"),
        ({"packed": True, "lanes": 5}, "do not fit"),
        ({"photo": "no such belt.jpg"}, "Cannot read"),
        ({"height_px": 2000, "slant_deg": 30, "perspective": 0.5}, "horizon"),
    ],
)
def test_an_impossible_scene_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        simulate(**settings)
