"""The GPU, and each engine's agreement with the model and its speed."""

import shutil
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from limeline.bench.engines import time_batch
from limeline.engine.choice import backends_present
from limeline.engine.gpu import Gpu
from limeline.errors import Fault
from limeline.model.folder import Model
from limeline.score.inspector import Inspector
from limeline.score.parity import score_gap
from limeline.track.views import VIEWS
from limeline_app.checks.finding import Finding, judged

JETPACK_RELEASE = Path("/etc/nv_tegra_release")
_BATCH = 16
_ENGINE_SHARE = 0.5  # of the loop's time; the rest finds and follows the fruit
_FEWEST_FRUIT_S = 10


def check_gpu() -> Finding:
    try:
        gpu = Gpu()
    except Fault as error:
        if not (JETPACK_RELEASE.exists() or shutil.which("nvidia-smi")):
            return Finding("gpu", "skip", "No NVIDIA driver is installed, so the CPU sorts.")
        remedy = "The CPU sorts. Run deploy/install.sh --gpu, and check that this user is in groups video and render."
        return Finding("gpu", "warn", f"{error} {remedy}")
    driver, cuda = gpu.cuda.get_driver_version(), ".".join(map(str, gpu.cuda.get_version()[:2]))
    fact = (
        f"{gpu.name}, with TensorRT {gpu.trt.__version__}, pycuda built for CUDA {cuda}, "
        f"and a driver for CUDA {driver // 1000}.{driver % 1000 // 10}."
    )
    unknown = gpu.trt.__version__.partition(".")[0] not in ("10", "11")
    return judged("gpu", fact, unknown, "Install TensorRT 10 or 11.")


def check_engines(model: Model) -> Iterator[Finding]:
    for backend in backends_present():
        try:
            with closing(Inspector.open(model, backend, quiet=True)) as inspector:
                name, gap = inspector.engine.name, score_gap(inspector.engine, model)
                crop_ms = time_batch(inspector, _BATCH)["score_ms"] / _BATCH
        except Fault as error:
            yield Finding("engine", "FAIL", f"{error} Teach the model again, or run with --backend onnxruntime.")
            continue
        yield Finding("engine", "ok", f"{name} gives the model's reference scores within {gap:.1g}.")
        fruit_s = _ENGINE_SHARE * 1000 / (VIEWS * crop_ms)
        fact = f"{name} takes {crop_ms:.2f} ms a crop, enough for about {fruit_s:.0f} fruit a second."
        yield judged("speed", fact, fruit_s < _FEWEST_FRUIT_S, "Stop other programs, and check the power mode.")
