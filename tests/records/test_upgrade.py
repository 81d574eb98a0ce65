"""Records of format 1 open whole, whatever happens to the upgrade."""

import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import numpy as np

from limeline.config.vision import RecordsConfig
from limeline.model.folder import load_model
from limeline.records import schema
from limeline.records.database import records_path
from limeline.records.queries import Records
from limeline.records.recorder import Recorder
from limeline.records.writing import Record
from limeline.state.line_settings import active_model_folder
from records.filling import fill, record
from records.released import as_released, copy_released
from records.small_disk import small_disk
from support import json_lines, run

FOREVER = RecordsConfig(keep_days=1e5)
DOCUMENTED = [
    "SELECT * FROM contexts",
    "SELECT * FROM pictures",
    "SELECT * FROM tallies",
    "SELECT id, context, extremes, seq, captured_at, lane, verdict, eject, reason, score, reconstruction_error, "
    "log_density, views, frame, x_px, y_px, diameter_px, diameter_mm, green_share, yellow_share FROM decisions",
    "SELECT lot, verdict, count(*) FROM decisions JOIN contexts ON contexts.id = context GROUP BY 1, 2",
]
KILL_AT_EACH_STATEMENT = """
import itertools, os, shutil, signal, sys
from pathlib import Path
from limeline.records.database import Writer

for fatal in itertools.count():
    path = Path(sys.argv[2], str(fatal), "records.sqlite")
    path.parent.mkdir(parents=True)
    shutil.copyfile(sys.argv[1], path)
    if not os.fork():
        writer, statements = Writer(path), itertools.count()
        writer.database.execute("PRAGMA cache_size = 1")  # so that half a transaction reaches the log
        writer.database.set_trace_callback(lambda _: next(statements) == fatal and os.kill(os.getpid(), signal.SIGKILL))
        writer.upgrade()
        os._exit(0)
    if not os.WIFSIGNALED(os.wait()[1]):
        break
"""
UPGRADE = """
from limeline.config.vision import RecordsConfig
from limeline.records.recorder import Recorder
(recorder := Recorder(RecordsConfig())).close()
print(*recorder.alarms)
"""


def sql(*queries):
    with closing(sqlite3.connect(records_path())) as database, database:
        return [database.execute(query).fetchall() for query in queries]


def test_the_documented_sql_gives_the_same_before_and_after(home, outcomes):
    released = copy_released(home)
    sql("CREATE VIEW mine AS SELECT verdict, score FROM decisions")
    before = sql(*DOCUMENTED, "SELECT * FROM mine")
    assert as_released(json_lines(run("edge-records", "decisions").stdout)) == released
    assert sql("PRAGMA user_version") == [[(1,)]]
    record([], config=FOREVER)
    assert sql("PRAGMA user_version") == [[(2,)]] and sql(*DOCUMENTED, "SELECT * FROM mine") == before

    record(outcomes[:7], config=FOREVER, lot="Finca 17")
    assert sql("SELECT DISTINCT verdict FROM mine ORDER BY 1") == [[("accept",), ("reject",)]]
    with closing(Records()) as records:
        rows, coverage = list(records.decisions("Finca 17")), records.coverage("Finca 17")
        assert as_released(rows[:13]) == released and [row["id"] for row in rows] == list(range(1, 21))
        assert coverage.whole and coverage.fruit == 20
        assert {row["id"]: row["label"] for row in records.pictured(99) if row["label"]} == {6: "good", 11: "bad"}


def test_a_what_if_replays_old_and_new_fruit_together(home, outcomes):
    copy_released(home)
    model = load_model(active_model_folder())
    with closing(Records()) as records:
        old = records.replay(model)
    decision = outcomes[0].decision.model_copy(update={"model": model.id})
    fill([Record(decision, "", schema.extremes.pack(old.extremes[0]))])
    with closing(Records()) as records:
        both = records.replay(model)
    np.testing.assert_array_equal(both.extremes[:13], old.extremes)
    np.testing.assert_allclose(both.extremes[13, 1], old.extremes[0, 1], 2**-16)


def test_what_format_1_had_pruned_or_lost_is_known(home):
    copy_released(home)
    sql("DELETE FROM decisions WHERE id < 4", "UPDATE decisions SET seq = seq + 5 WHERE id > 8")
    for _ in "before", "after":
        with closing(Records()) as records:
            coverage = records.coverage("Finca 17")
        assert (coverage.kept, coverage.pruned, coverage.lost) == (10, 3, 5)
        record([], config=FOREVER)


def test_a_kill_at_any_statement_loses_nothing(home, tmp_path, monkeypatch):
    released = copy_released(home)
    subprocess.run([sys.executable, "-c", KILL_AT_EACH_STATEMENT, records_path(), tmp_path / "killed"], check=True)
    folders = list((tmp_path / "killed").iterdir())
    assert len(folders) > 20
    for folder in folders:
        monkeypatch.setenv("LIMELINE_HOME", str(folder))
        for _ in "as the kill left it", "upgraded":
            with closing(Records()) as records:
                assert as_released(records.decisions()) == released and records.coverage().kept == 13
            record([], config=FOREVER)
        assert sql("PRAGMA user_version", "PRAGMA integrity_check") == [[(2,)], [("ok",)]]


def test_a_full_disk_puts_the_upgrade_off_and_loses_nothing(home):
    with small_disk(home, 80) as disk:
        released = copy_released(disk.from_outside)
        for room in 0, 48_000:  # for nothing, and for the log's index and a part of the upgrade
            disk.fill(room)
            assert disk.run("python", "-c", UPGRADE).stdout == "disk_full\n"
            assert (
                as_released(json_lines(disk.run("edge-records", "decisions", "--lot", "Finca 17").stdout)) == released
            )
            disk.empty()
        assert disk.run("python", "-c", UPGRADE).stdout == "\n"
        assert as_released(json_lines(disk.run("edge-records", "decisions").stdout)) == released


def test_the_line_does_not_wait_for_the_upgrade(home, outcomes, monkeypatch):
    copy_released(home)
    may_finish, count = threading.Event(), schema.count_format_1
    monkeypatch.setattr(schema, "count_format_1", lambda *arguments: may_finish.wait(60) and count(*arguments))
    with closing(Recorder(FOREVER)) as recorder:
        for outcome in outcomes:
            recorder.add(outcome, None)
        with closing(Records()) as records:
            assert records.last_id() == 13 and not recorder.alarms
        may_finish.set()
    assert sql("SELECT count(*) FROM decisions") == [[(133,)]]
