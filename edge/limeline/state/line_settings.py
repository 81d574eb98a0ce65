"""The recipe, lot, lanes and scale that the line is on. Any program may change them, and edge-run follows."""

import contextlib
import hashlib
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from limeline.config.vision import LineConfig
from limeline.errors import InputError, first_line
from limeline.model.folder import MANIFEST, load_model
from limeline.state.storage import state_folder, write_atomically

MAX_NAME = 80
DEFAULT_RECIPE = "default"
_NAME_FILE = "recipe.txt"


class Scale(BaseModel, frozen=True):
    mm_per_px: FiniteFloat = Field(gt=0)
    frame_px: tuple[int, int]  # it holds for frames of this size only


class LineSettings(BaseModel, frozen=True):
    recipe: str = DEFAULT_RECIPE
    lot: str | None = None
    lane_edges_px: tuple[FiniteFloat, ...] | None = None
    scale: Scale | None = None

    def on(self, line: LineConfig, shape: tuple[int, ...]) -> LineConfig:
        """The configured line, with what has been set here in its place, for frames of this shape."""
        changes: dict[str, object] = {}
        if self.lane_edges_px is not None:
            changes |= {"lane_edges_px": self.lane_edges_px, "lanes": None}
        if self.scale and self.scale.frame_px == shape[1::-1]:
            changes["mm_per_px"] = self.scale.mm_per_px
        return line.model_copy(update=changes)


def line_settings_path() -> Path:
    return state_folder() / "selection.json"


def read_line_settings() -> LineSettings:
    try:
        return LineSettings.model_validate_json(line_settings_path().read_bytes())
    except FileNotFoundError:
        return LineSettings()
    except (OSError, ValidationError) as error:
        raise InputError(
            f"Cannot read {line_settings_path()}: {first_line(error)}. Delete it, and choose again."
        ) from error


def active_model_folder() -> Path:
    return recipe_folder(read_line_settings().recipe)


def recipe_folder(name: str) -> Path:
    """A name may hold any text, so only its plain letters and its hash go into the path."""
    name = clean_name(name)
    letters = "-".join(re.findall(r"[a-z0-9]+", name.lower()))[:40] or "recipe"
    return state_folder() / "recipes" / f"{letters}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def make_recipe_folder(name: str) -> Path:
    folder = recipe_folder(name)
    with _explained(folder):
        write_atomically(folder / _NAME_FILE, clean_name(name).encode())
    return folder


def list_recipes() -> list[str]:
    files = (state_folder() / "recipes").glob(f"*/{_NAME_FILE}")
    return sorted(file.read_text("utf-8") for file in files if file.with_name(MANIFEST).exists())


def switch_recipe(name: str) -> None:
    name, known = clean_name(name), list_recipes()
    if name not in known:
        raise InputError(f"There is no recipe {name!r}. Choose from {known}, or teach it with edge-train --recipe.")
    load_model(recipe_folder(name))  # a damaged one is refused here, where the person who chose it will see why
    _change(recipe=name)


def start_lot(name: str) -> None:
    _change(lot=clean_name(name))


def set_lanes(edges_px: Sequence[float] | None) -> None:
    """Where one lane ends and the next begins, across the belt. None goes back to the configuration."""
    if edges_px is not None and (len(edges_px) >= 64 or not all(0 < edge < 1e5 for edge in edges_px)):
        raise InputError("Those lanes do not fit a picture. Give up to 63 edges, in pixels across the belt.")
    _change(lane_edges_px=None if edges_px is None else tuple(sorted(edges_px)))


def set_scale(scale: Scale) -> None:
    _change(scale=scale)


def clean_name(name: str) -> str:
    name = unicodedata.normalize("NFC", name.strip())
    if not 0 < len(name) <= MAX_NAME or not name.isprintable():
        raise InputError(f"{name[: MAX_NAME + 1]!r} is not a name. Use 1 to {MAX_NAME} printable characters.")
    return name


def _change(**fields: object) -> None:
    with _explained(line_settings_path()), FileLock(line_settings_path().with_suffix(".lock")):
        write_atomically(
            line_settings_path(), read_line_settings().model_copy(update=fields).model_dump_json().encode()
        )


@contextlib.contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {first_line(error)}. Check the disk and LIMELINE_HOME.") from error
