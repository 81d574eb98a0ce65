import sqlite3
import time
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from limeline.config.vision import RecordsConfig
from limeline.errors import InputError
from limeline.records import recorder as recording
from limeline.records.database import records_path
from limeline.records.queries import Records
from limeline.records.recorder import Recorder
from limeline_calibration.calibrate import propose
from limeline_calibration.thresholds import Goal
from limeline_calibration.whatif import what_if
from records.filling import record
from support import wait_for


def test_every_decision_is_kept_with_the_crops_of_rejects_and_some_accepts(outcomes):
    lot = "Finca 'Ñ'; DROP TABLE decisions"
    record(outcomes, lot=lot)
    with closing(Records()) as records:
        rows, pictured = list(records.decisions(lot)), {row["seq"]: row for row in records.pictured(1000)}
        assert [row["seq"] for row in rows] == [outcome.decision.seq for outcome in outcomes]
        assert [row["score"] for row in rows] == pytest.approx([each.decision.score for each in outcomes], rel=1e-5)
        rejects = [outcome for outcome in outcomes if outcome.decision.eject]
        assert {outcome.decision.seq for outcome in rejects} | {0, 50, 100} <= set(pictured) and len(pictured) < 80
        np.testing.assert_array_equal(records.crops(pictured[rejects[0].decision.seq]["id"]), rejects[0].fruit.crops)
        assert [(row["lot"], row["fruit"], row["rejects"]) for row in records.lots()] == [(lot, 120, len(rejects))]


def test_a_what_if_gives_the_verdicts_that_the_new_thresholds_would(outcomes, lime_model, inspector):
    record(outcomes, lot="a")
    record(outcomes[:10], lot="b")
    proposed = propose(lime_model, Goal(0.3)).new
    with closing(Records()) as records:
        same, changes = (what_if(records.replay(model, "a"), model) for model in (inspector.model, proposed))
    assert same.fruit == 120 and not len(same.newly_accepted) + len(same.newly_rejected)
    scorer = type(inspector.belt)(proposed.calibration.belt, proposed.taught.measures)
    newly = [o.decision.seq + 1 for o in outcomes if scorer.scores(o.figures).max() > 1 and not o.decision.eject]
    assert changes.newly_rejected.tolist() == newly and len(newly) > 5


def test_old_records_go_but_marked_fruit_stay(outcomes, tmp_path):
    record(outcomes, tmp_path, RecordsConfig(keep_days=1000), captured_at=time.time() - 100 * 86400)
    with closing(Records()) as records:
        records.mark([1], "bad")
        record(outcomes[:5])
        assert [row["id"] for row in records.decisions()] == [1, 121, 122, 123, 124, 125]
        assert records.marked(tmp_path, "bad") == [1] and len(records.crops(1)) == 4
        with pytest.raises(InputError, match="No picture"):
            records.mark([2], "good")


def test_the_file_stays_within_its_limit_and_pictures_go_before_decisions(outcomes):
    for _ in range(6):
        record(outcomes, config=RecordsConfig(max_mb=1))
    with closing(Records()) as records:
        assert len(list(records.decisions())) == 720 and records.pictured(1)
    assert records_path().stat().st_size <= 1e6


def test_sqlites_log_counts_towards_the_limit_while_the_line_runs(outcomes, monkeypatch):
    monkeypatch.setattr(recording, "_TURN_S", 0.005)
    sizes = []
    with closing(Recorder(RecordsConfig(max_mb=5, accept_every=1))) as recorder, closing(Records()) as records:
        for number, outcome in enumerate(outcomes * 2, 1):
            recorder.add(outcome, None)
            wait_for(lambda number=number: records.last_id() == number)
            sizes.append(sum(path.stat().st_size for path in records_path().parent.glob("records.sqlite*")))
    assert 3e6 < max(sizes) <= 5e6


def test_crops_beyond_the_rate_are_counted(outcomes):
    with closing(Recorder(RecordsConfig(accept_every=1, pictures_per_s=1e-3))) as recorder:
        for outcome in outcomes * 3:
            recorder.add(outcome, None)
    with closing(Records()) as records:
        assert (records.last_id(), len(records.pictured(1000)), recorder.pictures_dropped) == (360, 300, 60)


def test_pictures_stop_before_the_disk_is_full(outcomes, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda path: SimpleNamespace(free=1e6))
    record(outcomes)
    with closing(Records()) as records:
        assert records.last_id() == 120 and not records.pictured(1)


def test_newer_records_are_left_untouched(outcomes):
    record(outcomes[:3])
    with closing(sqlite3.connect(records_path())) as database:
        database.execute("PRAGMA user_version = 3")
        record(outcomes)
        assert database.execute("SELECT count(*) FROM decisions").fetchone() == (3,)
    with pytest.raises(InputError, match="newer limeline"):
        Records()


def test_a_clock_that_is_unset_or_jumps_ahead_deletes_nothing(outcomes, monkeypatch):
    record(outcomes[:5], captured_at=60.0)
    with closing(Recorder(RecordsConfig())) as recorder:
        monkeypatch.setattr("time.time", lambda: 4e9)
        for outcome in outcomes[:5]:
            recorder.add(outcome, None)
    with closing(Records()) as records:
        assert len(list(records.decisions())) == sum(row["fruit"] for row in records.tallies()) == 10
