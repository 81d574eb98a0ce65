"""The files that a configuration names, and which of them are secret."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from limeline.config.load import Config

# A key that is added later is taken for a secret until it is listed here.
_PUBLIC = "allowed_key_files", "publisher_key_file", "tls_certificate_file", "ca_file"
_LOGIN_IN_A_URL = re.compile(r"://[^\s\"']*:[^\s\"']*@")
_PASSWORD_FIELD = re.compile(r"(pass\w*|pwd?|token)=", re.IGNORECASE)


class NamedFile(NamedTuple):
    key: str
    path: Path

    @property
    def secret(self) -> bool:
        return self.key.rpartition(".")[2] not in _PUBLIC

    def name_beside(self, config_file: Path) -> str | None:
        """Its path from the configuration's folder. None if it lies outside, or is hidden: no restore writes those."""
        relative = Path(os.path.relpath(self.path, config_file.parent))
        return None if any(part.startswith(".") for part in relative.parts) else relative.as_posix()


def named_files(config: Config) -> list[NamedFile]:
    """But for the simulator's pictures, which are no part of a line."""
    return [file for name, section in config if name != "sim" for file in _within(section, name)]


def holds_a_password(config: Config, text: str) -> bool:
    """A camera's, even in a line that is commented out."""
    return bool(_LOGIN_IN_A_URL.search(text) or _PASSWORD_FIELD.search(str(config.camera.source)))


def _within(value: object, key: str) -> Iterator[NamedFile]:
    if isinstance(value, Path):
        yield NamedFile(key, value)
    elif isinstance(value, BaseModel):
        for name, inner in value:
            yield from _within(inner, f"{key}.{name}")
    elif isinstance(value, (tuple, list)):
        for inner in value:
            yield from _within(inner, key)
