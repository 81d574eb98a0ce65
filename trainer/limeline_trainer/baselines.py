"""The paper's baselines: kNN and PCA on pixels, and an autoencoder on VGG16. Higher scores are worse."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch
from sklearn.decomposition import PCA
from sklearn.neighbors import NearestNeighbors
from torch import nn

from limeline.errors import InputError
from limeline.process.progress import Progress
from limeline_trainer.encoder import MEAN, STD, Weights, hub_weights
from limeline_trainer.fit import evenly
from limeline_trainer.paper.training import as_tensor

VGG16 = "timm/vgg16.tv_in1k"
_VGG_BLOCKS = (2, 2, 3, 3, 3)  # convolutions before each max-pool
_MOST_CROPS, _BATCH, _EPOCHS = 1000, 32, 30
Score = Callable[[np.ndarray], np.ndarray]


def baselines(crops: np.ndarray, weights: Path | None, progress: Progress) -> Iterator[tuple[str, Score]]:
    """Each one's name, and its score for crops, once it is fitted to these good ones."""
    encoder = vgg_encoder(hub_weights(VGG16, weights, prefix="features."))
    crops = crops[evenly(len(crops), _MOST_CROPS)]
    neighbours = NearestNeighbors(n_neighbors=5).fit(_pixels(crops))
    yield "kNN", lambda some: neighbours.kneighbors(_pixels(some))[0].mean(axis=1)
    pca = PCA(min(27, len(crops) - 1), random_state=0).fit(_pixels(crops))  # as wide as the paper's latent
    yield "PCA", lambda some: ((pca.inverse_transform(pca.transform(_pixels(some))) - _pixels(some)) ** 2).mean(axis=1)
    yield "VGG16 autoencoder", _vgg_autoencoder(encoder, crops, progress)


def vgg_encoder(weights: Weights) -> nn.Sequential:
    """The convolutions of VGG16, numbered as timm numbers them, and as wide as the weights are."""
    layers: list[nn.Module] = []
    for convolutions in _VGG_BLOCKS:
        for _ in range(convolutions):
            kernel = weights.get(f"features.{len(layers)}.weight")
            if kernel is None:
                raise InputError(f"Those are another network's weights. Give the model.safetensors of {VGG16}.")
            layers += [nn.Conv2d(kernel.shape[1], len(kernel), 3, padding=1), nn.ReLU()]
        layers.append(nn.MaxPool2d(2))
    encoder = nn.Sequential(*layers).requires_grad_(False)
    encoder.load_state_dict({name.removeprefix("features."): torch.tensor(value) for name, value in weights.items()})
    return encoder


def _pixels(crops: np.ndarray) -> np.ndarray:
    return crops[..., :3].reshape(len(crops), -1).astype(np.float32) / 255


def _vgg_autoencoder(encoder: nn.Sequential, crops: np.ndarray, progress: Progress) -> Score:
    """The encoder stays as it is, and a decoder learns to draw good fruit from its features."""
    mean, std = (torch.tensor(values, dtype=torch.float32)[:, None, None] for values in (MEAN, STD))

    def encode(some: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
        images = as_tensor(some)
        batches = images.split(_BATCH)
        return images, torch.cat([encoder((x - mean) / std) for x in progress(batches, "VGG16", len(batches))])

    torch.manual_seed(0)
    images, features = encode(crops)
    decoder, width = nn.Sequential(), features.shape[1]
    for narrower in (64, 32, 16, 16, 8):
        decoder.extend([nn.ConvTranspose2d(width, narrower, 4, stride=2, padding=1), nn.LeakyReLU()])
        width = narrower
    decoder.extend([nn.Conv2d(width, 3, 1), nn.Sigmoid()])
    optimiser = torch.optim.Adam(decoder.parameters(), 1e-3)
    for _ in progress(range(_EPOCHS), "Training its decoder", _EPOCHS):
        for batch in torch.randperm(len(images)).split(_BATCH):
            optimiser.zero_grad()
            nn.functional.mse_loss(decoder(features[batch]), images[batch]).backward()
            optimiser.step()

    @torch.no_grad()
    def score(some: np.ndarray) -> np.ndarray:
        pairs = zip(*(tensor.split(_BATCH) for tensor in encode(some)), strict=True)
        return torch.cat([((decoder(z) - x) ** 2).mean(dim=(1, 2, 3)) for x, z in pairs]).numpy()

    return score
