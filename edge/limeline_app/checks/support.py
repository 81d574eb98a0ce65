"""The bundle for support. It is made from parsed values, never from copies of files, which might hold anything."""

import contextlib
import io
import json
import platform
import re
import subprocess
import zipfile
from dataclasses import asdict
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import cv2

from limeline.capture.names import without_secrets
from limeline.errors import InputError, first_line
from limeline.model.folder import read_manifest
from limeline.state.storage import write_file
from limeline_app.checks.engine import JETPACK_RELEASE
from limeline_app.checks.examination import Examination
from limeline_app.checks.finding import Finding

_REMOVED = "(removed)"
_SECRET_KEY = re.compile(r"pass|pwd|secret|token|hash|key|user|login", re.I)
_SECRET_TEXT = re.compile(r"\w+://\S+|\S*(?:pass\w*|pwd?|token|secret|key)=\S+", re.I)
_UNITS = ("edge-run", "edge-actuator", "edge-web", "edge-plc@*")


def save_bundle(path: Path, examination: Examination, findings: list[Finding]) -> None:
    files: dict[str, bytes | str] = {
        "findings.json": _json([asdict(finding) for finding in findings]),
        "configuration.json": _json(_without_secret_values(examination.config.model_dump(mode="json"))),
        "versions.json": _json(_versions()),
        "opencv.txt": cv2.getBuildInformation(),
        "journal.txt": without_secret_text(_journal()),
    }
    if examination.picture is not None:
        files["picture.jpg"] = cv2.imencode(".jpg", examination.picture)[1].tobytes()
    if examination.model_folder:
        with contextlib.suppress(InputError):  # the findings say what is wrong with it
            files["model.json"] = read_manifest(examination.model_folder).model_dump_json(indent=1)
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, file in files.items():
            archive.writestr(name, file)
    write_file(path, content.getvalue())


def without_secret_text(text: str) -> str:
    """Our own logs hold no secret, but a library or a driver may have printed one."""
    return _SECRET_TEXT.sub(lambda found: without_secrets(found[0]) if "://" in found[0] else _REMOVED, text)


def _without_secret_values(value: Any, key: str = "") -> Any:
    if value and _SECRET_KEY.search(key):
        return _REMOVED
    if isinstance(value, dict):
        return {name: _without_secret_values(inner, name) for name, inner in value.items()}
    if isinstance(value, list):
        return [_without_secret_values(inner) for inner in value]
    return without_secrets(value) if isinstance(value, str) else value


def _versions() -> dict[str, Any]:
    return {
        "system": platform.platform(),
        "jetpack": JETPACK_RELEASE.read_text() if JETPACK_RELEASE.exists() else None,
        "python": platform.python_version(),
        "packages": sorted({f"{package.name} {package.version}" for package in distributions()}),
    }


def _journal() -> str:
    command = ["journalctl", "--no-pager", "--lines=2000", "--output=short-iso", *(f"--unit={u}" for u in _UNITS)]
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=20)
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"No journal: {first_line(error)}."
    return done.stdout + done.stderr


def _json(value: Any) -> str:
    return json.dumps(value, indent=1)
