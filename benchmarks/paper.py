"""Draws the paper's figures for a model taught on the Fruits-360 limes.

    edge-train $LIMELINE_DATA/limes/train/good --arch paper --out MODEL
    python benchmarks/paper.py MODEL docs/paper.png

That set has no defective limes, so the defects are its test limes with dark marks painted on.
"""

from prelude import DATA

import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from limeline.model.folder import load_model
from limeline_app.workflows.gathering import Gatherer
from limeline_calibration.report.evaluation import Evaluation
from limeline_trainer.augment import with_marks

model, good, rng = load_model(Path(sys.argv[1])), Gatherer()(DATA / "limes/test/good"), np.random.default_rng(0)
marked = replace(good, crops=np.array([with_marks(crop, rng)[0] for crop in good.crops]))
report = Evaluation(model, good, marked).report(illustrated=True)
print(report, f"\n{len(model.taught.losses)} epochs; least validation loss {model.taught.losses[:, 1].min():.4f}")
error, density, scatter, _, loss = (cv2.imdecode(np.frombuffer(png, np.uint8), 1) for _, png in report.charts)
sheet = np.vstack([np.hstack([loss, scatter]), np.hstack([error, density])])
cv2.imwrite(sys.argv[2], cv2.resize(sheet, None, fx=0.7, fy=0.7, interpolation=cv2.INTER_AREA))
