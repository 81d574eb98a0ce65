"""A model keeps its goal through every calibration and teach, until someone changes it."""

import json
from dataclasses import replace

import numpy as np
import pytest

from limeline.errors import InputError
from limeline.model.folder import load_model, read_manifest
from limeline.model.goal import Goal, HandThreshold
from limeline.model.kept_goal import read_goal
from limeline.model.revise import roll_back
from limeline.score.inspector import Inspector
from limeline_app.workflows.teaching import Teacher
from limeline_calibration.calibrate import apply, last_sample, propose
from limeline_calibration.sample import Sample
from limeline_trainer.teach import TeachOptions, teach
from support import refused, run, save_crops


def agree(passed):
    pass


def limit(folder, measure):
    return next(each for each in load_model(folder).calibration.belt if each.measure == measure)


def share_below(folder, threshold):
    figures, _ = last_sample(folder, read_manifest(folder).history[-1])
    return np.mean(figures.values[:, -1] < threshold)


@pytest.fixture(scope="module")
def some_limes(good_limes):
    return good_limes.only(np.arange(60))


@pytest.fixture(scope="module")
def defects(good_limes):
    crops = good_limes.crops[-160::4].copy()
    for number, crop in enumerate(crops):
        crop[40 : 44 + number % 8, 40:50, :3] = 20
    return Sample(crops, np.arange(40), [f"defect {number}" for number in range(40)], "photos", "rembg")


def test_each_part_is_kept_by_the_commands_until_it_is_changed(model_copy, good_limes, tmp_path):
    good, model = save_crops(good_limes.crops[::8], tmp_path / "good"), ("--model", model_copy)
    run("edge-calibrate", *model, "--false-reject-rate", "10%", "--threshold", "shape=0.3", "--threshold", "spot=900")
    goal = read_goal(model_copy)
    assert "Goal: 10% false rejects; by hand, shape at most 0.3" in run("edge-calibrate", *model, "--good", good).stdout
    assert read_goal(model_copy) == goal and limit(model_copy, "reconstruction_error").threshold == 900

    done = run("edge-train", good, "--out", model_copy)
    assert "Goal: 10% false rejects" in done.stdout and "typed as 900" in done.stderr
    assert limit(model_copy, "shape").threshold == 0.3 and limit(model_copy, "reconstruction_error").threshold != 900

    run("edge-calibrate", *model, "--false-reject-rate", "5%", "--clear-threshold", "spot")
    assert read_goal(model_copy) == Goal(0.05, by_hand=[HandThreshold("shape", 1, 0.3)])
    assert "no test 'size'" in refused("edge-calibrate", *model, "--clear-threshold", "size")
    run("edge-calibrate", *model, "--clear-threshold", "all")
    assert read_goal(model_copy) == Goal(0.05) and limit(model_copy, "shape").threshold < 0.3
    assert "Goal: 5% false rejects; by hand, shape" in run("edge-calibrate", *model, "--rollback").stdout


def test_a_threshold_by_hand_rejects_as_many_good_fruit_after_a_teach(model_copy, some_limes):
    figures, _ = last_sample(model_copy, read_manifest(model_copy).history[-1])
    typed = float(np.quantile(figures.values[:, -1], 0.12))
    apply(propose(model_copy, typed={"blemish": typed}))
    teach(some_limes, model_copy)
    assert share_below(model_copy, typed) != pytest.approx(0.12, abs=0.05)
    assert share_below(model_copy, limit(model_copy, "log_density").threshold) == pytest.approx(0.12, abs=0.02)


@pytest.mark.parametrize("goal", [Goal(catch=0.9), Goal(miss_cost=20, defect_share=0.1), Goal(min_max=True)])
def test_the_other_rules_are_met_again_with_other_good_fruit(model_copy, some_limes, defects, goal):
    first = apply(propose(model_copy, goal, bad=defects)).calibration
    again = apply(propose(model_copy, good=some_limes), agree).calibration
    assert read_goal(model_copy) == goal and again.rule == first.rule and again.origin.fruit == 60


