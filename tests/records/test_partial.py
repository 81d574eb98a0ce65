"""What is missing from the records is known, and is said."""

import random
import time
from collections import Counter
from contextlib import closing
from datetime import datetime

import pytest

from limeline.config.vision import RecordsConfig
from limeline.errors import Fault
from limeline.records.database import Writer, records_path
from limeline.records.export import Export
from limeline.records.pruning import expire, shrink
from limeline.records.queries import Records
from limeline.records.schema import PERIOD_S, add_fruit_view
from records.filling import fill, record, varied
from support import json_lines, refused, run

START = 1_790_000_100 // PERIOD_S * PERIOD_S
PNG = bytes(20_000)


def with_pictures(records, every):
    return [each if each.decision.seq % every else each._replace(png=PNG) for each in records]


def prune(most_bytes):
    with closing(Writer(records_path())) as writer:
        add_fruit_view(writer.database)
        for _ in range(5):
            shrink(writer, most_bytes)


def test_no_decision_goes_while_there_are_pictures_to_give_up(outcomes):
    fill(with_pictures(varied(outcomes, 15_000, START), every=50))
    prune(3.5e6)
    with closing(Records()) as records:
        assert records.coverage().whole and 3 < len(records.pictured(999)) < 30
        prune(2e6)
        reach, newest = records.reach(), records.pictured(999)
        assert records.coverage().pruned and [row["seq"] for row in newest] == [14_950, 14_900]
        assert reach.totals < reach.decisions == next(records.decisions())["captured_at"] < reach.pictures


def test_on_a_crowded_disk_pictures_make_way_for_decisions(outcomes):
    fill(with_pictures(varied(outcomes, 300, START), every=1))
    size = records_path().stat().st_size
    fill(varied(outcomes, 10_000, START + 10), lambda writer: shrink(writer, 20e6, crowded=True), batch=500)
    with closing(Records()) as records:
        assert records.coverage().kept == 10_300 and records_path().stat().st_size < size + 100_000


@pytest.mark.parametrize("seed", range(4))
def test_the_accounts_match_the_rows_after_any_writing_marking_and_pruning(outcomes, seed):
    rng, decided, clock = random.Random(seed), Counter(), START

    def prune_somehow(writer):
        if rng.random() < 0.2:
            writer.run(f"UPDATE pictures SET label = 'bad' WHERE id % 7 = {rng.randrange(7)}")
        if rng.random() < 0.3:
            expire(writer, clock - rng.uniform(0, 8000))
        shrink(writer, rng.choice([1e6, 1e9]))

    for _ in range(12):
        clock += rng.uniform(-1000, 3000)  # the clock may be set back, and lots come round again
        batch = with_pictures(varied(outcomes, 900, clock, "", 0.5, rng.randint(100, 900), rng.randrange(99)), 300)
        decided.update((each.decision.lot, round(each.decision.captured_at, 3) // PERIOD_S) for each in batch)
        fill(batch, prune_somehow, batch=450)
    with closing(Records()) as records:
        rows = records.latest(10**6)[::-1]
    assert 0 < len(rows) < decided.total()
    for _ in range(15):
        lot, first = rng.choice([None, "lot 0", "lot 1", "lot 2"]), START // PERIOD_S + rng.randrange(-2, 15)
        periods = range(first, first + rng.randint(1, 15))
        export = Export(lot, periods.start * PERIOD_S, periods.stop * PERIOD_S)
        held = [row for row in rows if lot in (None, row["lot"]) and row["captured_at"] // PERIOD_S in periods]
        fruit = sum(count for (name, period), count in decided.items() if lot in (None, name) and period in periods)
        assert [row for batch in export.batches() for row in batch] == held
        assert (export.coverage.fruit, export.coverage.whole) == (fruit, len(held) == fruit)


def test_the_command_never_exports_a_partial_lot_as_whole(outcomes):
    now = time.time()
    fill(varied(outcomes, 12_000, now - 400, lot_fruit=10_000))
    record(outcomes[:1], config=RecordsConfig(max_mb=1), lot="lot 1")
    done = run("edge-records", "decisions", "--lot", "lot 0", status=1)
    rows = json_lines(done.stdout)
    assert f"partial, with {len(rows):,} of 10,000" in done.stderr and all(row["partial"] for row in rows)
    accepted = run("edge-records", "decisions", "--lot", "lot 0", "--partial")
    assert accepted.stdout == done.stdout and "partial" in accepted.stderr
    whole = run("edge-records", "decisions", "--lot", "lot 1")
    assert len(json_lines(whole.stdout)) == 2001 and not whole.stderr and "partial" not in whole.stdout

    listed = run("edge-records", "lots").stdout.splitlines()
    assert listed[2].endswith("whole") and listed[3].endswith(f"partial: {len(rows)} of 10000")
    oldest = f"{datetime.fromtimestamp(rows[0]['captured_at']):%Y-%m-%d %H:%M:%S}"
    assert f"Decisions: since {oldest}" in run("edge-records", "reach").stdout
    run("edge-records", "decisions", "--since", "2020-01-01", status=1)
    assert "quarter" in refused("edge-records", "decisions", "--since", "2027-01-04 06:07")
    assert "No such fruit" in run("edge-records", "decisions", "--lot", "lot 9").stderr


def test_an_export_that_pruning_overtakes_fails(outcomes):
    fill(varied(outcomes, 12_000, START))
    batches = Export("lot 0").batches()
    next(batches)
    prune(1e6)
    with pytest.raises(Fault, match="pruned while it ran"):
        list(batches)


def test_a_what_if_on_a_partial_lot_says_so(outcomes, inspector, caplog):
    fill(varied(outcomes, 12_000, START))
    prune(1e6)
    with closing(Records()) as records:
        assert len(records.replay(inspector.model, "lot 0").ids) == records.coverage("lot 0").kept
    assert "of 12,000 decisions" in caplog.text


def test_fruit_from_an_unset_clock_do_not_keep_later_ones_from_expiring(outcomes):
    fill(varied(outcomes, 6000, 60))
    record(outcomes[:5], captured_at=time.time() - 100 * 86400)
    with closing(Records()) as records:
        assert (records.coverage().kept, records.coverage().pruned) == (6000, 5)
