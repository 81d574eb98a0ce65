"""A full disk, a lock, damage, a kill and a bug: each is told apart, and none loses decisions in silence."""

import sqlite3
import subprocess
from contextlib import closing, contextmanager
from dataclasses import replace

import pytest

from limeline.config.vision import RecordsConfig
from limeline.errors import LimelineError
from limeline.records.database import records_path, write_lock
from limeline.records.queries import Records
from limeline.records.recorder import Recorder
from limeline.state.line_settings import start_lot
from records.filling import changed, record
from records.released import as_released, copy_released
from records.small_disk import small_disk
from support import SMALL_BELT, Listener, command_line, json_lines, refused, run, wait_for, write_config


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("limeline.records.database.PATIENCE_S", 0.05)


@pytest.fixture
def sorting(lime_model, endpoint, tmp_path):
    @contextmanager
    def start(line=command_line):
        config = write_config(tmp_path / "line.toml", sim=SMALL_BELT)
        arguments = "--camera", "sim", "--model", lime_model, "--config", config, "--publish", endpoint
        command = line("edge-run", *arguments, "--quiet", "--jsonl", tmp_path / "decided.jsonl")
        with Listener(endpoint) as bus, subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            try:
                wait_for(lambda: len(bus.decisions) > 10, 120)
                yield process, bus
            finally:
                process.kill()

    return start


def coverage(lot=None):
    with closing(Records()) as records:
        return records.coverage(lot)


def test_a_full_or_read_only_disk_can_still_be_read_exported_and_saved(home, tmp_path):
    with small_disk(home, 8) as disk:
        released = copy_released(disk.from_outside)
        disk.fill()
        assert "Finca 17" in disk.run("edge-records", "lots").stdout
        disk.run("edge-records", "pictures", "--save", tmp_path / "crops")
        assert len(list((tmp_path / "crops").iterdir())) == 4
        assert "the records" in disk.run("edge-backup", tmp_path / "line.zip").stdout
        error = disk.run("edge-records", "bad", 1, status=1).stderr
        assert "is full. Free some space" in error and "move" not in error
        for name in "wal", "shm":
            (disk.from_outside / f"records.sqlite-{name}").unlink(missing_ok=True)
        disk.make_read_only()
        assert as_released(json_lines(disk.run("edge-records", "decisions").stdout)) == released


def test_a_lot_that_ends_on_a_full_disk_is_known_to_be_partial(home, sorting, tmp_path):
    with small_disk(home, 60) as disk:
        disk.run("edge-line", "--lot", "17")
        with sorting(disk.line) as (process, bus):
            wait_for(lambda: disk.run("edge-records", "decisions").stdout)
            disk.fill()
            # The log, which the recorder gives back when it fails, must be taken too.
            while "could not be written" not in disk.run("edge-records", "decisions").stderr:
                disk.fill()
            assert "disk_full" in bus.status["alarms"]
            process.terminate()
            log = process.communicate(timeout=60)[1]
        assert "is full" in log and "missing from the records" in log and "Traceback" not in log
        decided = len(json_lines((tmp_path / "decided.jsonl").read_text()))
        done = disk.run("edge-records", "decisions", "--lot", "17", status=1)
        assert f"with {len(json_lines(done.stdout))} of {decided} decisions" in done.stderr


def test_nothing_is_lost_if_room_is_made_in_time(home, sorting, tmp_path):
    with small_disk(home, 80) as disk:
        disk.run("edge-line", "--lot", "17")
        disk.fill()
        with sorting(disk.line) as (process, bus):
            wait_for(lambda: "disk_full" in bus.status["alarms"])
            disk.empty()
            wait_for(lambda: "disk_full" not in bus.status["alarms"])
            process.terminate()
            process.communicate(timeout=60)
        done = disk.run("edge-records", "decisions", "--lot", "17")
    decided = json_lines((tmp_path / "decided.jsonl").read_text())
    assert [row["seq"] for row in json_lines(done.stdout)] == [each["seq"] for each in decided] and not done.stderr


