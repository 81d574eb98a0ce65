import subprocess
import sys

import cv2
import numpy as np
import pytest

from limeline.config.sim import SimConfig
from limeline.crop.watcher import Watcher
from limeline.engine.cpu import OnnxRuntimeEngine
from limeline.errors import InputError
from limeline.model.folder import load_model
from limeline.score.inspector import Inspector
from limeline.sim.camera import Simulator
from limeline.stills.heatmap import Heatmaps
from limeline_app.workflows.gathering import Gatherer
from limeline_calibration.evaluate import rank
from limeline_calibration.sample import Sample, from_belt
from limeline_trainer.default.features import _moments
from limeline_trainer.encoder import FeatureEncoder, encoder_weights
from limeline_trainer.fit import FOLDS, MAX_POINTS, folds
from limeline_trainer.graph import Graph
from limeline_trainer.teach import teach
from support import SMALL_BELT


def scores_by_test(inspector, crops):
    return dict(zip(inspector.belt.reasons, inspector.belt.tests(inspector.measure(crops)).T, strict=True))


def changed(crops, change):
    images = [cv2.copyTo(change(np.ascontiguousarray(crop[..., :3])), crop[..., 3]) for crop in crops]
    return np.concatenate([images, crops[..., 3:]], axis=3)


@pytest.fixture(scope="module")
def unseen(small_belt):
    return from_belt(
        Simulator(SimConfig(**SMALL_BELT, fruit=30, defect_share=0, seed=7)).recording(), Watcher(small_belt)
    ).crops


