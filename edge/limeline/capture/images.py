"""Finding and reading still images as people save them."""

import os
import re
import warnings
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from limeline.errors import InputError, first_line

MAX_IMAGE_PIXELS = 64_000_000
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "GIF", "PPM")
_SUFFIXES = {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".bmp", ".tif", ".tiff", ".gif", ".ppm", ".pgm"}
_SUFFIXES |= {".heic", ".heif", ".avif"}  # unreadable, but such a photo must be reported and not passed over


def find_images(folder: Path) -> list[Path]:
    """The images under a folder, in the order that people count: 2.png before 10.png."""
    found, visited = [], set()
    for parent, folders, names in os.walk(folder, onerror=_refuse_folder, followlinks=True):
        visited.add(Path(parent).resolve())
        folders[:] = [f for f in folders if not _hidden(f) and Path(parent, f).resolve() not in visited]
        found += [Path(parent, n) for n in names if not _hidden(n) and Path(n).suffix.lower() in _SUFFIXES]
    return sorted(found, key=_natural_order)


def require_images(folder: Path) -> list[Path]:
    paths = find_images(folder)
    if not paths:
        raise InputError(f"{folder} holds no images. Give a folder of JPEG, PNG, WebP, BMP or TIFF files.")
    return paths


def read_image(path: Path) -> np.ndarray:
    """The image upright, in 8 bits: BGRA if it has transparency, else BGR."""
    too_large = f"{path} is over the limit of {MAX_IMAGE_PIXELS // 10**6} megapixels. Scale it down."
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Pillow warns of sizes that we refuse ourselves
            with Image.open(path, formats=_FORMATS) as image:
                if image.width * image.height > MAX_IMAGE_PIXELS:
                    raise InputError(too_large)
                ImageOps.exif_transpose(image, in_place=True)
                return _pixels(image)
    except Image.DecompressionBombError as error:
        raise InputError(too_large) from error
    except (OSError, ValueError, SyntaxError) as error:
        cause = "not an image that we know" if isinstance(error, Image.UnidentifiedImageError) else error
        raise InputError(f"Cannot read {path}: {first_line(cause)}. Save it again as JPEG or PNG.") from error


def _pixels(image: Image.Image) -> np.ndarray:
    if image.mode.startswith("I"):  # 16-bit grey, which Pillow's convert() would clip
        return cv2.cvtColor((np.asarray(image) >> 8).astype(np.uint8), cv2.COLOR_GRAY2BGR)
    if not image.has_transparency_data:
        return cv2.cvtColor(np.asarray(image.convert("RGB")), cv2.COLOR_RGB2BGR)
    rgba = np.asarray(image.convert("RGBA"))
    return cv2.cvtColor(rgba, cv2.COLOR_RGBA2BGRA if rgba[..., 3].min() < 128 else cv2.COLOR_RGBA2BGR)


def _hidden(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "@eaDir")


def _natural_order(path: Path) -> tuple[list[int | str], str]:
    parts = re.split(r"(\d+)", str(path).casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], str(path)


def _refuse_folder(error: OSError) -> None:
    raise InputError(f"Cannot list {error.filename}: {first_line(error)}. Check the path.") from error
