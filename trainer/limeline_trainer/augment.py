"""Other looks of a good fruit, which the model must ignore, and painted marks, which it must not."""

import cv2
import numpy as np

from limeline.crop.square import CROP_PX, make_crop
from limeline.segment.scale import square

_CANVAS_PX = 136  # a crop fits at any angle


def another_look(crop: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The same fruit in another pose and light, and half the time as a belt camera would cut it out."""
    turn = cv2.getRotationMatrix2D((CROP_PX / 2,) * 2, rng.uniform(0, 360), 1)
    turn[:, 2] += (_CANVAS_PX - CROP_PX) / 2
    turned = cv2.warpAffine(crop, turn, (_CANVAS_PX,) * 2, flags=cv2.INTER_CUBIC)
    turned = cv2.flip(turned, 1) if rng.random() < 0.5 else turned
    image = cv2.convertScaleAbs(cv2.cvtColor(turned, cv2.COLOR_BGRA2BGR), alpha=rng.uniform(0.87, 1.13))
    cover = turned[..., 3].astype(np.float32) / 255
    if rng.random() < 0.4:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.3, 0.75))
    if rng.random() < 0.5:
        image, cover = _on_a_belt(image, cover, rng)
    mask = (cover > 0.5) * np.uint8(255)
    return make_crop(image, mask) if mask.any() else crop


def _on_a_belt(image: np.ndarray, cover: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """At another size, with the belt's colour in its rim, compressed, and with a ragged mask."""
    size = (int(_CANVAS_PX * rng.uniform(0.85, 1.7)),) * 2
    image, cover = cv2.resize(image, size, interpolation=cv2.INTER_CUBIC), cv2.blur(cv2.resize(cover, size), (3, 3))
    belt = cv2.add(np.zeros_like(image), (*rng.integers(0, 256, 3).tolist(), 0))
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(60, 96))]
    image = cv2.imdecode(cv2.imencode(".jpg", cv2.blendLinear(image, belt, cover, 1 - cover), quality)[1], 1)
    ragged = cv2.resize(rng.uniform(-0.35, 0.35, (size[0] // 3,) * 2).astype(np.float32), size)
    return image, cover + ragged + np.float32(rng.uniform(-0.1, 0.13))


def with_marks(crop: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The crop with three dark marks of any size and tint, and how much they cover each pixel."""
    image, covered = cv2.cvtColor(crop, cv2.COLOR_BGRA2BGR), np.zeros((CROP_PX, CROP_PX), np.float32)
    core = cv2.erode(crop[..., 3], square(11), borderValue=0)
    rows, columns = np.nonzero(core if core.any() else crop[..., 3])
    y, x = np.ogrid[:CROP_PX, :CROP_PX]
    for index in rng.integers(len(rows), size=3):
        radius_px = rng.uniform(3.5, 10) if rng.random() < 0.3 else rng.uniform(1.5, 3.5)
        offset = (x - columns[index] + 1j * (y - rows[index])) * np.exp(1j * rng.uniform(0, np.pi))
        stretch = rng.uniform(1, 1.5)
        distance = np.hypot(offset.real / stretch, offset.imag * stretch)
        cover = np.clip((radius_px - distance) / rng.uniform(0.8, 2) + 0.5, 0, 1).astype(np.float32)
        shade, mix = image[rows[index], columns[index]] * rng.uniform(0.1, 0.65), rng.random()
        brown = shade.max() * np.array([rng.uniform(0.3, 1), rng.uniform(0.65, 1), 1])
        ink = cv2.add(np.zeros_like(image), (*(mix * shade + (1 - mix) * brown).tolist(), 0))
        image, covered = cv2.blendLinear(ink, image, cover, 1 - cover), np.maximum(covered, cover)
    return np.dstack([cv2.copyTo(image, crop[..., 3]), crop[..., 3]]), covered
