"""The settings of edge-web."""

from limeline.config.section import Section


class WebConfig(Section):
    listen: str = "127.0.0.1:8080"