def test_the_encoder_is_the_network_that_its_weights_describe():
    """Against torch's own layers, wired as timm's EfficientNet is."""
    import torch
    from torch.nn import functional as f

    weights = {name: torch.tensor(value) for name, value in encoder_weights().items()}

    def layer(x, conv, norm, stride=1):
        kernel, statistics = weights[f"{conv}.weight"], ("running_mean", "running_var", "weight", "bias")
        x = f.conv2d(x, kernel, None, stride, kernel.shape[-1] // 2, groups=x.shape[1] // kernel.shape[1])
        return f.batch_norm(x, *(weights[f"{norm}.{name}"] for name in statistics))

    def expand(x, block, stride):
        return f.relu6(
            layer(f.relu6(layer(x, f"{block}.conv_pw", f"{block}.bn1")), f"{block}.conv_dw", f"{block}.bn2", stride)
        )

    crops = np.random.default_rng(0).integers(0, 256, (2, 96, 96, 4), np.uint8)
    x = torch.tensor(crops[..., [2, 1, 0]]).permute(0, 3, 1, 2) / 255
    x = f.relu6(layer(f.relu6(layer(x, "conv_stem", "bn1", 2)), "blocks.0.0.conv_dw", "blocks.0.0.bn1"))
    x = layer(
        expand(layer(x, "blocks.0.0.conv_pw", "blocks.0.0.bn2"), "blocks.1.0", 2),
        "blocks.1.0.conv_pwl",
        "blocks.1.0.bn3",
    )
    x = expand(x + layer(expand(x, "blocks.1.1", 1), "blocks.1.1.conv_pwl", "blocks.1.1.bn3"), "blocks.2.0", 2)

    graph = Graph()
    deepest = FeatureEncoder(graph, encoder_weights()).maps(graph.planes()[0])[-1]
    np.testing.assert_allclose(OnnxRuntimeEngine(graph.export(x=deepest)).run(crops, ["x"])[0], x.numpy(), atol=2e-3)


def test_teaching_imports_no_torch():
    code = "import sys, limeline_trainer.teach, limeline_app.workflows.sorting; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("count", [30, 124, 600, 1000])
def test_folds_keep_a_fruit_and_its_neighbours_together(count):
    fold = folds(np.repeat(np.arange(count), 3)).reshape(count, 3)
    assert (fold == fold[:, :1]).all() and set(fold[:, 0]) == set(range(FOLDS))
    assert np.count_nonzero(np.diff(fold[:, 0])) < 20


def test_a_small_dark_spot_is_rejected_and_shown(inspector, unseen):
    spotted = changed(unseen, lambda image: cv2.circle(image, (60, 40), 2, (20, 30, 45), -1))
    assert np.mean(scores_by_test(inspector, spotted)["spot"] > 1) >= 0.95
    heat = Heatmaps(inspector.model).heat(spotted[0])
    assert np.hypot(*(np.argwhere(heat == heat.max()).mean(axis=0) / 2 - (40, 60))) < 5


@pytest.mark.parametrize(("degrees", "share"), [(20, 0.75), (28, 0.97)])
def test_slight_yellowing_is_rejected(inspector, unseen, degrees, share):
    """At 20° the greenest limes are as yellow as some good ones, and the share caught depends on the lot taught."""

    def yellower(image):
        turned = cv2.subtract(cv2.cvtColor(image, cv2.COLOR_BGR2HSV), (degrees // 2, 0, 0, 0))
        return cv2.cvtColor(turned, cv2.COLOR_HSV2BGR)

    assert np.mean(inspector.belt.scores(inspector.measure(changed(unseen, yellower))) > 1) >= share


def test_a_fruit_that_is_dark_all_over_is_rejected(inspector, unseen):
    assert (scores_by_test(inspector, changed(unseen, lambda image: image // 3))["brightness"] > 1).all()


@pytest.mark.parametrize(
    "change",
    [
        lambda image: cv2.convertScaleAbs(image, alpha=1.1),
        lambda image: cv2.convertScaleAbs(image, alpha=0.9),
        lambda image: cv2.GaussianBlur(image, (0, 0), 0.5),
    ],
)
def test_light_and_slight_blur_are_no_defect(inspector, unseen, change):
    assert np.mean(inspector.belt.scores(inspector.measure(changed(unseen, change))) > 1) <= 0.05


def test_bad_fruit_among_the_good_are_left_out_and_named(good_limes, tmp_path, caplog):
    crops = good_limes.crops.copy()
    for number in (20, 70, 71, 120):
        rotten = good_limes.fruit == number
        crops[rotten] = changed(crops[rotten], lambda image: cv2.circle(image, (50, 50), 22, (25, 55, 85), -1))
    model = teach(Sample(crops, good_limes.fruit, good_limes.names, "belt", "belt"), tmp_path)
    inspector = Inspector.open(model)
    assert good_limes.names[70] in caplog.text
    assert (inspector.belt.scores(inspector.measure(crops[good_limes.fruit == 70])) > 1).all()


def test_too_few_fruit_say_how_many_are_needed(good_limes, tmp_path):
    with pytest.raises(InputError, match="40, and 49 are needed"):
        teach(good_limes.only(np.arange(40)), tmp_path)


def test_a_large_sample_makes_no_larger_model_and_all_of_it_sets_the_thresholds(good_limes, tmp_path, monkeypatch):
    monkeypatch.setattr("limeline_trainer.default.fitting._MOST_FRUIT", 60)
    model = teach(good_limes, tmp_path)
    scores = good_limes.measure(Inspector.open(model)).scores(model.calibration.belt)
    assert len(model.taught.density.points) <= min(60, MAX_POINTS)
    assert model.calibration.origin.fruit == 150 and np.mean(scores > 1) < 0.06


@pytest.mark.parametrize(("product", "auroc"), [("lemons", 0.992), ("beans", 0.85)])
def test_real_fruit_are_told_apart(data, product, auroc, tmp_path):
    good, bad = (Gatherer()(data / product / "test" / label) for label in ("good", "bad"))
    teach(Gatherer()(data / product / "train/good"), tmp_path)
    inspector = Inspector.open(load_model(tmp_path))
    scores = [sample.measure(inspector).scores(inspector.model.calibration.still) for sample in (good, bad)]
    assert rank(*scores).auroc.value > auroc and np.mean(scores[0] > 1) <= 0.05


def test_known_defects_halve_the_misses_and_unseen_kinds_are_still_caught(data, tmp_path):
    train, good, bad = (Gatherer()(data / "lemons" / part) for part in ("train/good", "test/good", "test/bad"))
    model = teach(train, tmp_path, bad=Gatherer()(data / "lemons/extra/bad").only(np.arange(20) * 4))
    inspector = Inspector.open(model)
    scores = [sample.measure(inspector).scores(model.calibration.still) for sample in (good, bad)]
    assert rank(*scores).missed[0.02].value < 0.02
    spotted = changed(good.crops, lambda image: cv2.circle(image, (55, 45), 3, (20, 30, 45), -1))
    assert np.mean(inspector.still.scores(inspector.measure(spotted)) > 1) > 0.9


def test_a_channel_that_barely_wakes_does_not_move_the_latent_far():
    """Rounding to FP16 wakes such channels. Through a bare root, that multiplied one score by six."""
    graph = Graph()
    image, mask = graph.planes()
    spread = graph.export(spread=_moments(graph, graph.op("Mul", image, 0.01), mask)[1])
    crops = np.zeros((2, 96, 96, 4), np.uint8)
    crops[..., 3], crops[1, :10] = 255, 255
    dead, woken = OnnxRuntimeEngine(spread).run(crops, ["spread"])[0]
    assert np.abs(woken - dead).max() < 1e-3
