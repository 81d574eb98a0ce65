"""Real belts, with no configuration and no hint. Each takes up to a minute to learn."""

import os

import pytest

from belts_support import score_clip
from support import need_time, run


@pytest.fixture(params=["SAM 2.1", "rembg"])
def sort_clip(request, data, u2netp, lime_model, tmp_path, endpoint):
    need_time()
    environment = dict(os.environ)
    if request.param == "rembg":  # as in the base install
        (tmp_path / "sitecustomize.py").write_text("import sys\nsys.modules['torch'] = None")
        environment["PYTHONPATH"] = os.pathsep.join([str(tmp_path), environment.get("PYTHONPATH", "")])

    def sort(name):
        options = "--model", lime_model, "--pace", "fast", "--jsonl", "-", "--publish", endpoint
        done = run("edge-run", "--camera", data / "clips" / name, *options, env=environment)
        assert f"taught by {request.param}" in done.stderr
        return done.stdout.splitlines()

    return sort


@pytest.mark.parametrize("name", ["eggs_rods.mp4", "eggs_perforated.mp4"])
def test_each_egg_gets_one_decision(sort_clip, data, name):
    score = score_clip(data / "clips" / name, sort_clip(name))
    assert score["right"] >= score["must"] - 1 and score["ghosts"] + score["repeats"] <= 1


@pytest.mark.parametrize("sort_clip", ["SAM 2.1"], indirect=True)
@pytest.mark.parametrize(("name", "counts"), [("packets_green.mp4", {3, 4}), ("produce.gif", {4})])
def test_hands_feet_and_stalks_are_not_objects(sort_clip, name, counts):
    assert len(sort_clip(name)) in counts
