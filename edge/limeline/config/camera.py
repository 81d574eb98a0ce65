"""The settings of the camera."""

from pydantic import Field

from limeline.config.section import Section


class CameraConfig(Section):
    folder_fps: float = Field(default=30, gt=0, le=1000)
