"""What a release stored still opens, and means the same."""

import json
import shutil

import pytest

from limeline.config.sim import SimConfig
from limeline.model.folder import load_model, read_manifest
from limeline.model.goal import Goal
from limeline.model.kept_goal import read_goal
from limeline.sim.film import film
from limeline.state.line_settings import active_model_folder, recipe_folder
from support import SMALL_BELT, json_lines, need, run


@pytest.fixture
def released(data, home):
    folder = data.parent / "released/4bda10a"
    need(folder.is_dir(), f"needs {folder}")
    shutil.copytree(folder / "home", home, copy_function=shutil.copyfile)
    for each in (home, *home.rglob("*")):
        each.chmod(0o755)
    return folder


def test_its_models_keep_their_ids_and_take_a_new_calibration(released, home):
    ids = {load_model(folder).id for folder in (home / "recipes").iterdir()}
    assert ids & {json.loads(line)["model"] for line in (released / "decisions.jsonl").read_text().splitlines()}
    before = read_manifest(active_model_folder()).history
    run("edge-calibrate", "--false-reject-rate", "10%", "--yes")
    assert read_manifest(active_model_folder()).history[:-1] == before


def test_its_recipes_keep_their_goals(released, data):
    assert (read_goal(active_model_folder()), read_goal(recipe_folder("Limón persa"))) == (Goal(0.05), Goal())
    assert "Goal: 5% false rejects." in run("edge-calibrate", "--good", data / "lemons/test/good", "--yes").stdout


def test_its_model_sorts_on_a_belt_that_it_does_not_carry(released, data, tmp_path):
    film(SimConfig(**SMALL_BELT, good=data / "lemons/test/good", fruit=30), video := tmp_path / "lot.avi")
    before = sorted(active_model_folder().iterdir())
    decisions = json_lines(run("edge-run", "--camera", video, "--pace", "fast", "--jsonl", "-").stdout)
    assert len(decisions) == 30 and {(each["views"], each["score"] is None) for each in decisions} == {(4, False)}
    assert sorted(active_model_folder().iterdir()) == before
