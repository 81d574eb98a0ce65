"""The whole line through random mishaps, from frames to the valves and a PLC, on a simulated clock.

python benchmarks/faults.py [MISHAPS] [FIRST_SEED]     10,000 by default, in runs of ten
"""

import prelude  # noqa: F401

import functools
import logging
import multiprocessing
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

from limeline.actuator.controller import LOST
from line_truth import SMALL_LINE, breaches, random_mishaps, run_mishaps, teach_line

EACH_RUN = 10


def run(model, seed):
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as home:
        os.environ["LIMELINE_HOME"] = home
        line = run_mishaps(model, random_mishaps(seed, EACH_RUN), seed)
    if found := breaches(line):
        print(f"Seed {seed}: {found}", flush=True)
    counts = Counter(kind for kind, _ in found) + Counter(f"runs with {kind}" for kind in dict(found))
    for name, ejectors in line.ejectors.items():
        counts.update({f"fired by {name}": len(ejectors.named("fire")), f"lost by {name}": len(ejectors.named(*LOST))})
    return counts + Counter(runs=1, mishaps=EACH_RUN, decisions=len(line.decisions))


def main(mishaps=10_000, first_seed=10_000):
    with tempfile.TemporaryDirectory() as folder, multiprocessing.get_context("spawn").Pool() as pool:
        os.environ["LIMELINE_HOME"] = folder
        model = teach_line(Path(folder, "model"), SMALL_LINE)
        seeds = range(first_seed, first_seed + mishaps // EACH_RUN)
        print(dict(sum(pool.imap_unordered(functools.partial(run, model), seeds), Counter())))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
