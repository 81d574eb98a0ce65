import multiprocessing
import shutil
import time

import numpy as np
import pytest

from limeline.errors import InputError
from limeline.model.folder import load_model, read_manifest
from limeline.model.goal import Goal
from limeline.model.revise import roll_back
from limeline_calibration.calibrate import apply, propose
from limeline_calibration.defects import stored_defects
from limeline_calibration.report.calibration import calibration_report
from limeline_calibration.sample import Sample
from limeline_trainer.teach import TeachOptions, teach


def test_the_fruit_that_taught_a_model_do_not_make_its_thresholds_too_tight(model_copy, good_limes):
    proposal = propose(model_copy, Goal(0.02), good_limes)
    for new, old in zip(proposal.new.calibration.belt, proposal.old.calibration.belt, strict=True):
        assert abs(new.threshold - old.threshold) <= 0.25 * abs(old.threshold - old.median)


def test_rolling_back_goes_one_step_further_each_time(model_copy):
    ids = [load_model(model_copy).id] + [apply(propose(model_copy, Goal(rate))).id for rate in (0.05, 0.1)]
    assert len(set(ids)) == 3
    assert [roll_back(model_copy).id, roll_back(model_copy).id, load_model(model_copy).id] == [ids[1], ids[0], ids[0]]
    with pytest.raises(InputError, match="nothing earlier"):
        roll_back(model_copy)
    assert len(read_manifest(model_copy).history) == 5


def test_a_new_teach_can_be_rolled_back_and_outdates_a_calibration_under_way(model_copy, good_limes):
    proposal = propose(model_copy, Goal(0.1))
    teach(good_limes.only(np.arange(60)), model_copy, TeachOptions(seed=1))
    with pytest.raises(InputError, match="taught anew"):
        apply(proposal)
    assert roll_back(model_copy).id == proposal.old.id


def test_a_change_that_passes_known_defects_needs_confirming(model_copy, good_limes):
    crops = good_limes.crops[:40].copy()
    crops[:, 44:50, 44:50, :3] = 20
    bad = Sample(crops, np.arange(40), [f"<b>{n}" for n in range(40)], "photos", "rembg")
    proposal = propose(model_copy, Goal(), bad=bad)
    strict = apply(proposal)
    assert len(stored_defects(model_copy)) == 40
    loose = propose(model_copy, typed={"spot": 1e9, "blemish": -1e9, "colour": 1e9})
    with pytest.raises(InputError, match="would pass 40 known defects"):
        apply(loose)
    assert load_model(model_copy).id == strict.id
    shown = []
    assert apply(loose, shown.append).id == loose.new.id and shown[0].names == bad.names

    calibration_report(proposal, illustrated=True).write(model_copy / "report.html")
    html = (model_copy / "report.html").read_text()
    assert "&lt;b&gt;" in html and "<b>" not in html
    assert html.count("data:image/png") == 4 and 'src="h' not in html


def test_calibrations_at_once_and_kills_leave_the_model_whole(lime_model, tmp_path):
    folder, spawn = shutil.copytree(lime_model, tmp_path / "model"), multiprocessing.get_context("spawn")
    workers = [spawn.Process(target=exec, args=(_LOOP.format(folder=str(folder), times=t), {})) for t in (6, 6, 10**6)]
    for worker in workers[:2]:
        worker.start()
    for worker in workers[:2]:
        worker.join()
    assert len(read_manifest(folder).history) == 13
    workers[2].start()
    while len(read_manifest(folder).history) < 16:
        time.sleep(0.013)
        load_model(folder)
    workers[2].kill()
    assert apply(propose(folder, Goal(0.07))).id == load_model(folder).id


_LOOP = """
from pathlib import Path
from limeline_calibration.calibrate import apply, propose
from limeline.model.goal import Goal
for count in range({times}):
    apply(propose(Path({folder!r}), Goal(0.03 + count % 20 / 100)))
"""
