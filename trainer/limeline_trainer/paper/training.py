"""Trains the paper's autoencoder with torch: augmentation, and early stopping on fruit that it does not see."""

import copy
import itertools
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import nn

from limeline.crop.square import CROP_PX
from limeline.process.progress import Progress
from limeline_calibration.sample import Sample
from limeline_trainer.fit import FOLDS, evenly, folds
from limeline_trainer.paper.network import CHANNELS, POOLS, Layers

_BATCH = 16
_PATIENCE = 20  # epochs with no gain
_LEAST_GAIN = 0.01
_MOST_VIEWS = 2000  # in one epoch


@dataclass(frozen=True)
class Training:
    layers: Layers
    losses: np.ndarray  # for each epoch, on the training and on the validation fruit


def autoencoder() -> nn.Sequential:
    convs = [nn.Conv2d(a, b, 3, padding=1) for a, b in itertools.pairwise(CHANNELS)]
    resizes = [*map(nn.MaxPool2d, POOLS), *(nn.Upsample(scale_factor=pool) for pool in reversed(POOLS))]
    for conv in convs[:-1]:  # with three channels to a layer, a ReLU that starts dead never recovers
        nn.init.kaiming_normal_(conv.weight, nonlinearity="linear")
        nn.init.constant_(conv.get_parameter("bias"), 0.2)
    stages = [part for conv, resize in zip(convs, resizes, strict=False) for part in (conv, nn.ReLU(), resize)]
    return nn.Sequential(*stages, convs[-1], nn.Sigmoid())


def as_tensor(crops: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(crops[..., [2, 1, 0]]).permute(0, 3, 1, 2) / 255


def layers_of(network: nn.Module) -> Layers:
    values = [parameter.detach().numpy().copy() for parameter in network.parameters()]
    return list(zip(values[::2], values[1::2], strict=True))


def train(sample: Sample, epochs: int, seed: int, progress: Progress) -> Training:
    torch.manual_seed(seed)
    torch.set_num_threads(1)  # on so small a network, threads only wait for each other
    rng = np.random.default_rng(seed)
    validating = folds(sample.fruit) == FOLDS - 1
    crops, unseen = sample.crops[~validating], sample.crops[validating]
    validation = as_tensor(unseen[evenly(len(unseen), _MOST_VIEWS // 4)])
    network = autoencoder()
    optimiser = torch.optim.Adam(network.parameters(), 3e-3)
    best, best_loss, best_epoch, losses = network, np.inf, 0, []
    for epoch in progress(range(epochs), "Training", epochs):
        order, total = rng.permutation(len(crops))[:_MOST_VIEWS], 0.0
        for start in range(0, len(order), _BATCH):
            batch = as_tensor(np.stack([_augment(crops[index], rng) for index in order[start : start + _BATCH]]))
            loss = nn.functional.mse_loss(network(batch), batch)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            total += loss.item() * len(batch)
        with torch.no_grad():
            unseen_loss = nn.functional.mse_loss(network(validation), validation).item()
        losses.append((total / len(order), unseen_loss))
        if unseen_loss < best_loss * (1 - _LEAST_GAIN):
            best, best_loss, best_epoch = copy.deepcopy(network), unseen_loss, epoch
        elif epoch - best_epoch >= _PATIENCE:
            break
    return Training(layers_of(best), np.array(losses))


def _augment(crop: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Rotation, pose (a flip and a slight squeeze), brightness and contrast."""
    pose = cv2.getRotationMatrix2D(((CROP_PX - 1) / 2,) * 2, rng.uniform(0, 360), 1)
    squeeze = rng.uniform(0.9, 1.0) * rng.choice([-1, 1])
    pose[0] *= squeeze
    pose[0, 2] += (1 - squeeze) * (CROP_PX - 1) / 2
    crop = cv2.warpAffine(crop, pose, (CROP_PX, CROP_PX))
    mask = cv2.inRange(crop[..., 3], 128, 255)
    contrast, brightness = rng.uniform(0.9, 1.1, 2)
    offset = (brightness - contrast) * np.mean(cv2.mean(crop, mask)[:3])
    return cv2.copyTo(cv2.addWeighted(crop, contrast, crop, 0, offset), mask)
