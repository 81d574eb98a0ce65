"""How far the simulated belt has run at each frame."""

import bisect

import numpy as np

from limeline.config.sim import SimConfig

# Seconds, and the speed that is reached by their end as a share of the usual: it speeds up, stops and creeps back.
_UNSTEADY = [(3, 1), (1, 1.3), (2, 1.3), (1, 0.5), (1, 1), (2, 1), (0.3, 0), (1, 0), (0.2, -0.15), (0.8, -0.15)]
_UNSTEADY += [(0.2, 0), (0.5, 0), (0.5, 1), (3, 1), (0.15, 0), (0.4, 0), (0.3, 1)]
_STEADY = [(20, 1)]
_BRAKING_S = 0.3  # and as long to get going again


class Motion:
    """One cycle of the belt's running, repeated for ever. The one stop holds the cycle up."""

    def __init__(self, config: SimConfig) -> None:
        seconds, shares = np.array([(0, 1), *(_UNSTEADY if config.unsteady else _STEADY)]).T
        times = np.arange(round(seconds.sum() * config.fps) + 1) / config.fps
        steps = np.interp(times, seconds.cumsum(), shares) * config.speed_px_s / config.fps
        # A dropped frame is one that the recording simply lacks.
        kept = np.random.default_rng(config.seed).random(len(times)) >= config.dropped_share
        kept[[0, -1]] = True
        self._cycle_px = steps.cumsum() - steps[0]
        self._times_s, self._travels_px = times[kept], self._cycle_px[kept]
        self._stop_at_s, self._stop_for_s = config.stop_at_s, config.stop_for_s
        self._waiting, self._fps = round(config.start_stopped_s * config.fps), config.fps

    def travel_px(self, frame: int) -> float:
        if not self._stop_for_s:
            return self._cycled(self._travels_px, frame)
        cycles, step = divmod(self._steps_run(frame), len(self._cycle_px) - 1)
        return float(cycles * self._cycle_px[-1] + np.interp(step, np.arange(len(self._cycle_px)), self._cycle_px))

    def time_s(self, frame: int) -> float:
        return min(frame, self._waiting) / self._fps + self._cycled(self._times_s, frame)

    def frames_to(self, travel_px: float) -> int:
        """The first frame at which the belt has run that far."""
        cycles, rest_px = divmod(max(travel_px, 0), self._travels_px[-1])
        if not self._stop_for_s:
            step = int(np.argmax(self._travels_px >= rest_px))
            return self._waiting + int(cycles) * (len(self._travels_px) - 1) + step
        # Travel may go back, so the search is on the steps run, up to the last that falls short.
        short = int(cycles) * (len(self._cycle_px) - 1) + int(np.argmax(self._cycle_px >= rest_px)) - 1
        latest = self._waiting + short + int((self._stop_for_s + _BRAKING_S) * self._fps) + 2
        frame = bisect.bisect_left(range(latest), float(short), lo=self._waiting, key=self._steps_run)
        while self.travel_px(frame) < travel_px:
            frame += 1
        return frame

    def _steps_run(self, frame: int) -> float:
        """How many steps of the cycle the belt has made, each one frame's time at full pace."""
        start_s = self._waiting / self._fps
        now_s = max(self.time_s(frame), start_s)
        running_s = now_s - start_s - (self._lost_s(now_s) - self._lost_s(start_s))
        return round(running_s * self._fps, 6)  # so that a standing belt does not tremble by a rounding error

    def _lost_s(self, time_s: float) -> float:
        """The running time that the stop has cost by then."""
        since_s = time_s - self._stop_at_s
        return _ramp_area(since_s) - _ramp_area(since_s - _BRAKING_S - self._stop_for_s)

    def _cycled(self, table: np.ndarray, frame: int) -> float:
        cycles, step = divmod(max(frame - self._waiting, 0), len(table) - 1)
        return float(cycles * table[-1] + table[step])


def _ramp_area(time_s: float) -> float:
    """The integral of a share that rises from 0 to 1 in the braking time, and stays there."""
    rising_s = min(max(time_s, 0), _BRAKING_S)
    return rising_s**2 / (2 * _BRAKING_S) + max(time_s - _BRAKING_S, 0)
