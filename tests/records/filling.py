"""Records for tests and benchmarks: through the real recorder, or by the million."""

import itertools
import random
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from limeline.config.vision import RecordsConfig
from limeline.records.database import Writer, records_path
from limeline.records.extremes import pack
from limeline.records.recorder import Recorder
from limeline.records.schema import add_fruit_view
from limeline.records.writing import Record, insert
from limeline.score.scorer import extremes

_FIGURES = "score", "reconstruction_error", "log_density"


def changed(outcomes, **fields):
    return [replace(outcome, decision=outcome.decision.model_copy(update=fields)) for outcome in outcomes]


def record(outcomes, folder=None, config=None, **fields):
    with closing(Recorder(config or RecordsConfig())) as recorder:
        for outcome in changed(outcomes, **fields):
            recorder.add(outcome, folder)


def varied(outcomes, count, start_at, folder="", fruit_per_s=30, lot_fruit=20_000, seed=0):
    """Records like these outcomes, of which no two are alike, on ten lanes of a 1920×1080 belt with a scale."""
    rng = random.Random(seed)
    judged = [outcome for outcome in outcomes if outcome.decision.score is not None]
    noise = np.random.default_rng(seed).normal(1, 0.01, (50, *extremes(judged[0].figures).shape))
    figures = [[pack(extremes(outcome.figures) * each) for each in noise] for outcome in judged]
    fields = [outcome.decision.model_dump() for outcome in judged]
    for seq in range(count):
        like, seconds = rng.randrange(len(judged)), (seq + rng.random()) / fruit_per_s
        diameter_px, green = rng.gauss(110, 10), rng.random()
        decision = SimpleNamespace(**fields[like])
        vars(decision).update(
            {name: fields[like][name] * rng.uniform(0.99, 1.01) for name in _FIGURES},
            seq=seq,
            lot=f"lot {seq // lot_fruit}",
            captured_at=start_at + seconds,
            frame=int(seconds * 60),
            epoch=int(seconds / 3600),
            lane=rng.randrange(10),
            x_px=round(rng.uniform(1200, 1900), 1),
            y_px=round(rng.uniform(50, 1030), 1),
            diameter_px=round(diameter_px, 1),
            diameter_mm=round(diameter_px * 0.48, 1),
            green_share=round(green, 3),
            yellow_share=round((1 - green) * rng.random(), 3),
        )
        yield Record(decision, str(folder), rng.choice(figures[like]))


def fill(records, after_each=lambda writer: None, batch=2000):
    with closing(Writer(records_path())) as writer:
        writer.upgrade()
        add_fruit_view(writer.database)
        records = iter(records)
        while some := list(itertools.islice(records, batch)):
            with writer.transaction() as database:
                insert(database, some)
            after_each(writer)
