"""The reloader with real models. An engine's build is held open, or made to fail, by the test."""

import shutil
import threading
from contextlib import closing

import pytest

from limeline.model import revise
from limeline.model.folder import MANIFEST
from limeline.runtime.model_reloader import ModelReloader
from limeline.score.inspector import Inspector
from limeline.state.line_settings import line_settings_path, make_recipe_folder, start_lot, switch_recipe
from limeline_trainer.teach import teach
from support import wait_for


@pytest.fixture
def reloader(lime_model):
    for name in "default", "key", "persian":
        shutil.copytree(lime_model, make_recipe_folder(name), dirs_exist_ok=True)
    with closing(ModelReloader(None, "onnxruntime", None)) as reloader:
        reloader.start(may_be_untaught=True, cpu_first=False)
        yield reloader


@pytest.fixture
def build(monkeypatch, reloader):
    """Each build sets `begun`, and lasts until `may_end` is set."""
    begun, may_end, really_open = threading.Event(), threading.Event(), Inspector.open

    def slowly_open(*arguments):
        begun.set()
        may_end.wait()
        return really_open(*arguments)

    monkeypatch.setattr(Inspector, "open", slowly_open)
    yield begun, may_end
    may_end.set()


def fail(*_):
    raise ZeroDivisionError("a bug")


def test_a_lot_does_not_wait_for_an_engine(reloader, build):
    begun, may_end = build
    switch_recipe("key")
    wait_for(begun.is_set)
    start_lot("17")
    wait_for(lambda: reloader.settings.lot == "17")
    assert reloader.take() is None
    may_end.set()
    assert wait_for(reloader.take).recipe == "key"


@pytest.mark.parametrize("last", ["default", "persian"])
def test_a_recipe_that_was_called_off_during_its_build_never_sorts(reloader, build, last):
    begun, may_end = build
    switch_recipe("key")
    wait_for(begun.is_set)
    switch_recipe(last)
    may_end.set()
    reloader.look()
    reloader.look()
    assert [setup.recipe for setup in iter(reloader.take, None)] == ([] if last == "default" else [last])


def test_an_unexpected_error_in_a_change_is_an_alarm_and_the_next_change_is_made(reloader, monkeypatch, caplog):
    with monkeypatch.context() as broken:
        broken.setattr(Inspector, "open", fail)
        switch_recipe("key")
        wait_for(lambda: reloader.alarms == {"change_refused"})
    assert "ZeroDivisionError" in caplog.text and reloader.take() is None
    switch_recipe("persian")
    assert wait_for(reloader.take).recipe == "persian" and not reloader.alarms


@pytest.mark.parametrize("where", ["ModelReloader._fingerprint", "read_line_settings"])
def test_an_unexpected_error_anywhere_else_is_an_alarm_too_and_is_logged_once(reloader, monkeypatch, caplog, where):
    calls = []
    with monkeypatch.context() as broken:
        broken.setattr(f"limeline.runtime.model_reloader.{where}", lambda *_: calls.append(1) or fail())
        wait_for(lambda: len(calls) > 3)
        assert reloader.alarms
    assert len([record for record in caplog.records if record.exc_info]) == 1
    switch_recipe("key")
    assert wait_for(reloader.take).recipe == "key"
    wait_for(lambda: not reloader.alarms)


def test_an_engine_that_cannot_be_closed_is_an_alarm(reloader, monkeypatch):
    monkeypatch.setattr(reloader.setup.inspector, "close", fail)
    switch_recipe("key")
    wait_for(reloader.take)
    wait_for(lambda: reloader.alarms == {"thread_failed"})


def test_settings_with_an_impossible_recipe_are_refused(reloader):
    line_settings_path().write_text('{"recipe": ""}')
    wait_for(lambda: reloader.alarms == {"change_refused"})
    switch_recipe("key")
    assert wait_for(reloader.take).recipe == "key"


@pytest.mark.parametrize("pinned", [False, True])
def test_no_moment_of_a_first_teach_is_a_refused_change(good_limes, tmp_path, monkeypatch, pinned):
    with closing(ModelReloader(tmp_path / "new" if pinned else None, "onnxruntime", None)) as reloader:
        reloader.start(may_be_untaught=True, cpu_first=False)
        alarms, write = set(), revise.write_atomically

        def look_then_write(path, content):
            reloader.look()
            alarms.update(reloader.alarms)
            write(path, content)

        monkeypatch.setattr(revise, "write_atomically", look_then_write)
        teach(good_limes, tmp_path / "new" if pinned else make_recipe_folder("default"))
        assert wait_for(reloader.take).inspector and not alarms
        (reloader.setup.folder / MANIFEST).unlink()
        wait_for(lambda: reloader.alarms == {"change_refused"})


def test_a_line_with_its_own_model_refuses_a_recipe_until_the_choice_is_undone(reloader, lime_model):
    with closing(ModelReloader(lime_model, "onnxruntime", None)) as pinned:
        pinned.start(may_be_untaught=False, cpu_first=False)
        switch_recipe("key")
        wait_for(lambda: pinned.alarms == {"change_refused"})
        switch_recipe("default")
        wait_for(lambda: not pinned.alarms)
