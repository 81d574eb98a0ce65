"""A stream of random numbers for each part of the scene, so that switching one part on changes no other."""

from enum import IntEnum

import numpy as np

from limeline.config.sim import SimConfig


class Stream(IntEnum):
    BODY = 1
    TINT = 2
    SHAKE = 3
    EXPOSURE = 4
    STAINS = 5
    FLOOR = 6
    ARM = 7


def random_for(config: SimConfig, stream: Stream, number: int = 0) -> np.random.Generator:
    return np.random.default_rng([config.seed, number, stream.value])
