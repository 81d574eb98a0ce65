"""How far back the records reach at 30 fruit a second, under the default limit.

    python benchmarks/records_week.py [--days 9] [--keep FOLDER]

It writes and prunes as the recorder does, with no two decisions alike, and needs 2 GB of disk.
It exits with 1 if the records reach back less than a week, or pass their limit.
"""

import prelude  # noqa: F401

import argparse
import os
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
from page_load import simulated_outcomes, teach_simulated

from limeline.config.vision import RecordsConfig
from limeline.records.database import pragma
from limeline.records.pruning import shrink
from limeline.records.queries import Records
from records.filling import fill, varied

FRUIT_PER_S, PICTURE_EVERY, DAY_S = 30, 1000, 86_400
EARLIER_FRUIT = 300_000_000  # an id takes a byte more on a line that has run for months


def with_pictures(records, outcomes):
    png = cv2.imencode(".png", np.vstack(outcomes[0].fruit.crops))[1].tobytes()
    return (each if each.decision.seq % PICTURE_EVERY else each._replace(png=png) for each in records)


def main(days, home):
    os.environ["LIMELINE_HOME"], folder, limit = str(home), home / "model", RecordsConfig().max_mb * 1e6
    teach_simulated(folder)
    outcomes, now, sizes = simulated_outcomes(folder), time.time(), []

    def prune(writer):
        if not sizes:
            writer.run(f"UPDATE sqlite_sequence SET seq = {EARLIER_FRUIT}")
        shrink(writer, limit)
        sizes.append(sum(path.stat().st_size for path in home.glob("records.sqlite*")))

    decisions = varied(outcomes, int(days * DAY_S * FRUIT_PER_S), now - days * DAY_S, folder, FRUIT_PER_S)
    fill(with_pictures(decisions, outcomes), prune)
    with closing(Records()) as records:
        kept, reach_days, database = (
            records.coverage().kept,
            (now - records.reach().decisions) / DAY_S,
            records._database,
        )
        used = (pragma(database, "page_count") - pragma(database, "freelist_count")) * pragma(database, "page_size")
        pictures, picture_bytes = database.execute("SELECT count(*), sum(length(png)) FROM pictures").fetchone()
    print(
        f"{kept:,} decisions over {reach_days:.2f} days, and {pictures} pictures, in at most {max(sizes) / 1e6:.0f} MB"
    )
    print(f"{(used - picture_bytes) / kept:.1f} bytes a decision, with the tallies")
    return reach_days >= min(7, days - 0.01) and max(sizes) <= limit


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--days", type=float, default=9)
    parser.add_argument("--keep", type=Path, help="an empty state folder to leave the records in")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not main(options.days, (options.keep or Path(scratch)).resolve()))
