"""The parts of a report, and its two forms."""

import base64
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import jinja2
import numpy as np

from limeline.state.storage import write_file


@dataclass(frozen=True)
class Table:
    title: str
    rows: list[list[str]]  # the first is the head

    def __str__(self) -> str:
        widths = [max(map(len, column)) for column in zip(*self.rows, strict=True)]
        lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in self.rows)
        return "\n".join([self.title, *(f"  {line}" for line in lines)])


@dataclass(frozen=True)
class Gallery:
    title: str
    pictures: list[tuple[str, np.ndarray]]  # each with its caption


@dataclass
class Report:
    title: str
    lines: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    charts: list[tuple[str, bytes]] = field(default_factory=list)  # PNG, each with its title
    galleries: list[Gallery] = field(default_factory=list)

    def __str__(self) -> str:
        return "\n\n".join(["\n".join(self.lines), *map(str, self.tables)])

    def write(self, path: Path) -> None:
        environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
        environment.filters["png"] = lambda content: _inline("png", content)
        environment.filters["jpeg"] = lambda image: _inline("jpeg", cv2.imencode(".jpg", image)[1].tobytes())
        html = environment.get_template("report.html").render(vars(self))
        write_file(path, html.encode(errors="replace"))


def _inline(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
