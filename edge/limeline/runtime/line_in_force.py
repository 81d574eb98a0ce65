"""The configured line, with the lanes and scale that have been set on it, for the frames that come now."""

from limeline.config.vision import LineConfig
from limeline.state.line_settings import LineSettings


class LineInForce:
    def __init__(self, configured: LineConfig) -> None:
        self.line = self._configured = configured
        self.fault: str | None = None  # why fruit cannot be given their lanes
        self._fitted: object = None

    @property
    def lanes(self) -> int:
        return len(self.line.lane_edges_px) + 1 if self.line.lane_edges_px else self.line.lanes or 1

    def fit(self, settings: LineSettings, shape: tuple[int, ...], axis: int | None) -> None:
        """Before each frame. `axis` is the picture's along which the belt runs, or None until it is learnt."""
        if self._fitted != (settings, shape, axis):
            self._fitted, self.line = (settings, shape, axis), settings.on(self._configured, shape)
