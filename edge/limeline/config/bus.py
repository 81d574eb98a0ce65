"""The settings of the message bus. docs/messages.md is the reference."""

from pydantic import Field

from limeline.config.section import FilePath, Section

DEFAULT_ENDPOINT = "tcp://127.0.0.1:5555"


class BusConfig(Section):
    endpoint: str = DEFAULT_ENDPOINT
    silence_ms: float = Field(default=350, ge=150, le=60_000)
    uninspected_run: int = Field(default=20, ge=2, le=1_000_000)
    # Keys are named by their files, so that no error about this section can quote a secret.
    secret_key_file: FilePath | None = None
    allowed_key_files: tuple[FilePath, ...] = ()
    publisher_key_file: FilePath | None = None
