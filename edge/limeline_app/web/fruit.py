"""Stored fruit as the page shows them: lists, points for the scatter, and pictures with heat maps."""

import base64
import functools
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from limeline.engine.cpu import OnnxRuntimeEngine
from limeline.errors import LimelineError
from limeline.model.folder import Model, load_model, read_manifest
from limeline.model.manifest import Revision
from limeline.records.queries import Records, Row
from limeline.score.inspector import Inspector
from limeline.stills.heatmap import SIDE_PX, Heatmaps
from limeline_calibration.sample import Sample

_POINTS, _THUMBNAILS = 400, 24
_SHOWN = "id", "session", "captured_at", "lane", "verdict", "reason", "score", "lot", "label", "diameter_mm"


def stored_fruit(count: int, verdict: str | None) -> list[Row]:
    with closing(Records()) as records:
        return [{name: row[name] for name in _SHOWN} for row in records.pictured(count, verdict)]


def scatter() -> list[tuple[float, float, str]]:
    """The latest judged fruit. Another network's figures are on another scale, and are left out."""
    with closing(Records()) as records:
        rows = [row for row in records.latest(_POINTS) if None not in (row["log_density"], row["model"])]
    network = rows[0]["model"].partition("-")[0] if rows else ""
    return [(r["log_density"], r["reconstruction_error"], r["verdict"]) for r in rows if r["model"].startswith(network)]


@functools.lru_cache(maxsize=200)
def picture(number: int, session: str) -> bytes:
    """The view that decided, beside its heat map. Ids start again in new records, so the session is in the key."""
    with closing(Records()) as records:
        crops, judge = records.crops(number), records.judged_by(number)
    with suppress(LimelineError):  # with no model, or one that is gone, the fruit alone is shown
        if judge and (revision := _revision(*judge)):
            model, engine, heatmaps = _network(judge[0], revision.network.id)
            inspector = Inspector(replace(model, calibration=revision.calibration), engine)
            scores = inspector.belt.scores(inspector.measure(crops))
            return _jpeg(heatmaps.draw(crops[np.nan_to_num(scores).argmax()]))
    return _jpeg(cv2.resize(crops[len(crops) // 2, ..., :3], (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_CUBIC))


def would_pass(passed: Sample) -> dict[str, object]:
    """Known defects for someone to look at. An answer quotes `key`, so that it holds for these fruit alone."""
    crops = [views[0][..., :3] for views in passed.views()[:_THUMBNAILS]]
    return {
        "count": len(passed),
        "key": f"{int(np.bitwise_xor.reduce(passed.keys())):x}",
        "pictures": [f"data:image/jpeg;base64,{base64.b64encode(_jpeg(crop)).decode()}" for crop in crops],
    }


@functools.lru_cache(maxsize=1)
def _network(folder: Path, network_id: str) -> tuple[Model, OnnxRuntimeEngine, Heatmaps]:
    """Engines are large, and serve every calibration of their network."""
    model = load_model(folder, next(each for each in read_manifest(folder).history if each.network.id == network_id))
    return model, OnnxRuntimeEngine(model.taught.graph), Heatmaps(model)


@functools.lru_cache(maxsize=20)
def _revision(folder: Path, model_id: str) -> Revision | None:
    return next((each for each in read_manifest(folder).history if each.id == model_id), None)


def _jpeg(image: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()