def test_a_lot_in_which_the_line_was_killed_may_be_partial(sorting, outcomes):
    start_lot("17")
    with sorting():
        wait_for(lambda: coverage("17").kept)
        assert coverage("17").whole
    assert "cut off" in run("edge-records", "decisions", "--lot", "17").stderr
    record(outcomes[:3], lot="18")
    assert coverage("17").cut_off and coverage("18").whole
    assert not list(records_path().parent.glob("records-*"))


def test_what_overflows_the_backlog_is_counted_against_its_lot(outcomes, home, impatient, monkeypatch):
    monkeypatch.setattr("limeline.records.backlog.MOST_WAITING", 50)
    record(outcomes[:1])
    with closing(Recorder(RecordsConfig())) as recorder:
        with write_lock(home).acquire(timeout=30):
            for outcome in changed(outcomes[:40], lot="a") + changed(outcomes[40:], lot="b"):
                recorder.add(outcome, None)
            assert recorder.alarms == {"records_lost"}
            wait_for(lambda: coverage("a").lost == 40)
        wait_for(lambda: coverage("a").whole)
    assert (coverage("b").kept, coverage("b").lost) == (10, 70) and not list(home.glob("records-*"))


def test_a_lock_is_called_passing_and_keeps_nobody_from_reading(outcomes, home, impatient):
    record(outcomes)
    with closing(sqlite3.connect(records_path())) as other, closing(Records()) as records:
        other.execute("BEGIN EXCLUSIVE")
        with pytest.raises(LimelineError, match=r"busy.*Try again in a moment\.$"):
            records.mark([1], "bad")
        assert len(list(records.decisions())) == 120
        other.rollback()
        with write_lock(home), pytest.raises(LimelineError, match="busy"):
            records.mark([1], "bad")
        records.mark([1], "bad")


def test_only_the_holder_of_the_lock_touches_the_file(outcomes, home, impatient):
    """Not even a reader that is the last to close, and would checkpoint."""
    record(outcomes[:5])
    with closing(Records()) as records:
        record(outcomes[5:10])
        files = [records_path(), home / "records.sqlite-wal"]
        before = [file.read_bytes() for file in files]
        assert before[1] and records.last_id() == 10
    with write_lock(home):
        record(outcomes[10:])
    assert [file.read_bytes() for file in files] == before


@pytest.mark.parametrize("start", [0, 4096])
def test_only_damage_advises_moving_the_file(outcomes, start):
    record(outcomes)
    with records_path().open("r+b") as file:
        file.seek(start)
        file.write(b"damaged " * 20_000)
    assert "move records.sqlite* away" in refused("edge-records", "decisions")


def test_a_decision_that_cannot_be_stored_does_not_stop_the_rest(outcomes, caplog):
    broken = replace(outcomes[1], decision=outcomes[1].decision.model_copy(update={"frame": 2**70}))
    with closing(Recorder(RecordsConfig())) as recorder:
        for outcome in outcomes[0], broken, outcomes[2]:
            recorder.add(outcome, None)
        wait_for(lambda: "records_lost" in recorder.alarms)
    assert (coverage().kept, coverage().lost) == (2, 1) and "cannot be recorded" in caplog.text


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.parametrize(("error", "alarm"), [(KeyError, "records_lost"), (SystemExit, "thread_failed")])
def test_the_thread_outlives_a_bug_or_raises_an_alarm(outcomes, monkeypatch, error, alarm):
    def broken(*_):
        raise error

    with closing(Recorder(RecordsConfig())) as recorder:
        with monkeypatch.context() as patch:
            patch.setattr("limeline.records.store.insert", broken)
            recorder.add(outcomes[0], None)
            wait_for(lambda: alarm in recorder.alarms)
        if error is KeyError:
            wait_for(lambda: not recorder.alarms)
    assert (coverage().fruit, coverage().whole) == (1, error is KeyError)


def test_records_that_are_moved_away_start_again_in_their_place(outcomes, home, tmp_path):
    with closing(Recorder(RecordsConfig())) as recorder:
        recorder.add(outcomes[0], None)
        wait_for(lambda: coverage().kept)
        with write_lock(home).acquire(timeout=30):
            for file in list(home.glob("records.sqlite*")):
                file.rename(tmp_path / file.name)
        for outcome in outcomes[1:5]:
            recorder.add(outcome, None)
    assert coverage().kept == 4
