"""The state folder that the released limeline left."""

import os
import shutil
from pathlib import Path

from support import json_lines, need

RELEASED = Path(os.environ.get("LIMELINE_DATA", Path(__file__).parents[3] / "shared" / "data")).resolve().parent
RELEASED /= "released/4bda10a"


def copy_released(home):
    """Gives the decisions that it holds."""
    need(RELEASED.is_dir(), f"needs the released state folder in {RELEASED}")
    for file in (RELEASED / "home").rglob("*.*"):
        target = home / file.relative_to(RELEASED / "home")
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, target)
    return json_lines((RELEASED / "decisions.jsonl").read_text())


def as_released(rows):
    """Without the fields that have been added since."""
    names = json_lines((RELEASED / "decisions.jsonl").read_text())[0]
    return [{name: row[name] for name in names} for row in rows]
