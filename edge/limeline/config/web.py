"""The settings of edge-web. docs/web.md and docs/security.md are the reference."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from limeline.config.address import Address
from limeline.config.section import FilePath, Section

Language = Literal["en", "es"]


def _on_a_quarter(start: str) -> str:
    """The records count fruit by the quarter of an hour."""
    if not re.fullmatch(r"([01][0-9]|2[0-3]):(00|15|30|45)", start):
        raise ValueError("write a time on a quarter of an hour, such as 06:00 or 14:30")
    return start


def _host_name(name: str) -> str:
    if not re.fullmatch(r"[\w.-]{1,253}", name, re.ASCII):
        raise ValueError("write a name with no port, such as line-1.example")
    return name.lower()


class WebConfig(Section):
    listen: Address = "127.0.0.1:8080"
    name: str = Field(default="limeline", min_length=1, max_length=40)
    language: Language | None = None
    shifts: tuple[Annotated[str, AfterValidator(_on_a_quarter)], ...] = Field(
        default=("06:00", "14:00", "22:00"), min_length=1, max_length=12
    )
    hosts: tuple[Annotated[str, AfterValidator(_host_name)], ...] = ()
    # Secrets are named by their files, so that no error about this section can quote one.
    password_file: FilePath | None = None
    token_file: FilePath | None = None
    tls_certificate_file: FilePath | None = None
    tls_key_file: FilePath | None = None
