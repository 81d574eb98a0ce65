"""edge-actuator on real sockets, with a Modbus I/O module for its hardware."""

import signal
import subprocess
import sys
import time

import pytest

from actuator.remote_io import RemoteIO
from actuator.vision import Vision
from plc.peers import free_port
from support import command_line, json_lines, refused, started, wait_for

VALVE, PERMIT = 1, 5


@pytest.fixture
def module_port():
    return free_port()


@pytest.fixture
def arguments(tmp_path, endpoint, module_port):
    def write(settings):
        wiring = f'output = "modbus"\naddress = "127.0.0.1:{module_port}"\npermit_pin = {PERMIT}'
        lanes = f"lanes = [{{pin = 0}}, {{pin = {VALVE}}}]\ntolerance_mm = 300\ntolerance_ms = 1000"
        (tmp_path / "line.toml").write_text(f"[actuator]\n{wiring}\n{lanes}\n{settings}")
        return "edge-actuator", "--subscribe", endpoint, "--config", tmp_path / "line.toml", "--jsonl", "-"

    return write


def until(process, *names):
    for line in process.stdout:
        if (event := json_lines(line)[0])["event"] in (*names, "late", "abandoned"):
            return event
    raise AssertionError(process.stderr.read())


def test_with_no_configuration_it_fires_after_a_delay_and_faults_on_silence(endpoint):
    with Vision(endpoint) as vision, started("edge-actuator", "--subscribe", endpoint, "--jsonl", "-") as process:
        until(process, "armed")
        vision.send_garbage()
        vision.decide("accept")
        sent_at = time.time()
        vision.decide(lane=2)
        shot = until(process, "fire")  # or late, if this machine was too busy to be on time
        assert (shot["seq"], shot["lane"]) == (1, 2) and 0.45 < shot["at"] - sent_at < 2
        vision.frozen = True
        assert until(process, "fault")["reason"] == "status_silent"
        vision.frozen = False
        assert until(process, "unjudged")["seconds"] > 0.3 and until(process, "armed")
        process.terminate()
        assert until(process, "stopped")["malformed"] == 1 and process.wait(10) == 0


def test_it_fires_by_a_plc_s_encoder_and_drops_the_permit(endpoint, module_port, arguments):
    encoder = f'[actuator.encoder]\nsource = "modbus"\naddress = "127.0.0.1:{module_port}"\nmm_per_count = 0.5'
    with (
        RemoteIO(module_port) as module,
        Vision(endpoint) as vision,
        started(*arguments(f"distance_mm = 100\n{encoder}")) as process,
    ):
        wait_for(lambda: PERMIT in module.on)
        time.sleep(0.1)
        vision.decide(lane=1)
        vision.frozen = True
        wait_for(lambda: PERMIT not in module.on, 2)
        assert all(coil != VALVE for _, coil, _ in module.history)  # the belt has not moved
        module.count = lambda: 101
        assert until(process, "fire")["event"] == "fire"
        wait_for(lambda: [on for _, coil, on in module.history if coil == VALVE] == [True, False])
        vision.frozen = False
        wait_for(lambda: PERMIT in module.on)


@pytest.mark.parametrize("end", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_no_valve_stays_open(endpoint, module_port, arguments, end):
    with RemoteIO(module_port) as module, Vision(endpoint) as vision:
        with started(*arguments("delay_ms = 50\ndwell_ms = 10000")) as process:
            wait_for(lambda: PERMIT in module.on)
            vision.decide(lane=1)
            wait_for(lambda: VALVE in module.on)
            process.send_signal(end)
            process.wait(10)
        assert any(module.written.values()) == (end == signal.SIGKILL)
        wait_for(lambda: not module.on, 3)


def test_lanes_that_are_not_the_valves_drop_the_permit_and_say_why(endpoint, module_port, arguments):
    with RemoteIO(module_port) as module, Vision(endpoint) as vision, started(*arguments("")) as process:
        wait_for(lambda: PERMIT in module.on)
        vision.says = {"lanes": 1}
        assert any("Set line.lanes = 2" in line for line in process.stderr)
        wait_for(lambda: PERMIT not in module.on)
        vision.says = {"lanes": 2}
        wait_for(lambda: PERMIT in module.on)


def test_a_dead_module_is_a_fault_until_it_is_back(endpoint, module_port, arguments):
    with Vision(endpoint), started(*arguments("")) as process:
        assert until(process, "fault")["reason"] == "output_failed"
        with RemoteIO(module_port) as module:
            wait_for(lambda: PERMIT in module.on)


def test_shadow_mode_leaves_the_module_alone(endpoint, module_port, arguments):
    with RemoteIO(module_port) as module, Vision(endpoint) as vision:
        with started(*arguments("delay_ms = 0"), "--shadow") as process:
            until(process, "armed")
            vision.decide()
            assert until(process, "shadow")["event"] == "shadow"
        assert not module.written


def test_the_test_shot_corrects_the_distance(endpoint, module_port, arguments):
    command = command_line(*arguments("distance_mm = 200"), "--test-shot", 1)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with (
        RemoteIO(module_port) as module,
        Vision(endpoint) as vision,
        subprocess.Popen(command, text=True, **pipes) as process,
    ):
        try:
            process.stdin.write("nonsense\n-35\n0\n")
            process.stdin.close()
            for _ in range(2):
                until(process, "armed")
                sent = [
                    vision.decide(verdict, lane=lane) for verdict, lane in [("reject", 0), ("accept", 1), ("reject", 1)]
                ]
                assert until(process, "fire")["seq"] == sent[1].seq
            assert process.wait(10) == 0 and "distance_mm = 165" in process.stderr.read()
            assert json_lines(process.stdout.read()) == []
        finally:
            process.kill()
        assert [coil for _, coil, on in module.history if on and coil != PERMIT] == [VALVE, VALVE]


def test_real_outputs_are_refused_with_no_permit_or_gate(endpoint, tmp_path):
    (tmp_path / "line.toml").write_text(f'[actuator]\noutput = "gpio"\nchip = "{tmp_path}/chip"\nlanes = [{{pin = 1}}]')
    assert "permit_pin" in refused("edge-actuator", "--subscribe", endpoint, "--config", tmp_path / "line.toml")


def test_the_subscribers_load_no_vision_library():
    modules = ", ".join(f"limeline.{name}" for name in ("actuator.service", "config.load", "plc.service"))
    code = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"cv2", "onnxruntime", "sklearn", "torch"} & set(loaded)
