import json
from dataclasses import replace
from pathlib import Path

import pytest

from limeline.errors import Fault, InputError
from limeline.model.folder import load_model
from limeline.model.goal import Goal
from limeline.model.revise import Draft, GoalChange, save_model
from limeline.score.parity import open_engine


@pytest.fixture
def folder(model_copy):
    return model_copy


@pytest.mark.parametrize("pattern", ["*.onnx", "arrays*.npz", "manifest.json"])
@pytest.mark.parametrize("keep", [0, 0.5])
def test_a_damaged_file_is_named(folder, pattern, keep):
    (path,) = folder.glob(pattern)
    path.write_bytes(path.read_bytes()[: int(keep * path.stat().st_size)])
    with pytest.raises(InputError, match=f"damaged.*{path.name}"):
        load_model(folder)


def test_a_newer_format_asks_for_an_upgrade(folder):
    (folder / "manifest.json").write_text(json.dumps({"format_version": 99, "all": "else differs"}))
    with pytest.raises(InputError, match=r"newer.*Upgrade"):
        load_model(folder)


def test_a_manifest_cannot_name_a_file_outside_its_folder(folder):
    manifest = folder / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"graph-', '"../graph-'))
    with pytest.raises(InputError, match="damaged"):
        load_model(folder)


@pytest.mark.parametrize("writes", range(4))
def test_a_save_that_is_cut_off_leaves_the_earlier_model_whole(folder, paper_model, writes, monkeypatch):
    before, other, rename, done = load_model(folder), load_model(paper_model), Path.replace, []

    def cut_off(path, target):
        if len(done) == writes:
            raise KeyboardInterrupt
        done.append(rename(path, target))

    monkeypatch.setattr(Path, "replace", cut_off)
    with pytest.raises(KeyboardInterrupt):
        save_model(folder, other.taught, Draft(other.calibration, GoalChange(Goal(), Goal(), False), {"fruit": [0]}))
    assert load_model(folder).id == before.id


def test_an_engine_that_does_not_reproduce_the_reference_is_refused(lime_model):
    model = load_model(lime_model)
    reference = replace(model.taught.reference, crops=model.taught.reference.crops[::-1].copy())
    with pytest.raises(Fault, match="reference scores"):
        open_engine(replace(model, taught=replace(model.taught, reference=reference)), "onnxruntime")
