"""The decisions are small, and plain SQL still reads them."""

import sqlite3
import time
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from limeline.config.vision import RecordsConfig
from limeline.records import columns, schema
from limeline.records.database import records_path
from limeline.records.extremes import pack, unpack
from limeline.records.queries import Records
from limeline.records.writing import Record, insert
from records.filling import fill, record, varied

WEEK_OF_FRUIT = 30 * 7 * 86400
FLOATS = st.floats(allow_nan=False, allow_infinity=False)
TEXT = st.none() | st.sampled_from(["1", "0", "accept"]) | st.text(st.characters(codec="utf-8", min_codepoint=1))
COUNTS = st.integers(0, 2**40)
FIELDS = st.fixed_dictionaries(
    {"seq": COUNTS, "frame": COUNTS, "epoch": COUNTS, "captured_at": st.floats(0, 5e9), "reason": TEXT, "lot": TEXT}
    | {"score": st.none() | FLOATS | st.floats(0.99999, 1.00001), "log_density": FLOATS, "x_px": FLOATS}
)
FIGURES = st.integers(1, 12).flatmap(
    lambda count: arrays(np.float32, (2, count), elements=st.floats(-(2.0**100), 2.0**100, width=32))
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(FIELDS, FIGURES), min_size=1, max_size=5))
def test_any_decision_comes_back_through_the_view(outcomes, cases):
    decisions = [outcomes[0].decision.model_copy(update=fields) for fields, _ in cases]
    with closing(sqlite3.connect(":memory:")) as database:
        schema.upgrade(database)
        for decision, (_, figures) in zip(decisions, cases, strict=True):
            insert(database, [Record(decision, "", pack(figures))])
        database.row_factory = sqlite3.Row
        rows = database.execute("SELECT * FROM decisions d JOIN contexts c ON c.id = context ORDER BY d.id").fetchall()
    for row, decision, (_, figures) in zip(rows, decisions, cases, strict=True):
        for name in "lot", *columns.FIELDS:
            value, slack = getattr(decision, name), {"abs": 6e-4} if name == "captured_at" else {"rel": 1.1e-5}
            assert row[name] == (pytest.approx(value, **slack) if isinstance(value, float) else value), name
            assert isinstance(row[name], float) == isinstance(value, float)
        assert decision.score is None or (row["score"] > 1) == (decision.score > 1)
        read = np.frombuffer(row["extremes"], "<f4").reshape(figures.shape)
        np.testing.assert_array_equal(read, unpack(pack(figures), figures.shape[1])[0])
        np.testing.assert_allclose(read[0], figures[0], 2**-8, 1e-38)
        np.testing.assert_allclose([read[0, -1], *read[1]], [figures[0, -1], *figures[1]], 2**-16, 1e-38)


def test_figures_that_are_not_finite_stay_so():
    figures = np.array([[np.nan, -np.inf], [np.inf, np.nan]], np.float32)
    np.testing.assert_array_equal(unpack(pack(figures), 2)[0], figures)


def test_a_week_at_30_fruit_a_second_fits_the_default_limit(outcomes):
    def age(writer):
        writer.run("UPDATE sqlite_sequence SET seq = max(seq, 300000000)")  # ids are longest on an old line

    fill(varied(outcomes, 1, time.time()), age)
    empty = records_path().stat().st_size
    fill(varied(outcomes, 20_000, time.time(), folder="another"))
    bytes_each = (records_path().stat().st_size - empty) / 20_000
    bytes_each += 5  # for the figure that a model with known defects adds
    assert bytes_each * WEEK_OF_FRUIT < 0.95 * RecordsConfig().max_mb * 1e6  # the rest is for pictures and the log


def test_a_lot_is_found_without_reading_the_other_decisions(outcomes):
    fill(varied(outcomes, 10_000, time.time(), lot_fruit=100))
    steps = []
    with closing(sqlite3.connect(records_path())) as database, closing(Records()) as records:
        for connection in database, records._database:
            connection.set_progress_handler(lambda: steps.append(1), 1000)
        plain = "SELECT sum(eject) FROM decisions JOIN contexts c ON c.id = context WHERE lot = 'lot 50'"
        assert database.execute(plain).fetchone()[0] == sum(row["eject"] for row in records.decisions("lot 50"))
        assert database.execute("SELECT max(id) FROM decisions").fetchone() == (records.last_id(),)
        assert records.latest(5) and records.tallies("lot 50") and records.reach() and len(records.lots()) == 100
    assert len(steps) < 40  # a pass over all of them takes 100 or more


def test_a_new_column_takes_one_line_and_is_null_for_earlier_fruit(outcomes, monkeypatch):
    record(outcomes[:1])
    added = *columns.COLUMNS, columns.Word("direction"), columns.Decimal("length_px", 1)
    monkeypatch.setattr(columns, "COLUMNS", added)
    monkeypatch.setattr(columns, "FIELDS", tuple(column.name for column in added))
    with closing(Records()) as records:
        assert records.latest(1)[0]["length_px"] is None
    record(outcomes[1:2], direction="left", length_px=80.5)
    with closing(sqlite3.connect(records_path())) as database:
        assert database.execute("SELECT direction, length_px FROM decisions").fetchall() == [
            (None, None),
            ("left", 80.5),
        ]
