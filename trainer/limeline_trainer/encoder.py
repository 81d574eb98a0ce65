"""The first blocks of timm's EfficientNet-Lite0, built straight from its weights."""

from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open

from limeline.errors import InputError, first_line
from limeline_trainer.graph import Graph, Tensor

REPOSITORY = "timm/efficientnet_lite0.ra_in1k"
MEAN, STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
Weights = dict[str, np.ndarray]


def hub_weights(repository: str, folder: Path | None = None, prefix: str = "") -> Weights:
    """From the folder if one is given, else from the hub's cache, else downloaded."""
    path = _download(repository) if folder is None else folder / "model.safetensors" if folder.is_dir() else folder
    try:
        with safe_open(path, "numpy") as file:
            return {name: file.get_tensor(name) for name in file.keys() if name.startswith(prefix)}  # noqa: SIM118
    except (OSError, SafetensorError) as error:
        raise InputError(
            f"Cannot read the weights in {path}: {first_line(error)}. Get model.safetensors of {repository} again."
        ) from error


def encoder_weights(folder: Path | None = None) -> Weights:
    weights = hub_weights(REPOSITORY, folder)
    if np.shape(weights.get("blocks.2.0.conv_dw.weight", 0)) != (144, 1, 5, 5):
        raise InputError(f"{folder} holds another network's weights. Give those of {REPOSITORY}.")
    return weights


def hub_file(repository: str, name: str) -> Path:
    """From the hub's cache, else downloaded."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(repository, name), str):
        return Path(cached)  # with no request, which a box with no internet would wait for
    try:
        return Path(hf_hub_download(repository, name))
    except Exception as error:  # each version of the hub's client raises its own HTTP library's errors
        raise InputError(f"Cannot download {name} of {repository} from huggingface.co.") from error


def _download(repository: str) -> Path:
    try:
        return hub_file(repository, "model.safetensors")
    except InputError as error:
        raise InputError(
            f"{error} Connect to the internet once, or copy that file into a folder and give it with --weights."
        ) from error


class FeatureEncoder:
    def __init__(self, graph: Graph, weights: Weights) -> None:
        self._graph, self._weights = graph, weights

    def maps(self, standardised: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Feature maps of 48, 24 and 12 cells a side. The network's later stages find fewer defects."""
        x = self._layer(standardised, "conv_stem", "bn1", stride=2)
        x = self._layer(x, "blocks.0.0.conv_dw", "blocks.0.0.bn1")
        fine = self._layer(x, "blocks.0.0.conv_pw", "blocks.0.0.bn2", linear=True)
        x = self._block(fine, "blocks.1.0", 2)
        middle = self._graph.op("Add", x, self._block(x, "blocks.1.1", 1), half_safe=True)
        return fine, middle, self._expand(middle, "blocks.2.0", 2)

    def _block(self, x: Tensor, block: str, stride: int) -> Tensor:
        return self._layer(self._expand(x, block, stride), f"{block}.conv_pwl", f"{block}.bn3", linear=True)

    def _expand(self, x: Tensor, block: str, stride: int) -> Tensor:
        x = self._layer(x, f"{block}.conv_pw", f"{block}.bn1")
        return self._layer(x, f"{block}.conv_dw", f"{block}.bn2", stride)

    def _layer(self, x: Tensor, conv: str, norm: str, stride: int = 1, linear: bool = False) -> Tensor:
        """A convolution with its batch norm folded in, then ReLU6."""
        weights = self._weights
        kernel = weights[f"{conv}.weight"]
        scale = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + 1e-5)
        bias = weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * scale
        group = len(kernel) if conv.endswith("dw") else 1
        x = self._graph.conv(x, kernel * scale[:, None, None, None], bias, stride, group=group, half_safe=True)
        return x if linear else self._graph.op("Clip", x, 0.0, 6.0, half_safe=True)
