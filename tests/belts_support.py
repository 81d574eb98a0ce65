"""Learning belts for tests and benchmarks, and holding what they find against the truth."""

import functools
import json
import subprocess
import sys

import numpy as np

from limeline.config.sim import SimConfig
from limeline.crop.cutout import cut_from_belt
from limeline.segment.belt_model import BeltModel
from limeline.segment.survey import Survey
from limeline.sim.camera import Simulator
from limeline_trainer.belt.learn import learn_belt


def survey_of(frames, moves=300):
    return Survey.of(frames, moves)


def learn(frames):
    survey = survey_of(frames)
    return BeltModel(learn_belt(survey.pairs, survey.frame_px))


@functools.cache
def _learnt(config_json):
    return learn(Simulator(SimConfig.model_validate_json(config_json)).recording().frames())


def simulated_belt(**settings):
    """Learnt once, however many tests ask for it."""
    return _learnt(SimConfig(**settings).model_dump_json())


def mask_ious(belt, image, labels):
    """For each whole object that is found, how well its mask agrees with that of the true fruit at its centre."""
    for detection in belt.detect(image):
        true = labels == labels[int(detection.centre[1]), int(detection.centre[0])]
        if detection.whole and labels[true].any():
            cutout = cut_from_belt(image, detection)
            (x, y), (height, width) = cutout.corner, cutout.mask.shape
            common = np.count_nonzero(cutout.mask[true[y : y + height, x : x + width]])
            yield common / (np.count_nonzero(cutout.mask) + true.sum() - common)


def score_clip(clip, lines):
    """The lines of edge-run's --jsonl against the clip's truth, by the scorer that comes with the data."""
    command = [sys.executable, clip.parents[2] / "tools/score_clip.py", clip.with_suffix(".json")]
    return json.loads(
        subprocess.run(command, input="\n".join(lines), capture_output=True, text=True, check=True).stdout
    )
