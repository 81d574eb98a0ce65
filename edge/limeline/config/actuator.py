"""The settings of edge-actuator."""

from pydantic import Field

from limeline.config.section import Section


class ActuatorConfig(Section):
    delay_ms: float = Field(default=500, ge=0, le=600_000)
    dwell_ms: float = Field(default=30, gt=0, le=10_000)
