import sys
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from gpu_stand_ins import Driver, TensorRt
from limeline.capture.images import find_images, read_image
from limeline.config.sim import SimConfig
from limeline.engine.cpu import OnnxRuntimeEngine
from limeline.engine.half import to_half
from limeline.engine.plan import BATCHES, build_plan
from limeline.errors import Fault, InputError
from limeline.model.folder import load_model
from limeline.runtime.model_reloader import ModelReloader
from limeline.score.inspector import Inspector
from limeline.segment.belt_model import BeltModel
from limeline.segment.rembg import U2net
from limeline.sim.camera import Simulator
from limeline_calibration.calibrate import propose
from limeline_calibration.thresholds import Goal
from support import SMALL_BELT, need, wait_for


def open_engine(model, backend="auto"):
    return Inspector.open(model, backend).engine


@pytest.fixture
def rtx():
    try:
        import tensorrt_rtx
    except ImportError:
        need(False, "needs tensorrt-rtx, which is for x86 Linux")
    return tensorrt_rtx


@pytest.fixture
def trt(monkeypatch):
    trt = TensorRt(Driver())
    monkeypatch.setitem(sys.modules, "tensorrt", trt)
    monkeypatch.setitem(sys.modules, "pycuda", SimpleNamespace(driver=trt.driver))
    monkeypatch.setitem(sys.modules, "pycuda.driver", trt.driver)
    monkeypatch.setattr("limeline.engine.gpu.build_plan", trt.build)
    yield trt
    wait_for(lambda: trt.driver.pushed == 0)


@pytest.fixture
def model(lime_model):
    return load_model(lime_model)


@pytest.mark.parametrize("convert", [bytes, to_half])
def test_the_real_builder_takes_each_graph_in_each_precision(rtx, each_model, convert):
    assert len(build_plan(rtx, convert(load_model(each_model).taught.graph))) > 10_000


def test_the_real_parser_refusing_a_graph_is_a_fault(rtx):
    with pytest.raises(Fault, match="cannot read the graph"):
        build_plan(rtx, b"not onnx")


