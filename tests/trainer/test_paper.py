import numpy as np
import torch
from safetensors.numpy import save_file

from limeline.engine.cpu import OnnxRuntimeEngine
from limeline.model.folder import load_model
from limeline.process.progress import no_progress
from limeline.score.inspector import Inspector
from limeline_trainer.baselines import baselines
from limeline_trainer.paper import training as paper_training
from limeline_trainer.paper.network import paper_graph
from limeline_trainer.paper.training import as_tensor, autoencoder, layers_of


def test_the_network_has_the_papers_size_and_its_graph_gives_what_torch_gives(good_limes):
    network, images = autoencoder(), as_tensor(good_limes.crops[:5])
    assert sum(parameter.numel() for parameter in network.parameters()) == 3738
    errors, latent = OnnxRuntimeEngine(paper_graph(layers_of(network))).infer(good_limes.crops[:5])
    with torch.no_grad():
        np.testing.assert_allclose(errors[:, 0], ((network(images) - images) ** 2).mean(dim=(1, 2, 3)), rtol=1e-4)
        np.testing.assert_allclose(latent, network[:9](images).flatten(1), atol=1e-4)
    assert latent.shape == (5, 27)


def test_the_min_max_rule_is_two_sided_and_training_lowers_the_loss(paper_model, good_limes):
    model = load_model(paper_model)
    sides = {(limit.measure, limit.threshold > limit.median) for limit in model.calibration.belt}
    assert model.calibration.rule == "min_max" and len(sides) == 4
    assert model.taught.losses[1, 0] < model.taught.losses[0, 0]
    assert good_limes.measure(Inspector.open(model)).scores(model.calibration.belt).max() < 1.001


def test_training_stops_early_when_it_gains_nothing(good_limes, monkeypatch):
    monkeypatch.setattr(paper_training, "_LEAST_GAIN", 0.99)
    monkeypatch.setattr(paper_training, "_PATIENCE", 2)
    assert len(paper_training.train(good_limes.only(np.arange(10)), 500, 0, no_progress).losses) == 3


def test_each_baseline_scores_a_white_patch_worse(good_limes, tmp_path):
    """VGG16 weighs half a gigabyte, so this is a narrow network in its layout."""
    rng, weights = np.random.default_rng(0), {}
    for index in (0, 2, 5, 7, 10, 12, 14, 17, 19, 21, 24, 26, 28):
        weights[f"features.{index}.weight"] = rng.normal(0, 0.17, (8, 8 if index else 3, 3, 3)).astype("f4")
        weights[f"features.{index}.bias"] = np.zeros(8, "f4")
    save_file(weights | {"head.fc.weight": np.zeros((2, 2), "f4")}, tmp_path / "model.safetensors")
    good = good_limes.crops[-8:]
    bad = good.copy()
    bad[:, 25:70, 25:70] = 255
    found = {
        name: score(bad).min() > score(good).max()
        for name, score in baselines(good_limes.crops[:48], tmp_path, no_progress)
    }
    assert found == {"kNN": True, "PCA": True, "VGG16 autoencoder": True}
