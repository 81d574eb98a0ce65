"""From image files to crops. An image with transparency is already cut out; rembg cuts out any other."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from limeline.capture.images import read_image
from limeline.crop.square import make_crop
from limeline.errors import InputError
from limeline.process.cores import CORES
from limeline.segment.rembg import load_rembg
from limeline.segment.scale import shrink
from limeline.segment.shapes import filled, outlines

_LONGEST_PX = 2048
_SMALLEST_PX = 100  # area
_COMPANION_SHARE = 0.2  # of the largest object's area: anything less is a crumb or a stray piece of mask
_SURE = 0.9  # rembg's mean confidence over a real object; over a phantom it is far lower


@dataclass(frozen=True)
class Still:
    path: Path
    crops: list[np.ndarray]  # one for each fruit in the image, the largest first
    unreadable: str | None = None


def read_stills(paths: Iterable[Path]) -> Iterator[Still]:
    """In order, and a few ahead of the caller."""
    workers = min(CORES, 4)
    with ThreadPoolExecutor(workers) as pool:
        ahead: deque[Future[Still]] = deque()
        for path in paths:
            ahead.append(pool.submit(read_still, path))
            if len(ahead) > 16 * workers:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()


def read_still(path: Path) -> Still:
    try:
        image = read_image(path)
    except InputError as error:
        return Still(path, [], str(error))
    return Still(path, crop_still(image))


def crop_still(image: np.ndarray) -> list[np.ndarray]:
    image, _ = shrink(image, _LONGEST_PX)
    if image.shape[2] == 4:
        masks = [mask & image[..., 3] for mask in _objects(image[..., 3] > 127)]  # holes stay holes
    else:
        chance = load_rembg().salience(image)
        masks = [mask for mask in _objects(chance > 0.5) if cv2.mean(chance, mask)[0] > _SURE]
    return [make_crop(image, mask) for mask in masks]


def _objects(inside: np.ndarray) -> list[np.ndarray]:
    found = sorted(outlines(inside.view(np.uint8)), key=cv2.contourArea, reverse=True)
    least_px = max(_SMALLEST_PX, _COMPANION_SHARE * cv2.contourArea(found[0])) if found else 0
    return [filled(outline, inside.shape) for outline in found if cv2.contourArea(outline) >= least_px]
