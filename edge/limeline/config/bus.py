"""The settings of the message bus. docs/messages.md is the reference."""

from pydantic import Field

from limeline.config.section import Section

DEFAULT_ENDPOINT = "tcp://127.0.0.1:5555"


class BusConfig(Section):
    endpoint: str = DEFAULT_ENDPOINT
    silence_ms: float = Field(default=350, ge=150, le=60_000)
