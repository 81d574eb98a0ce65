"""The recipe and the lot that the line is on. Any program on the box may change them, and edge-run follows."""

import hashlib
import re
import unicodedata
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from limeline.errors import InputError, first_line
from limeline.model.folder import MANIFEST, load_model
from limeline.storage import state_folder, write_atomically

MAX_NAME = 80
DEFAULT_RECIPE = "default"
_NAME_FILE = "recipe.txt"


class Selection(BaseModel, frozen=True):
    recipe: str = DEFAULT_RECIPE
    lot: str | None = None


def selection_path() -> Path:
    return state_folder() / "selection.json"


def read_selection() -> Selection:
    try:
        return Selection.model_validate_json(selection_path().read_bytes())
    except FileNotFoundError:
        return Selection()
    except (OSError, ValidationError) as error:
        raise InputError(
            f"Cannot read {selection_path()}: {first_line(error)}. Delete it, and choose again."
        ) from error


def active_model_folder() -> Path:
    return recipe_folder(read_selection().recipe)


def recipe_folder(name: str) -> Path:
    """A name may hold any text, so only its plain letters and its hash go into the path."""
    name = clean_name(name)
    letters = "-".join(re.findall(r"[a-z0-9]+", name.lower()))[:40] or "recipe"
    return state_folder() / "recipes" / f"{letters}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def make_recipe_folder(name: str) -> Path:
    folder = recipe_folder(name)
    _write(folder / _NAME_FILE, clean_name(name))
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


def clean_name(name: str) -> str:
    name = unicodedata.normalize("NFC", name.strip())
    if not 0 < len(name) <= MAX_NAME or not name.isprintable():
        raise InputError(f"{name[: MAX_NAME + 1]!r} is not a name. Use 1 to {MAX_NAME} printable characters.")
    return name


def _change(**fields: str) -> None:
    with FileLock(selection_path().with_suffix(".lock")):
        _write(selection_path(), read_selection().model_copy(update=fields).model_dump_json())


def _write(path: Path, text: str) -> None:
    try:
        write_atomically(path, text.encode())
    except OSError as error:
        raise InputError(f"Cannot write {path}: {first_line(error)}. Check the disk and LIMELINE_HOME.") from error
