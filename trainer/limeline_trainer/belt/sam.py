"""The strong teacher: Meta's SAM 2.1, which outlines whatever a point picks out. It needs torch."""

import itertools
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np

from limeline.process.cores import CORES
from limeline.segment.scale import rescaled
from limeline.segment.shapes import evenly_spaced, largest_outline
from limeline_trainer.belt.candidates import ROUND, Candidate, Spots, is_whole, without_overlaps
from limeline_trainer.belt.footage import Footage
from limeline_trainer.encoder import MEAN, STD, hub_file

REPOSITORY = "facebook/sam2.1-hiera-tiny"
_INPUT_PX = 512  # half of what it was trained at: four times as fast, and as good on fruit
_LEAST_PX, _BEST_PX = 26, 44  # of an object in that input. Smaller ones are looked at more closely.
_BATCH, _MOST_PROMPTS = 4, 120
_SURE = 0.6  # SAM's own estimate of a mask's IoU
_LEAST_SOLIDITY = 0.65
_LARGEST_SHARE = 0.2  # of the frame


class Sam:
    name = "SAM 2.1"

    def __init__(self, footage: Footage) -> None:
        self._footage, self._model = footage, _load()
        self._sizes_px: list[float] = []
        self._corner, self._scale, self._side_px = np.zeros(2), 1.0, 0
        self._embedding: Any = None

    def explore(self, spots: Spots, rough: list[Candidate]) -> list[Candidate]:
        self._look(spots.frame, spots.points[0], float(np.percentile(self._sizes_px, 75)) if self._sizes_px else None)
        found: list[Candidate] = []
        # Lazy, so that a spot is left out once an earlier one's outline has covered it.
        open_spots = (
            point
            for point in spots.points
            if self._sees(point) and not any(each.solidity >= ROUND and each.holds(point) for each in found)
        )
        prompts = itertools.islice(open_spots, _MOST_PROMPTS)
        while points := list(itertools.islice(prompts, _BATCH)):
            found += self._ask(spots.frame, np.array(points)[:, None])
        found = _objects_among(found)
        self._sizes_px += [each.diameter_px for each in found]
        return found

    def outline(self, guesses: list[Candidate]) -> list[Candidate]:
        size_px = float(np.median([guess.diameter_px for guess in guesses]))
        self._look(guesses[0].frame, guesses[0].centre, size_px)
        seen = [guess.centre for guess in guesses if self._sees(guess.centre)][:_MOST_PROMPTS]
        batches = (np.array(seen[start : start + _BATCH])[:, None] for start in range(0, len(seen), _BATCH))
        return _objects_among([each for points in batches for each in self._ask(guesses[0].frame, points)])

    def _look(self, frame: int, near: np.ndarray, object_px: float | None) -> None:
        """At the whole frame or, if its objects would be too small there, at a square of it."""
        import torch

        size = np.array(self._footage.size)
        side_px = int(size.max())
        if object_px and object_px * _INPUT_PX / side_px < _LEAST_PX:
            side_px = max(int(object_px * _INPUT_PX / _BEST_PX), side_px // 4)
        self._side_px, self._scale = side_px, _INPUT_PX / side_px
        self._corner = np.clip(near - side_px / 2, 0, np.maximum(size - side_px, 0)).astype(int)
        left, top = self._corner
        window = self._footage.frames[frame][top : top + side_px, left : left + side_px]
        window = cv2.copyMakeBorder(window, 0, side_px - len(window), 0, side_px - window.shape[1], cv2.BORDER_CONSTANT)
        method = cv2.INTER_AREA if self._scale < 1 else cv2.INTER_CUBIC
        pixels = (cv2.resize(window, (_INPUT_PX,) * 2, interpolation=method)[..., ::-1] / 255 - MEAN) / STD
        with torch.inference_mode():
            self._embedding = self._model.get_image_embeddings(torch.tensor(pixels).float().permute(2, 0, 1)[None])

    def _sees(self, point: np.ndarray) -> bool:
        return bool((point >= self._corner).all() and (point < self._corner + self._side_px).all())

    def _ask(self, frame: int, points: np.ndarray) -> Iterator[Candidate]:
        import torch

        prompts = torch.tensor(rescaled(points - self._corner, self._scale))[None]
        with torch.inference_mode():
            answer = self._model(
                image_embeddings=self._embedding,
                input_points=prompts,
                input_labels=torch.ones(prompts.shape[:3], dtype=torch.int),
                multimask_output=True,
            )
        visible = np.minimum(np.array(self._footage.size) - self._corner, self._side_px) * self._scale
        for logits, sure in zip(answer.pred_masks[0].flatten(0, 1).numpy(), answer.iou_scores.flatten(), strict=True):
            if sure < _SURE or (logits > 0).sum() * 16 > _LARGEST_SHARE * visible.prod():
                continue
            mask = (cv2.resize(logits, (_INPUT_PX,) * 2, interpolation=cv2.INTER_CUBIC) > 0).view(np.uint8)
            outline = largest_outline(mask)
            if outline is None or cv2.contourArea(outline) < max(60, 0.8 * mask.sum()):
                continue
            if is_whole(outline, tuple(visible - 2)):
                found = Candidate(
                    frame, rescaled(evenly_spaced(outline, 64), 1 / self._scale) + np.float32(self._corner)
                )
                if found.solidity >= _LEAST_SOLIDITY:
                    yield found


def _objects_among(masks: list[Candidate]) -> list[Candidate]:
    """SAM outlines an object, its parts, and groups of objects. The largest wins, unless it is a group."""

    def is_group(whole: Candidate) -> bool:
        if whole.solidity >= 0.975:
            return False
        within = [
            part
            for part in masks
            if part.solidity > max(0.965, whole.solidity + 0.015)
            and 0.25 < part.diameter_px / whole.diameter_px < 0.95
            and whole.holds(part.centre)
        ]
        parts = without_overlaps(sorted(within, key=lambda part: -part.diameter_px))
        alike = [part.diameter_px for part in parts if part.diameter_px > 0.6 * parts[0].diameter_px]
        return len(alike) > 1 and np.square(alike).sum() > 0.5 * whole.diameter_px**2

    ranked = sorted(masks, key=lambda mask: -mask.diameter_px * mask.solidity)
    return without_overlaps([mask for mask in ranked if not is_group(mask)])


def _load() -> Any:
    import torch
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.set_num_threads(CORES)
    hub_file(REPOSITORY, "model.safetensors")
    folder = hub_file(REPOSITORY, "config.json").parent
    config = transformers.Sam2Config.from_pretrained(folder)
    config.prompt_encoder_config.image_size = _INPUT_PX
    config.vision_config.backbone_config.image_size = [_INPUT_PX] * 2
    config.vision_config.backbone_feature_sizes = [[_INPUT_PX // stride] * 2 for stride in (4, 8, 16)]
    return transformers.Sam2Model.from_pretrained(folder, config=config).eval()
