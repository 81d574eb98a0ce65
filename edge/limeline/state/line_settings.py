"""The recipe, lot, lanes and scale that the line is on. Any program may change them, and edge-run follows."""

import contextlib
import hashlib
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from limeline.config.actuator import MAX_LANES
from limeline.config.vision import LineConfig
from limeline.errors import InputError, first_line
from limeline.model.folder import MANIFEST, load_model
from limeline.state.framing import Framing
from limeline.state.recipe_numbers import give_numbers, in_number_order, recipe_numbers_path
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
    lanes_drawn_on: Framing | None = None  # an older file has edges without it
    scale: Scale | None = None

    def on(self, line: LineConfig, shape: tuple[int, ...]) -> LineConfig:
        """The configured line, with what has been set here in its place, for frames of this shape."""
        changes: dict[str, object] = {}
        frame_px = shape[1::-1]
        if self.lane_edges_px is not None:
            zoom = self.lanes_drawn_on.zoom_to(frame_px) if self.lanes_drawn_on else None
            changes["lane_edges_px"] = tuple(edge * (zoom or 1) for edge in self.lane_edges_px)
            changes["lanes"] = None
        if self.scale:
            changes["mm_per_px"] = self.scale.mm_per_px if self.scale.frame_px == frame_px else None
        elif line.frame_px not in (None, frame_px):
            changes["mm_per_px"] = None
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
            f"Cannot read {line_settings_path()}: {first_line(error)}. "
            "Restore it, or delete it and set the recipe, the lot, the lanes and the scale again."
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
    with _explained(recipe_numbers_path()):
        give_numbers(list_recipes())  # first, since a PLC may know them by their places in this list
        give_numbers([clean_name(name)])
    with _explained(folder):
        write_atomically(folder / _NAME_FILE, clean_name(name).encode())
    return folder


def list_recipes() -> list[str]:
    files = (state_folder() / "recipes").glob(f"*/{_NAME_FILE}")
    return sorted(_read_name(file) for file in files if file.with_name(MANIFEST).exists())


def numbered_recipes(configured: Sequence[str] = ()) -> dict[int, str]:
    """The taught recipes by their numbers for a PLC. A `configured` list takes the place of the stored numbers."""
    taught = list_recipes()
    if configured:
        names = [_normalised(name) for name in configured]
    else:
        with contextlib.suppress(OSError):  # then no recipe can be added either, so the numbers hold
            give_numbers(taught)
        names = in_number_order(taught)
    return {number: name for number, name in enumerate(names, 1) if name in taught}


def switch_recipe(name: str) -> None:
    name, known = clean_name(name), list_recipes()
    if name not in known:
        raise InputError(f"There is no recipe {name!r}. Choose from {known}, or teach it with edge-train --recipe.")
    load_model(recipe_folder(name))  # a damaged one is refused here, where the person who chose it will see why
    _change(recipe=name)


def take_back_recipe(refused: str, before: str) -> None:
    """Undo the choice of a recipe that the line would not take, unless another has been chosen since."""
    with _locked():
        settings = read_line_settings()
        if settings.recipe == refused:
            _write(settings.model_copy(update={"recipe": before}))


def start_lot(name: str) -> None:
    _change(lot=clean_name(name))


def set_lanes(edges_px: Sequence[float], drawn_on: Framing) -> None:
    """Where one lane ends and the next begins, across the belt."""
    distinct = len(set(edges_px)) == len(edges_px)
    if len(edges_px) >= MAX_LANES or not distinct or not drawn_on.holds(edges_px):
        raise InputError(
            f"Those lanes do not fit the picture. Give up to {MAX_LANES - 1} different edges, "
            f"each between 0 and {drawn_on.across_px} px across the belt."
        )
    _change(lane_edges_px=tuple(sorted(map(float, edges_px))), lanes_drawn_on=drawn_on)


def forget_lanes() -> None:
    """Go back to the configuration's."""
    _change(lane_edges_px=None, lanes_drawn_on=None)


def set_scale(scale: Scale | None) -> None:
    """None goes back to the configuration's."""
    _change(scale=scale)


def clean_name(name: str) -> str:
    name = _normalised(name)
    if not 0 < len(name) <= MAX_NAME or not name.isprintable():
        raise InputError(f"{name[: MAX_NAME + 1]!r} is not a name. Use 1 to {MAX_NAME} printable characters.")
    return name


def _read_name(file: Path) -> str:
    try:
        return file.read_text("utf-8")
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"Cannot read {file}: {first_line(error)}. Restore it, or delete its folder.") from error


def _normalised(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip())


def _change(**fields: object) -> None:
    with _locked():
        _write(read_line_settings().model_copy(update=fields))


def _write(settings: LineSettings) -> None:
    write_atomically(line_settings_path(), settings.model_dump_json().encode())


@contextlib.contextmanager
def _locked() -> Iterator[None]:
    with _explained(line_settings_path()), FileLock(line_settings_path().with_suffix(".lock")):
        yield


@contextlib.contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {first_line(error)}. Check the disk and LIMELINE_HOME.") from error
