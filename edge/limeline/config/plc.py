"""The settings of edge-plc."""

from limeline.config.section import Section


class PlcConfig(Section):
    pass
