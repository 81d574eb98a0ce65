"""All that is learnt of one belt, and the file that holds it."""

import functools
import hashlib
import io
import zipfile
import zlib
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from limeline.errors import InputError, first_line

Colour = Literal["black", "white"]
Box = tuple[float, float, float, float]  # left, top, right, bottom


class Course(BaseModel, frozen=True, allow_inf_nan=False):
    """How things move through the picture."""

    axis: Literal[0, 1]  # of the picture, along which they mostly do
    sign: Literal[1, -1]
    flow: tuple[tuple[float, float], ...]  # 1, x and y times this is a point's move, for a pixel of the belt's
    speed_px_s: float  # as it usually ran

    def at(self, points: np.ndarray) -> np.ndarray:
        return self.flow[0] + points @ np.array(self.flow[1:])


class BeltFacts(BaseModel, frozen=True, allow_inf_nan=False):
    """In source pixels, within line.region if that is set."""

    format_version: Literal[1] = 1
    frame_px: tuple[int, int]
    fruit_px: float = Field(gt=0)  # across a usual object
    course: Course
    visible: Box  # between the frame's edges and any hoods
    path: Box  # where objects rode
    hides: tuple[Colour, ...]
    teacher: str
    replaces: tuple[str, ...] = ()  # the ids of belts that a person has set aside for this one


@dataclass(frozen=True)
class Belt:
    facts: BeltFacts
    graph: bytes
    reference: np.ndarray  # one picture at the graph's size
    expected: np.ndarray  # and the graph's output for it
    look: np.ndarray  # small pictures of the bare belt: its darkest, its mean and its brightest
    picture: bytes  # a JPEG of what it found

    @functools.cached_property
    def id(self) -> str:
        return hashlib.sha256(self.graph).hexdigest()[:8]

    def to_bytes(self) -> bytes:
        texts = {"facts": self.facts.model_dump_json().encode(), "graph": self.graph, "picture": self.picture}
        arrays = {name: np.frombuffer(text, np.uint8) for name, text in texts.items()}
        arrays |= {"reference": self.reference, "expected": self.expected, "look": self.look}
        content = io.BytesIO()
        np.savez_compressed(content, **arrays)  # type: ignore[arg-type]
        return content.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> "Belt":
        """The archive's own checksums find any damage."""
        try:
            with np.load(io.BytesIO(content), allow_pickle=False) as file:
                facts, graph, picture = (file[name].tobytes() for name in ("facts", "graph", "picture"))
                arrays = (file[name] for name in ("reference", "expected", "look"))
                return cls(BeltFacts.model_validate_json(facts), graph, *arrays, picture)  # type: ignore[call-arg]
        except (ValueError, KeyError, OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(f"it is damaged, or from a newer limeline ({first_line(error)})") from error
