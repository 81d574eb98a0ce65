from limeline.config.sim import SimConfig
from limeline.score.inspector import Inspector
from limeline.sim.camera import Simulator
from limeline_app.workflows.gathering import Gatherer
from limeline_trainer.teach import teach
from whole_line import ROUGH_LINE, run_line


def test_on_a_rough_line_the_rejects_are_hit_and_the_accepts_are_not(tmp_path):
    lesson = SimConfig(**ROUGH_LINE | {"debris_share": 0, "unsteady": False}, fruit=150, defect_share=0, seed=1)
    counts = run_line(
        Inspector.open(teach(Gatherer().from_recording(Simulator(lesson).recording), tmp_path)), fruit=700
    )
    assert counts["once"] >= 699 and not counts["phantom"] and counts["rejects"] > 100
    assert counts["good ejected"] <= 0.06 * counts["good"]
    for name in ("vision", "encoder"):
        assert counts[f"rejects hit by {name}"] >= counts["rejects"] - 1 and counts[f"accepts hit by {name}"] <= 1
