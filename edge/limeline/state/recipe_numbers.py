"""The numbers by which a PLC chooses recipes. A name keeps its number for good, also after its recipe is deleted."""

from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from limeline.errors import InputError, first_line
from limeline.state.storage import state_folder, write_atomically


class _Numbered(BaseModel, frozen=True):
    names: list[str]  # in the order of their numbers, from 1


def recipe_numbers_path() -> Path:
    return state_folder() / "recipe_numbers.json"


def in_number_order(names: Sequence[str]) -> list[str]:
    """Every name that has a number, and then those of `names` that would be given one."""
    numbered = _read()
    return numbered + [name for name in names if name not in numbered]


def give_numbers(names: Sequence[str]) -> None:
    """To those that have none, in this order. Raises OSError if they cannot be stored."""
    if set(names) <= set(_read()):
        return
    with FileLock(recipe_numbers_path().with_suffix(".lock")):
        numbered = _Numbered(names=in_number_order(names))
        write_atomically(recipe_numbers_path(), numbered.model_dump_json(indent=1).encode())


def _read() -> list[str]:
    path = recipe_numbers_path()
    try:
        return _Numbered.model_validate_json(path.read_bytes()).names
    except (FileNotFoundError, NotADirectoryError):
        return []
    except (OSError, ValidationError) as error:
        raise InputError(
            f"Cannot read {path}: {first_line(error)}. "
            "Restore it, or delete it and give the PLC the new numbers that edge-line shows."
        ) from error
