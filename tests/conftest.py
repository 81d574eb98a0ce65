import importlib.util
import os
import shutil
import socket
import time
from dataclasses import replace
from pathlib import Path

import pytest

from belts_support import simulated_belt
from limeline.config.sim import SimConfig
from limeline.config.vision import LineConfig
from limeline.crop.watcher import Watcher
from limeline.model.folder import load_model
from limeline.pipeline import Pipeline
from limeline.score.inspector import Inspector
from limeline.sim.camera import Simulator
from limeline_calibration.sample import from_belt
from limeline_trainer.teach import TeachOptions, teach
from support import SMALL_BELT, need

os.environ.setdefault("NUMBA_DISABLE_JIT", "1")
DATA = Path(os.environ.get("LIMELINE_DATA", Path(__file__).parents[2] / "shared" / "data")).resolve()


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("LIMELINE_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def data():
    need(DATA.is_dir(), f"needs the real fruit in {DATA}: set LIMELINE_DATA")
    return DATA


@pytest.fixture(scope="session")
def u2netp(data):
    os.environ.setdefault("U2NET_HOME", str(data.parent / "models"))
    need(Path(os.environ["U2NET_HOME"], "u2netp.onnx").exists(), "needs u2netp.onnx in U2NET_HOME")


@pytest.fixture
def port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture
def endpoint(port):
    return f"tcp://127.0.0.1:{port}"


@pytest.fixture(scope="session")
def small_belt():
    """The belt model of SMALL_BELT, which `lime_model` carries."""
    return simulated_belt(**SMALL_BELT, fruit=150, defect_share=0, seed=100)


@pytest.fixture(scope="session")
def good_limes(small_belt):
    recording = Simulator(SimConfig(**SMALL_BELT, fruit=150, defect_share=0, seed=100)).recording()
    return from_belt(recording, Watcher(small_belt))


@pytest.fixture(scope="session")
def lime_model(good_limes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("limes")
    teach(good_limes, folder)
    return folder


@pytest.fixture(scope="session")
def paper_model(good_limes, tmp_path_factory):
    need(importlib.util.find_spec("torch"), "needs the train extra")
    folder = tmp_path_factory.mktemp("paper")
    teach(good_limes, folder, TeachOptions(arch="paper", epochs=2))
    return folder


@pytest.fixture(params=["lime_model", "paper_model"])
def each_model(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def inspector(lime_model):
    return Inspector.open(load_model(lime_model), "onnxruntime")


@pytest.fixture
def model_copy(lime_model, tmp_path):
    """A model that the test may change."""
    return shutil.copytree(lime_model, tmp_path / "model")


@pytest.fixture(scope="session")
def outcomes(small_belt, inspector):
    """Of 120 simulated limes, a third of them defective."""
    pipeline = Pipeline(small_belt, inspector, LineConfig(lanes=3), session="test")
    frames = Simulator(SimConfig(**SMALL_BELT, fruit=120, defect_share=0.3, seed=9)).recording().frames()
    return [outcome for frame in frames for outcome in pipeline.step(replace(frame, captured_at=time.time()))]
