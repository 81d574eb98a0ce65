"""Teaching and calibrating from a running line: whose fruit they take, what they keep, and how they fail."""

import contextlib
import os
import shutil
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest

from limeline.config.sim import SimConfig
from limeline.errors import Fault
from limeline.model.folder import load_model, read_manifest
from limeline.model.goal import Goal, HandThreshold
from limeline.model.kept_goal import read_goal
from limeline.records.queries import Records
from limeline.runtime.model_reloader import ModelReloader
from limeline.sim.film import film
from limeline.state.line_settings import list_recipes, make_recipe_folder, read_line_settings, switch_recipe
from limeline_app.workflows.line_teacher import LineTeacher
from limeline_app.workflows.teaching import Teacher
from limeline_calibration.calibrate import apply, propose
from support import SMALL_BELT, Listener, refused, run, started, wait_for
from web.serving import serving

GOAL = Goal(0.1, by_hand=[HandThreshold("shape", 1, 0.3)])


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    """Of a minute of good limes."""
    path = tmp_path_factory.mktemp("belt") / "good.avi"
    film(SimConfig(**SMALL_BELT | {"fps": 20, "speed_px_s": 500}, fruit=700, defect_share=0), path)
    return path


@pytest.fixture
def recipes(lime_model):
    """The line starts on the first, which has GOAL."""
    folders = [shutil.copytree(lime_model, make_recipe_folder(name), dirs_exist_ok=True) for name in ("default", "key")]
    apply(propose(folders[0], GOAL, typed={"shape": 0.3}))
    return folders


@contextlib.contextmanager
def sorting(video, endpoint, *arguments):
    arguments = "--camera", video, "--publish", endpoint, "--quiet", *arguments
    with Listener(endpoint) as bus, started("edge-run", *arguments) as process:
        wait_for(lambda: bus.decisions, 90)
        yield bus, process


def histories(folders):
    return [read_manifest(folder).history for folder in folders]


def teach_process(web):
    (pid,) = (
        pid for path in Path(f"/proc/{web.process.pid}/task").glob("*/children") for pid in path.read_text().split()
    )
    return int(pid)


def step(web, *steps):
    return wait_for(lambda: (now := web.state()["teaching"])["step"] in steps and now, 90)


def test_calibrating_on_the_next_fruit_takes_only_the_recipe_s_own_and_keeps_its_goal(recipes, video, endpoint):
    before = histories(recipes)
    with sorting(video, endpoint):
        with started("edge-calibrate", "--next", 2000, "--yes") as calibrating:
            with contextlib.closing(Records()) as records:
                wait_for(lambda: len(records.collected(after=0)) > 20, 90)
            switch_recipe("key")
            assert "changed recipe" in calibrating.communicate(timeout=60)[1] and calibrating.returncode == 1
        switch_recipe("default")
        assert "on the recipe 'default'" in refused("edge-calibrate", "--recipe", "key", "--next", 50, "--yes")
        assert histories(recipes) == before
        run("edge-calibrate", "--next", 40, "--yes")
    assert read_goal(recipes[0]) == GOAL and load_model(recipes[0]).calibration.origin.fruit == 40


def test_a_switch_or_a_kill_ends_the_page_s_teach_and_changes_nothing(recipes, video, endpoint):
    before = histories(recipes)
    with serving(endpoint) as web, sorting(video, endpoint):
        wait_for(lambda: web.state()["live_view"])
        assert web.change("teach", all_good=True, fruit=2000).status == 200
        step(web, "collecting")
        os.kill(teach_process(web), signal.SIGKILL)
        assert "without a result" in step(web, "failed")["error"]
        assert web.change("teach", all_good=True, fruit=50).status == 200
        switch_recipe("key")  # before the teach has even started
        assert "changed recipe" in step(web, "failed", "done")["error"]
    assert histories(recipes) == before


def test_the_page_keeps_the_goal_and_does_not_overrule_a_later_switch(recipes, video, endpoint):
    with serving(endpoint) as web, sorting(video, endpoint):
        wait_for(lambda: web.state()["live_view"])
        web.change("teach", all_good=True, fruit=50)
        assert step(web, "failed", "done")["goal"] == str(GOAL)
        web.change("teach", all_good=True, fruit=50, recipe="persian")
        teaching = teach_process(web)
        step(web, "fitting")
        os.kill(teaching, signal.SIGSTOP)
        switch_recipe("key")
        os.kill(teaching, signal.SIGCONT)
        assert step(web, "failed", "done")["step"] == "done"
        assert "persian" in list_recipes() and read_line_settings().recipe == "key"
        switch_recipe("default")
        model = web.change("apply", rate=0.05, model=load_model(recipes[0]).id).json["model"]
        assert read_goal(recipes[0]) == GOAL.with_rule(Goal(0.05))
        web.change("apply", rate=0.05, model=model, clear_by_hand=True)
        assert read_goal(recipes[0]) == Goal(0.05)


def test_a_switch_ends_the_line_s_own_teach(recipes, video, endpoint):
    before = histories(recipes)
    with sorting(video, endpoint, "--teach", "--teach-fruit", 2000) as (bus, process):
        assert bus.status["state"] == "teaching"
        run("edge-line", "--recipe", "key")
        wait_for(lambda: (bus.status["state"], bus.status["recipe"]) == ("running", "key"))
        assert bus.status["fruit_needed"] is None
        process.terminate()
        assert "changed recipe" in process.communicate(timeout=60)[1] and process.returncode == 1
    assert histories(recipes) == before


def test_the_line_s_own_teach_keeps_the_goal_and_lets_no_marked_defect_pass(recipes, endpoint, tmp_path):
    film(SimConfig(**SMALL_BELT, fruit=60, defect_share=0), short := tmp_path / "short.avi")
    line = "edge-run", "--camera", short, "--pace", "fast", "--publish", endpoint, "--quiet"
    apply(propose(recipes[0], Goal(0.3)))
    before, goal = histories(recipes), read_goal(recipes[0])
    run(*line)
    with contextlib.closing(Records()) as records:
        rejects = [row["id"] for row in records.pictured(60, "reject")]
        run("edge-records", "bad", *rejects)  # a model that is taught from these very fruit would pass them
        assert "known defects" in refused(*line, "--teach", "--teach-fruit", 50)
        assert histories(recipes) == before and (recipes[0] / "would-pass.png").exists()
        records.mark(rejects, None)
    run(*line, "--teach", "--teach-fruit", 50)
    assert read_goal(recipes[0]) == goal and load_model(recipes[0]).taught.origin.fruit == 50


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_teach_that_breaks_is_an_error_and_leaves_no_line_teaching(monkeypatch):
    def run_out_of_memory(*_):
        raise MemoryError

    monkeypatch.setattr(Teacher, "teach", run_out_of_memory)
    service = SimpleNamespace(listeners=[], teaching=None, pipeline=None)
    publisher = SimpleNamespace(update=lambda **_: None, alive=lambda _: None)
    teacher = LineTeacher(service, ModelReloader(None, "onnxruntime", None), publisher, 50, True)
    with pytest.raises(Fault, match="MemoryError"):
        teacher.finish(True)
    assert service.teaching is None
