"""edge-train, edge-grade and edge-evaluate, as a user runs them."""

import json
import os
import signal
import subprocess
import sys
from importlib.metadata import entry_points

import numpy as np
import onnxruntime
import pytest

from limeline.latents import latents
from limeline.model.folder import load_model
from limeline.score.scorer import Scorer, measure
from limeline.stills.reading import read_still
from support import json_lines, refused, run, save_crops, started


@pytest.mark.parametrize("name", [e.name for e in entry_points(group="console_scripts") if "limeline" in e.value])
def test_help_has_examples_and_loads_nothing_heavy(name):
    done = run(name, "--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "Examples:" in done.stdout and "numpy" not in done.stderr


def test_an_image_scores_the_same_in_grading_and_in_the_exported_graph(each_model, good_limes, tmp_path):
    folder = save_crops(good_limes.crops[:5], tmp_path / "fruit")
    graded = json_lines(run("edge-grade", folder, "--model", each_model, "--jsonl", "-").stdout)
    model, session = load_model(each_model), onnxruntime.InferenceSession(next(each_model.glob("*.onnx")))
    crops = np.array([read_still(folder / f"{number}.png").crops[0] for number in range(5)])
    figures = measure(*session.run(["errors", "latent"], {"crops": crops}), model.taught.density)
    expected = Scorer(model.calibration.still, model.taught.measures).scores(figures)
    np.testing.assert_allclose([each["score"] for each in graded], expected, atol=1e-3)
    np.testing.assert_allclose([each["log_density"] for each in graded], figures[:, -1], rtol=1e-4)


def test_unreadable_and_empty_images_are_uninspected_and_the_rest_are_graded(lime_model, good_limes, tmp_path):
    folder = save_crops([good_limes.crops[0], np.zeros((50, 50, 4), np.uint8)], tmp_path / "fruit")
    save_crops(good_limes.crops[4:5], folder / "more")
    (folder / "2.jpg").write_text("no picture")
    options = "--model", lime_model, "--jsonl", "-", "--heatmaps", tmp_path / "heat", "--latents", tmp_path / "z.npz"
    graded = json_lines(run("edge-grade", folder, *options, status=2).stdout)
    assert [each["reason"] for each in graded] == [None, "no_fruit", "unreadable", None]
    assert len(list((tmp_path / "heat").iterdir())) == 2
    saved = np.load(tmp_path / "z.npz")
    np.testing.assert_array_equal(saved["latents"], latents(lime_model, saved["sources"]))
    assert np.isnan(saved["latents"][:, 0]).tolist() == [False, True, True, False]


def test_whole_photos_are_graded_and_evaluated_by_a_model_from_cut_outs(data, u2netp, tmp_path):
    run("edge-train", data / "lemons/train/good", "--out", tmp_path / "m")
    options = "--model", tmp_path / "m", "--report", tmp_path / "e.html", "--json", tmp_path / "e.json"
    done = run("edge-evaluate", "--good", data / "photos/good", "--bad", data / "photos/bad", *options)
    figures = json.loads((tmp_path / "e.json").read_text())
    assert figures["auroc"]["value"] > 0.95 and np.sum(figures["confusion"]) == 49
    assert "precision" in done.stdout and (tmp_path / "e.html").read_text().count("data:image/png") == 4


def test_teaching_with_too_few_images_or_no_network_names_the_remedy(good_limes, tmp_path):
    folder = save_crops(good_limes.crops[:10], tmp_path / "fruit")
    assert "49 are needed" in refused("edge-train", folder)
    assert "as 0.02 or as 2%" in refused("edge-train", folder, "--false-reject-rate", "5")
    offline = os.environ | {"HF_HOME": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
    assert "--weights" in refused("edge-train", folder, env=offline)


def test_photos_with_no_way_to_download_rembg_get_one_line(lime_model, good_limes, tmp_path, port):
    folder, nowhere = save_crops(good_limes.crops[:9, ..., :3], tmp_path / "photos"), f"http://127.0.0.1:{port}"
    cut_off = os.environ | {"U2NET_HOME": str(tmp_path), "https_proxy": nowhere, "HTTPS_PROXY": nowhere}
    backend, error = run("edge-grade", folder, "--model", lime_model, status=2, env=cut_off).stderr.splitlines()
    assert "Backend" in backend and "set U2NET_HOME" in error


def test_an_interrupted_teach_leaves_the_earlier_model(model_copy, good_limes, tmp_path):
    before, folder = load_model(model_copy).id, save_crops(good_limes.crops, tmp_path / "fruit")
    with started("edge-train", folder, "--out", model_copy) as process:
        assert "Reading images" in process.stderr.readline()
        process.send_signal(signal.SIGTERM)
        assert "Interrupted" in process.communicate(timeout=30)[1] and process.returncode == 1
    assert load_model(model_copy).id == before


def test_the_wheel_holds_all_that_runs_outside_the_checkout(tmp_path, request):
    install = "-m", "pip", "install", "--quiet", "--no-deps", "--target", tmp_path, request.config.rootpath
    subprocess.run([sys.executable, *install], check=True)
    root = request.config.rootpath
    for package in (
        *root.glob("edge/limeline*"),
        *root.glob("*/limeline_trainer"),
        *root.glob("*/limeline_calibration"),
    ):
        files = [path for path in package.rglob("*") if path.is_file() and path.suffix != ".pyc"]
        assert files and all((tmp_path / path.relative_to(package.parent)).exists() for path in files)