def test_a_teach_catches_the_share_that_was_asked_for(model_copy, some_limes, defects):
    apply(propose(model_copy, Goal(catch=0.8), bad=defects))
    model = teach(some_limes, model_copy, confirm=agree)
    scores = defects.measure(Inspector.open(model, "onnxruntime")).scores(model.calibration.belt)
    assert read_goal(model_copy) == Goal(catch=0.8) and np.mean(scores > 1) == pytest.approx(0.8, abs=0.03)


def test_defects_that_taught_a_model_do_not_flatter_it_and_its_test_for_them_stays(tmp_path, some_limes, defects):
    teach(some_limes, tmp_path, bad=(learnt := defects.only(np.arange(10))))
    assert len(propose(tmp_path, Goal(catch=0.9), bad=defects).bad) == 30
    assert "will miss more than is stated" in propose(tmp_path, Goal(catch=0.9), bad=learnt).trial.notes[0]
    apply(propose(tmp_path, typed={"known_defect": limit(tmp_path, "known_defect").threshold}))
    with pytest.raises(InputError, match="--clear-threshold known_defect"):
        Teacher(tmp_path, TeachOptions(arch="paper"))
    teach(some_limes, tmp_path, TeachOptions(seed=1), confirm=agree)
    assert [each.measure for each in read_goal(tmp_path).by_hand] == ["known_defect"]


def test_too_few_fruit_for_the_goal_are_refused_before_they_are_collected(model_copy):
    apply(propose(model_copy, Goal(0.01)))
    with pytest.raises(InputError, match="99 are needed for the goal of 1% false rejects"):
        Teacher(model_copy, fruit=60)
    assert "99 are needed" in refused("edge-calibrate", "--model", model_copy, "--next", 60, "--yes")


def test_a_goal_that_is_changed_meanwhile_is_not_undone(model_copy, some_limes, monkeypatch):
    stale = propose(model_copy, good=some_limes)
    apply(propose(model_copy, Goal(0.3)))
    with pytest.raises(InputError, match="changed in the meantime"):
        apply(stale, agree)

    def change_it_before_the_save(*_):
        apply(propose(model_copy, typed={"shape": 0.3}))

    monkeypatch.setattr("limeline_trainer.teach.guard", change_it_before_the_save)
    teach(some_limes, model_copy, TeachOptions(false_reject_rate=0.02))
    assert read_goal(model_copy) == Goal(0.02, by_hand=[HandThreshold("shape", 1, 0.3)])


def test_a_rollback_names_the_known_defects_that_it_lets_pass(model_copy, some_limes):
    apply(propose(model_copy, bad=some_limes, typed={"shape": 1.01 * limit(model_copy, "shape").median}))
    assert "These known defects pass" in run("edge-calibrate", "--model", model_copy, "--rollback").stderr


def as_format_1(folder):
    manifest = json.loads((folder / "manifest.json").read_text())
    for revision in manifest["history"]:
        del revision["goal"], revision["tried"], revision["belt"]
    (folder / "manifest.json").write_text(json.dumps(manifest | {"format_version": 1}))


@pytest.mark.parametrize("catch", [0.8, 0.95, 0.975])
def test_format_1_keeps_a_share_to_catch_and_thresholds_by_hand(model_copy, defects, catch):
    before = apply(propose(model_copy, Goal(catch=catch), bad=defects)).calibration
    apply(propose(model_copy, typed={"shape": 0.3}), agree)
    apply(propose(model_copy, typed={"colour": 500}), agree)
    roll_back(model_copy)
    as_format_1(model_copy)
    goal = read_goal(model_copy)
    assert replace(goal, catch=None) == Goal(by_hand=[HandThreshold("shape", 1, 0.3)])
    assert goal.catch == pytest.approx(catch, abs=0.03)
    assert propose(model_copy).new.calibration.missed == before.missed
