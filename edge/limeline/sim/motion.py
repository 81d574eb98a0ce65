"""How far the simulated belt has run at each frame."""

import numpy as np

from limeline.config.sim import SimConfig

# Seconds, and the speed that is reached by their end as a share of the usual: it speeds up, stops and creeps back.
_UNSTEADY = [(3, 1), (1, 1.3), (2, 1.3), (1, 0.5), (1, 1), (2, 1), (0.3, 0), (1, 0), (0.2, -0.15), (0.8, -0.15)]
_UNSTEADY += [(0.2, 0), (0.5, 0), (0.5, 1), (3, 1), (0.15, 0), (0.4, 0), (0.3, 1)]
_STEADY = [(20, 1)]


class Motion:
    """One cycle of the belt's running, repeated for ever."""

    def __init__(self, config: SimConfig) -> None:
        seconds, shares = np.array([(0, 1), *(_UNSTEADY if config.unsteady else _STEADY)]).T
        times = np.arange(round(seconds.sum() * config.fps) + 1) / config.fps
        steps = np.interp(times, seconds.cumsum(), shares) * config.speed_px_s / config.fps
        # A dropped frame is one that the recording simply lacks.
        kept = np.random.default_rng(config.seed).random(len(times)) >= config.dropped_share
        kept[[0, -1]] = True
        self._times_s, self._travels_px = times[kept], (steps.cumsum() - steps[0])[kept]
        self._waiting, self._fps = round(config.start_stopped_s * config.fps), config.fps

    def travel_px(self, frame: int) -> float:
        return self._cycled(self._travels_px, frame)

    def time_s(self, frame: int) -> float:
        return min(frame, self._waiting) / self._fps + self._cycled(self._times_s, frame)

    def frames_to(self, travel_px: float) -> int:
        """The first frame at which the belt has run that far."""
        cycles, rest_px = divmod(max(travel_px, 0), self._travels_px[-1])
        return self._waiting + int(cycles) * (len(self._travels_px) - 1) + int(np.argmax(self._travels_px >= rest_px))

    def _cycled(self, table: np.ndarray, frame: int) -> float:
        cycles, step = divmod(max(frame - self._waiting, 0), len(table) - 1)
        return float(cycles * table[-1] + table[step])