def test_batches_of_any_size_match_the_cpu_with_one_copy_each_way_and_no_new_buffers(trt, model, good_limes):
    trt.half_error = 0.5
    with closing(open_engine(model, "tensorrt")) as engine:
        buffers, kept = len(trt.driver.pinned), []
        for count in (1, 7, BATCHES[-1] + 3, 2):
            before = trt.driver.uploads
            kept.append((count, engine.infer(good_limes.crops[count : 2 * count])))
            assert trt.driver.uploads - before == trt.driver.downloads - before == -(-count // BATCHES[-1])
        assert len(trt.driver.pinned) == buffers
    for count, outputs in kept:
        expected = OnnxRuntimeEngine(model.taught.graph).infer(good_limes.crops[count : 2 * count])
        np.testing.assert_allclose(outputs.latent, expected.latent, atol=1e-2)
        np.testing.assert_allclose(outputs.errors, expected.errors, atol=1e-2)


@pytest.mark.parametrize(("half_error", "precision"), [(0.0, "FP16"), (0.3, "FP32"), (np.nan, "FP32")])
def test_fp16_is_used_only_where_it_keeps_the_scores(trt, model, half_error, precision, monkeypatch):
    monkeypatch.setattr("limeline.engine.half.to_half", lambda graph: graph + b"\x32\x05.half")  # a doc string
    trt.half_error = half_error
    assert precision in open_engine(model).name


def test_an_engine_is_built_once_and_again_if_its_cache_is_damaged(trt, model, home):
    open_engine(model)
    built = trt.built
    open_engine(model)
    assert trt.built == built
    for plan in (home / "engines").iterdir():
        plan.write_bytes(plan.read_bytes()[:-9])
    assert "tensorrt" in open_engine(model).name
    assert trt.built == 2 * built


@pytest.mark.parametrize(
    "call",
    [
        "deserialize_cuda_engine",
        "create_execution_context",
        "set_tensor_address",
        "set_input_shape",
        "execute_async_v3",
    ],
)
def test_a_call_that_fails_silently_is_noticed(trt, model, call):
    trt.failing = {call}
    with pytest.raises(Fault, match="TensorRT could not"):
        open_engine(model, "tensorrt")
    assert "onnxruntime" in open_engine(model, "auto").name


def test_close_calls_get_the_verdict_of_the_cpu(trt, lime_model, outcomes, monkeypatch):
    model = propose(lime_model, Goal(0.15)).new
    crops = [crop for outcome in outcomes for crop in outcome.fruit.crops]
    monkeypatch.setattr("limeline.engine.half.to_half", lambda graph: graph + b"\x32\x05.half")
    trt.half_error = 0.0003
    gpu, cpu = Inspector.open(model, "tensorrt"), Inspector.open(model, "onnxruntime")
    on_gpu, on_cpu = (each.still.scores(each.measure(crops)) for each in (gpu, cpu))
    close = np.abs(on_cpu - 1) < 0.04
    assert close.any() and np.abs(on_gpu - on_cpu)[on_cpu < 0.7].max() > 2e-4
    np.testing.assert_allclose(on_gpu[close], on_cpu[close], atol=1e-4)


def test_after_a_cuda_error_in_mid_run_the_cpu_sorts_until_the_gpu_is_back(trt, lime_model, monkeypatch):
    monkeypatch.setattr("limeline.runtime.model_reloader._FIRST_RETRY_S", 0.2)
    with closing(ModelReloader(lime_model, "auto", None)) as reloader:
        reloader.start(may_be_untaught=False, cpu_first=True)
        assert "onnxruntime" in reloader.setup.inspector.engine.name
        inspector = wait_for(reloader.take).inspector
        assert "tensorrt" in inspector.engine.name
        crops = inspector.model.taught.reference.crops
        expected = inspector.measure(crops)
        trt.driver.broken = True
        np.testing.assert_allclose(inspector.measure(crops), expected, rtol=0.02, atol=0.01)
        assert reloader.alarms == {"gpu_failed"} and "onnxruntime" in inspector.engine.name
        trt.driver.broken = False
        assert "tensorrt" in wait_for(reloader.take).inspector.engine.name
        wait_for(lambda: not reloader.alarms)


def test_rembg_runs_on_the_gpu_and_falls_back_to_the_cpu(trt, u2netp, data):
    network, image = U2net(), read_image(find_images(data / "photos/good")[0])
    expected = network.salience(image)
    network.move_to_gpu()
    np.testing.assert_allclose(network.salience(image), expected, atol=1e-3)
    assert trt.driver.uploads == 3  # to warm up, to prove it, and this image
    trt.driver.broken = True
    np.testing.assert_allclose(network.salience(image), expected, atol=1e-3)
    assert network.gpu is None


def test_asking_for_tensorrt_with_no_gpu_names_the_remedy(model, monkeypatch):
    monkeypatch.setitem(sys.modules, "pycuda", None)
    with pytest.raises(InputError, match="--backend auto"):
        open_engine(model, "tensorrt")


def test_the_real_builder_takes_the_belt_model(rtx, small_belt):
    assert len(build_plan(rtx, small_belt.belt.graph)) > 10_000


def test_the_belt_model_finds_the_same_on_the_gpu_and_the_cpu_takes_over_from_it(trt, small_belt):
    image = Simulator(SimConfig(**SMALL_BELT, start_loaded=True)).image(0)
    expected = [each.box for each in small_belt.detect(image)]
    with closing(BeltModel(small_belt.belt)) as model:
        model.move_to("tensorrt")
        assert "tensorrt" in model.engine.name and [each.box for each in model.detect(image)] == expected
        trt.failing.add("execute_async_v3")
        assert [each.box for each in model.detect(image)] == expected and "onnxruntime" in model.engine.name
