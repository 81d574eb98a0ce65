"""The configured line, with the lanes and scale that have been set on it, for the frames that come now."""

import logging

from limeline.config.vision import LineConfig
from limeline.runtime.line_fit import LineFit, Remark, fit_line
from limeline.state.framing import Framing, note_first_framing
from limeline.state.line_settings import LineSettings
from limeline.track.lanes import lane_count

log = logging.getLogger(__name__)


class LineInForce:
    def __init__(self, configured: LineConfig) -> None:
        self.line = self._configured = configured
        self.fault: str | None = None  # why fruit cannot be given their lanes or their millimetres
        self._fitted: object = None
        self._logged: set[Remark] = set()

    @property
    def lanes(self) -> int:
        return lane_count(self.line)

    def fit(self, settings: LineSettings, shape: tuple[int, ...], axis: int | None) -> None:
        """Before each frame. `axis` is the picture's along which the belt runs, or None until it is learnt."""
        if self._fitted == (settings, shape, axis):
            return
        self._fitted = settings, shape, axis
        if axis is None:  # a fault now would stop the fruit that the belt is to be learnt from
            self.line, self.fault = settings.on(self._configured, shape), None
            return
        framing = Framing(frame_px=(shape[1], shape[0]), axis=axis)
        fit = fit_line(self._configured, settings, framing)
        self.line = fit.line
        self.fault = fit.misfits[0].word if fit.misfits else None
        if fit.doubt and fit.doubt.word == "lanes_unconfirmed":
            note_first_framing(fit.line.lane_edges_px, framing)
        self._log_news(fit)

    def _log_news(self, fit: LineFit) -> None:
        remarks = [*fit.misfits, fit.doubt] if fit.doubt else fit.misfits
        for remark in remarks:
            if remark not in self._logged:
                log.log(logging.WARNING if remark is fit.doubt else logging.ERROR, "%s", remark.text)
        self._logged = set(remarks)
