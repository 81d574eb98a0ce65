"""Learning a belt: the student's arithmetic, and what must not be learnt."""

import itertools

import cv2
import numpy as np
import pytest

from belts_support import learn, simulated_belt, survey_of
from limeline.capture.frame import Frame
from limeline.capture.recording import open_video
from limeline.config.sim import SimConfig
from limeline.engine.cpu import OnnxRuntimeEngine
from limeline.errors import InputError, NothingToLearn
from limeline.segment.detector import OUTPUT
from limeline.segment.survey import Pointer
from limeline.sim.camera import Simulator
from limeline_trainer.belt import outlining
from limeline_trainer.belt.choice import choose
from limeline_trainer.belt.footage import Footage
from limeline_trainer.belt.full_belt import belt_under_the_fruit
from limeline_trainer.belt.learn import study
from limeline_trainer.belt.plain import rough_outlines
from limeline_trainer.belt.student import Student
from support import SMALL_BELT, need_time, sort_simulated


def frames_of(count=120, **look):
    simulator = Simulator(SimConfig(**SMALL_BELT | look))
    return [Frame(index, index / 30, simulator.image(index)) for index in range(count)]


def test_the_students_gradients_are_those_of_the_graph_that_it_exports():
    rng = np.random.default_rng(0)
    image = rng.integers(0, 256, (1, 24, 32, 3), np.uint8)
    student, targets = Student(image, rng), rng.random((1, 12, 16, 2), np.float32)

    def loss():
        chances = (
            OnnxRuntimeEngine(student.export((32, 24))).run(image, [OUTPUT])[0].transpose(0, 2, 3, 1).astype(float)
        )
        return -(targets * np.log(chances) + (1 - targets) * np.log(1 - chances)).sum()

    for name, gradient in student.gradients(image.astype(np.float32), targets, np.float32(1)).items():
        step, losses = 0.002 * gradient / np.linalg.norm(gradient), []
        for change in (step, -2 * step, step):
            student.weights[name] += change
            losses.append(loss())
        assert (losses[0] - losses[1]) / 0.004 == pytest.approx(np.linalg.norm(gradient), rel=0.03), name


def test_a_stopped_belt_is_not_surveyed_though_the_camera_shakes_and_its_exposure_jumps():
    assert survey_of(frames_of(start_loaded=True, start_stopped_s=9, shake_px=1, exposure_jump=0.3)).moves == 0


def test_a_long_survey_keeps_a_few_frames_from_all_of_it():
    indices = [pair.index for pair in survey_of(frames_of(300)).pairs]
    assert len(indices) == 36 and np.diff([0, *indices, 300]).max() < 30


@pytest.mark.parametrize("look", [{"surface": "holes"}, {"surface": "cups"}, {"stains": 0.6, "belt": "white"}], ids=str)
def test_an_empty_belt_is_not_learnt(look):
    need_time()
    survey = survey_of(frames_of(fruit=0, **look))
    with pytest.raises(NothingToLearn):
        study(survey.pairs, survey.frame_px)


def test_the_bars_between_a_real_belts_holes_are_not_objects(data):
    before_the_eggs = itertools.islice(open_video(data / "clips/eggs_perforated.mp4").frames(), 80)
    footage = Footage(survey_of(before_the_eggs).pairs)
    assert not choose(footage, rough_outlines(footage).found).objects


def test_an_arm_by_a_stopped_full_belt_is_not_learnt():
    need_time()
    with pytest.raises(NothingToLearn):
        learn(frames_of(start_loaded=True, start_stopped_s=9, arm="over"))


def test_with_no_weights_a_plain_belt_is_learnt_and_any_other_names_the_file(monkeypatch):
    def missing(footage):
        raise InputError("Cannot download u2netp.onnx.")

    monkeypatch.setattr(outlining, "strongest_teacher", missing)
    for look in ({}, {"belt": "green"}, {"surface": "rollers"}):
        survey = survey_of(frames_of(**look))
        assert study(survey.pairs, survey.frame_px)[1].choice.fruit_px == pytest.approx(74, abs=8)
    survey = survey_of(frames_of(surface="rods", belt="grey", defect_share=1, black_share=1, speed_px_s=400))
    with pytest.raises(InputError, match=r"not plain.*u2netp\.onnx"):
        study(survey.pairs, survey.frame_px)


def test_pointing_settles_a_scene_in_which_the_fruit_are_a_pattern_too():
    need_time()
    look = {"surface": "cups", "belt": "grey", "defect_share": 1, "black_share": 1, "speed_px_s": 500}
    frames, layout = (
        frames_of(start_loaded=True, **look),
        Simulator(SimConfig(**SMALL_BELT | look, start_loaded=True)).layout,
    )
    x = next(x for x in range(250, 450) if layout.fruit_at(40, x - 46, 180) and layout.fruit_at(40, x + 46, 180))
    survey = survey_of(frames)
    _, outlined = study(survey.pairs, survey.frame_px, Pointer(frames[40].image, (x / 640, 0.5)))
    objects = [each for each in outlined.choice.objects if each.frame < len(survey.pairs)]
    assert len(objects) > 30 and outlined.choice.fruit_px == pytest.approx(80, abs=8)
    assert all(layout.fruit_at(survey.pairs[each.frame].index, *each.centre) for each in objects)


def test_a_belt_that_hides_a_colour_names_it():
    assert simulated_belt(**SMALL_BELT, belt="black", fruit=60).facts.hides == ("black",)


FULL = {"packed": True, "lanes": 4, "start_loaded": True}


@pytest.mark.parametrize(
    ("belt", "lemons"), [("blue", False), ("black", False), ("green", False), ("blue", True), ("green", True)]
)
def test_fruit_that_always_fill_the_belt_are_not_taken_for_it(belt, lemons, request):
    look = {kind: request.getfixturevalue("data") / "lemons/test" / kind for kind in ("good", "bad") if lemons}
    footage = Footage(survey_of(frames_of(60, **FULL, **look, belt=belt)).pairs)
    bare = cv2.resize(frames_of(1, fruit=0, belt=belt)[0].image, footage.empty.shape[1::-1])
    assert np.percentile(cv2.absdiff(belt_under_the_fruit(footage), bare)[10:-10].max(axis=2), 90) < 40


@pytest.mark.parametrize("surface", ["flat", "rollers", "holes", "cups"])
def test_a_green_belt_is_not_taken_for_fruit(surface):
    assert belt_under_the_fruit(Footage(survey_of(frames_of(60, belt="green", surface=surface)).pairs)) is None


def test_a_belt_that_was_learnt_full_shows_nothing_when_it_empties():
    counts = sort_simulated(learn(frames_of(**FULL)), **FULL, fruit=100, seed=3)[1]
    assert counts["once"] == counts["fruit"] > 90 and not counts["phantom"]
