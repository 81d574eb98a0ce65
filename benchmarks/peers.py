"""limeline beside anomalib, the paper's network in plain torch, and the obvious pipeline, in one run on one core.

python -m venv peers && peers/bin/pip install . anomalib openvino
peers/bin/python benchmarks/peers.py [lemons|beans] [PEER...]
"""

from prelude import DATA

import itertools
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import openvino
import rembg
import torch
from anomalib.models.image.anomaly_dino.torch_model import AnomalyDINOModel
from anomalib.models.image.dfkde.torch_model import DfkdeModel
from anomalib.models.image.dfm.torch_model import DFMModel
from anomalib.models.image.patchcore.torch_model import PatchcoreModel
from sklearn.neighbors import KernelDensity

from belts_support import learn
from limeline.bench.engines import median_ms
from limeline.capture.images import find_images, read_image
from limeline.config.sim import SimConfig
from limeline.config.vision import LineConfig
from limeline.crop.square import make_crop
from limeline.pipeline import Pipeline
from limeline.score.inspector import Inspector
from limeline.segment.shapes import filled, outlines
from limeline.sim.camera import Simulator
from limeline_app.workflows.gathering import Gatherer
from limeline_calibration.evaluate import rank
from limeline_trainer.encoder import MEAN, STD
from limeline_trainer.paper.training import as_tensor, autoencoder
from limeline_trainer.teach import teach

# Each with anomalib's own defaults, at the input size that suited it best.
PEERS = {
    "AnomalyDINO": (168, AnomalyDINOModel),
    "DFM": (160, lambda: DFMModel("resnet50", "layer3")),
    "DFKDE": (160, lambda: DfkdeModel("resnet18", ["layer4"])),
    "PatchCore": (96, lambda: PatchcoreModel(["layer2", "layer3"])),
}


class ScoreOnly(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, images):
        return self.model(images).pred_score


def images(folder, side):
    on_black = [cv2.copyTo(image[..., :3], image[..., 3] >> 7) for image in map(read_image, find_images(folder))]
    pixels = np.array([cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA) for image in on_black])
    return torch.tensor((pixels[..., ::-1] / 255 - MEAN) / STD, dtype=torch.float32).permute(0, 3, 1, 2).contiguous()


def accuracy(good, bad):
    ranking = rank(np.ravel(good), np.ravel(bad))
    return f"AUROC {ranking.auroc.value:.4f}, {ranking.missed[0.02].value:.1%} missed"


@torch.no_grad()
def peer(name, product):
    """Its accuracy, and a way to score one crop in each runtime."""
    side, make = PEERS[name]
    train, good, bad = (images(DATA / product / part, side) for part in ("train/good", "test/good", "test/bad"))
    model = make().train()
    for batch in train.split(8):
        model(batch)
    model.subsample_embedding(0.1) if name == "PatchCore" else model.fit()
    model, one = ScoreOnly(model).eval(), good[:1]
    print(name, accuracy(*(torch.cat([model(batch) for batch in each.split(4)]) for each in (good, bad))), flush=True)
    with tempfile.TemporaryDirectory() as folder:
        torch.onnx.export(model, (one,), f"{folder}/peer.onnx", dynamo=False)
        compiled = openvino.Core().compile_model(f"{folder}/peer.onnx", "CPU", {"INFERENCE_NUM_THREADS": 1})
    return {f"{name}, torch": lambda: model(one), f"{name}, OpenVINO": lambda: compiled(one.numpy())}


def pipelines(inspector, network, kde):
    """Fruit a second on one belt: ours, and rembg on each frame with torch and scikit-learn on what it finds."""
    belt = SimConfig(fps=60, lanes=4, spacing=1.5, speed_px_s=1350)
    frames = list(itertools.islice(Simulator(belt).recording().frames(), 240))
    pipeline, session = Pipeline(learn(frames), inspector, LineConfig()), rembg.new_session("u2netp")
    for frame in frames[:120]:
        pipeline.step(frame)

    def ours(frame):
        pipeline.step(frame)
        pipeline.work_ahead()

    def obvious(frame):
        mask = rembg.remove(frame.image[..., ::-1].copy(), session=session, only_mask=True)
        for outline in outlines((mask > 127).view(np.uint8)):
            image = as_tensor(make_crop(frame.image, filled(outline, mask.shape))[None])
            network(image), kde.score_samples(network[:9](image).flatten(1))

    fruit_a_frame = belt.lanes * belt.speed_px_s / belt.spacing / belt.fruit_px / belt.fps
    for name, step, some in (("limeline", ours, frames[120:]), ("obvious", obvious, frames[120:140])):
        start = time.perf_counter()
        for frame in some:
            step(frame)
        print(f"{name} pipeline: {fruit_a_frame * len(some) / (time.perf_counter() - start):.2f} fruit a second")


@torch.no_grad()
def main(product="lemons", *names):
    train, good, bad = (Gatherer()(DATA / product / part) for part in ("train/good", "test/good", "test/bad"))
    with tempfile.TemporaryDirectory() as folder:
        ours = Inspector.open(teach(train, Path(folder)), "onnxruntime")
    print("limeline", accuracy(*(ours.still.scores(ours.measure(each.crops)) for each in (good, bad))), flush=True)
    network, crop = autoencoder().eval(), as_tensor(good.crops[:1])  # its speed does not depend on its training
    kde = KernelDensity().fit(network[:9](as_tensor(train.crops)).flatten(1))
    timed = {
        "limeline": lambda: ours.still.scores(ours.measure(good.crops[:1])),
        "the paper's network, torch": lambda: (network[9:](z := network[:9](crop)), kde.score_samples(z.flatten(1))),
    }
    for name in names or PEERS:
        timed |= peer(name, product)
    input("Ready to time. Stop other programs, then press Enter.\n")
    torch.set_num_threads(1)
    times = np.median([[median_ms(work) for work in timed.values()] for _ in range(3)], axis=0)
    for name, ms in zip(timed, times, strict=True):
        print(f"{name}: {ms:.2f} ms a crop, {ms / times[0]:.1f} times ours")
    pipelines(ours, network, kde)


if __name__ == "__main__":
    main(*sys.argv[1:])
