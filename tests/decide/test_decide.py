from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from limeline.config.sim import SimConfig
from limeline.config.vision import LineConfig
from limeline.decide.verdict import judge
from limeline.errors import Fault
from limeline.model.manifest import Limit
from limeline.pipeline import Pipeline
from limeline.score.inspector import Inspector
from limeline.score.scorer import Density, Scorer
from limeline.sim.camera import Simulator
from support import SMALL_BELT, sort_simulated

SCORER = Scorer(
    [
        Limit(reason="spot", measure="reconstruction_error", median=1, threshold=3),
        Limit(reason="surface", measure="log_density", median=-10, threshold=-20),
    ],
    ["reconstruction_error", "log_density"],
)


def test_the_density_is_the_exact_sum_even_far_from_every_point():
    rng = np.random.default_rng(0)
    points, latent = rng.normal(5, 1, (200, 160)), rng.normal(5, 1, (6, 160)) * [[1], [1], [1], [2], [9], [50]]
    exact = logsumexp([multivariate_normal(point, 1.5**2).logpdf(latent) for point in points], axis=0, b=1 / 200)
    np.testing.assert_allclose(Density(points, 1.5).log_density(latent.astype(np.float32)), exact, rtol=1e-4)


def test_the_worst_test_of_the_worst_view_decides_and_is_not_clipped():
    judgement = judge(np.array([[1.0, -10], [4, -12], [2, -110]]), SCORER)
    assert vars(judgement) == {
        "verdict": "reject",
        "reason": "spot",
        "score": 10,
        "reconstruction_error": 2,
        "log_density": -110,
    }
    assert judge(np.array([[2.0, -110]]), SCORER).reason == "surface"
    assert judge(np.array([[3.0, -20]]), SCORER).verdict == "accept"


@settings(derandomize=True)
@given(arrays(float, st.tuples(st.integers(0, 4), st.just(2)), elements=st.floats(width=32)))
def test_only_finite_figures_within_the_thresholds_accept(figures):
    judgement = judge(figures, SCORER)
    within = len(figures) and np.isfinite(figures).all() and (figures * [1, -1] <= [3, 20]).all()
    assert (judgement.verdict == "accept") == bool(within)
    assert judgement.score is None or np.isfinite(judgement.score)


def test_simulated_limes_are_sorted(small_belt, inspector):
    _, counts = sort_simulated(small_belt, inspector, fruit=180, defect_share=0.4, seed=5)
    assert counts["once"] == 180
    assert counts["defective ejected"] >= 0.9 * counts["defective"] and counts["good ejected"] <= 0.08 * counts["good"]


def sort_ahead(pipeline, before_step=lambda frame: None):
    for frame in Simulator(SimConfig(**SMALL_BELT, fruit=45)).recording().frames():
        before_step(frame)
        yield from ((frame, outcome) for outcome in pipeline.step(frame))
        pipeline.work_ahead()


def test_views_that_were_scored_ahead_have_the_figures_of_their_own_crops(small_belt, inspector):
    outcomes = [outcome for _, outcome in sort_ahead(Pipeline(small_belt, inspector, LineConfig()))]
    assert len(outcomes) == 45
    for outcome in outcomes:
        np.testing.assert_allclose(outcome.figures, inspector.measure(outcome.fruit.crops), rtol=1e-3, atol=1e-4)


def test_a_decision_waits_for_the_last_views_alone_in_one_batch(small_belt, inspector, monkeypatch):
    batches, measure = [], inspector.measure
    monkeypatch.setattr(inspector, "measure", lambda crops: batches.append(len(crops)) or measure(crops))
    passed = Counter(frame.index for frame, _ in sort_ahead(Pipeline(small_belt, inspector, LineConfig())))
    assert batches[-10:] == list(passed.values())[-10:]


def test_views_that_another_model_scored_ahead_are_scored_again(small_belt, inspector):
    old = Inspector.open(inspector.model)
    run = old.cpu.run
    old.cpu.run = lambda *arguments, **options: [each * np.nan for each in run(*arguments, **options)]
    pipeline = Pipeline(small_belt, old, LineConfig())
    outcomes = list(sort_ahead(pipeline, lambda frame: frame.index == 60 and setattr(pipeline, "inspector", inspector)))
    finite = {(frame.index >= 60, bool(np.isfinite(outcome.figures).all())) for frame, outcome in outcomes}
    assert finite == {(False, False), (True, True)}


@pytest.mark.parametrize("eject", [True, False])
def test_nothing_is_accepted_after_the_engine_fails(small_belt, inspector, eject):
    def broken(*arguments, **options):
        raise Fault("It broke.")

    pipeline = Pipeline(small_belt, failing := Inspector.open(inspector.model), LineConfig(eject_uninspected=eject))
    outcomes = sort_ahead(pipeline, lambda frame: frame.index == 60 and setattr(failing.cpu, "run", broken))
    late = [outcome.decision for frame, outcome in outcomes if frame.index >= 60]
    assert len(late) > 10 and pipeline.fault == "engine_failed"
    assert {(d.verdict, d.reason, d.eject) for d in late} == {("uninspected", "engine_failed", eject)}
