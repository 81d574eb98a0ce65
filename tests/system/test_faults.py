"""Faults of the whole line. docs/faults.md lists these with the tests of all the others."""

import contextlib
import os
import select
import socket
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing

import pytest
from pymodbus.client import ModbusTcpClient
from pymodbus.exceptions import ModbusException

from limeline.model.folder import load_model
from limeline.records.queries import Records
from support import SMALL_BELT, Listener, json_lines, started, wait_for, write_config
from web.serving import free_port, serving

RECOVERY_S = 10
STEPPING_CLOCK = """
import os, time
true_time = time.time
time.time = lambda: true_time() + ({step} if os.path.exists({flag!r}) else 0)
"""


@pytest.fixture
def vision(model_copy, tmp_path, endpoint):
    config = write_config(tmp_path / "line.toml", sim=SMALL_BELT | {"speed_px_s": 500})
    return "edge-run", "--camera", "sim", "--config", config, "--model", model_copy, "--publish", endpoint, "--quiet"


def events(path):
    text = path.read_text() if path.exists() else ""
    return json_lines(text[: text.rfind("\n") + 1])


def actuator_state(path):
    return next((each["event"] for each in reversed(events(path)) if each["event"] in ("armed", "fault")), None)


def register_0(port):
    with contextlib.suppress(OSError, ModbusException), closing(ModbusTcpClient("127.0.0.1", port=port)) as client:
        return client.read_input_registers(0).registers[0]
    return None


def test_each_process_can_be_killed_and_started_again(vision, endpoint, model_copy, tmp_path):
    log, port, model = tmp_path / "shots.jsonl", free_port(), load_model(model_copy).id
    commands = {
        "vision": lambda: started(*vision),
        "actuator": lambda: started("edge-actuator", "--subscribe", endpoint, "--jsonl", log),
        "bridge": lambda: started("edge-plc", "modbus", "--subscribe", endpoint, "--listen", f"127.0.0.1:{port}"),
        "page": lambda: serving(endpoint),
    }
    with Listener(endpoint) as listener, contextlib.ExitStack() as stack:
        running = {name: stack.enter_context(start()) for name, start in commands.items()}

        def health():
            return actuator_state(log), register_0(port), running["page"].get("/health").status

        wait_for(lambda: health() == ("armed", 1, 200) and len(listener.decisions) > 10)
        for name, start in reversed(commands.items()):
            getattr(running[name], "process", running[name]).kill()
            if name == "vision":
                assert [decision["seq"] for decision in listener.decisions] == list(range(len(listener.decisions)))
                wait_for(lambda: health() == ("fault", 0, 503), 3)
            if name == "actuator":
                log.write_text("")
            running[name] = stack.enter_context(start())
            wait_for(lambda: health() == ("armed", 1, 200), RECOVERY_S)
    with closing(Records()) as records:
        assert records.last_id() > 0 and load_model(model_copy).id == model


class Cable:
    """A relay that can go silent as a cut cable does, with no connection closed."""

    def __init__(self, to_port):
        self.cut, self._to_port = False, to_port
        self._server = socket.create_server(("127.0.0.1", 0))
        self.endpoint = f"tcp://127.0.0.1:{self._server.getsockname()[1]}"
        self._closed = threading.Event()
        threading.Thread(target=self._relay, daemon=True).start()

    def close(self):
        self._closed.set()

    def _relay(self):
        ends, dead = {}, []
        while not self._closed.wait(0.002):
            if self.cut:
                dead, ends = dead + list(ends), {}
                continue
            for ready in select.select([self._server, *ends], [], [], 0)[0]:
                with contextlib.suppress(OSError, KeyError):
                    if ready is self._server:
                        near, far = ready.accept()[0], socket.create_connection(("127.0.0.1", self._to_port))
                        ends |= {near: far, far: near}
                    elif data := ready.recv(1 << 16):
                        ends[ready].sendall(data)
                    else:
                        ends.pop(ends.pop(ready)).close()
        for end in (self._server, *ends, *dead):
            end.close()


def test_a_cut_network_is_a_fault_until_it_is_mended(vision, endpoint, port, tmp_path):
    log = tmp_path / "shots.jsonl"
    with Listener(endpoint) as listener, started(*vision), closing(Cable(port)) as cable:
        wait_for(lambda: listener.decisions)
        with started("edge-actuator", "--subscribe", cable.endpoint, "--jsonl", log):
            wait_for(lambda: actuator_state(log) == "armed")
            cable.cut = True
            wait_for(lambda: actuator_state(log) == "fault", 3)
            cable.cut = False
            wait_for(lambda: actuator_state(log) == "armed", RECOVERY_S)
            assert "unjudged" in [each["event"] for each in events(log)]
        assert listener.status["state"] == "running"


@pytest.mark.parametrize("step", [400 * 86400, -7200])
def test_a_stepped_clock_loses_no_decision_and_no_shot(vision, endpoint, tmp_path, step):
    (tmp_path / "sitecustomize.py").write_text(STEPPING_CLOCK.format(flag=str(tmp_path / "stepped"), step=step))
    log = tmp_path / "shots.jsonl"
    with (
        Listener(endpoint) as listener,
        started("edge-actuator", "--subscribe", endpoint, "--jsonl", log),
        started(*vision, env=os.environ | {"PYTHONPATH": str(tmp_path)}),
    ):
        wait_for(lambda: len(listener.decisions) > 20)
        (tmp_path / "stepped").touch()
        wait_for(lambda: abs(listener.status["published_at"] - time.time()) > 3000)
        stepped = listener.decisions[-1]["seq"]
        wait_for(lambda: any(e["event"] == "fire" and e["seq"] > stepped for e in events(log)), RECOVERY_S)
        wait_for(lambda: actuator_state(log) == "armed", RECOVERY_S)
        decisions = listener.decisions
    assert [decision["seq"] for decision in decisions] == list(range(len(decisions)))
    with closing(Records()) as records:
        assert next(records.decisions())["seq"] == 0


def test_sorting_goes_on_while_the_records_cannot_be_written(vision, endpoint, home):
    with Listener(endpoint) as listener, started(*vision):
        wait_for(lambda: len(listener.decisions) > 5)
        with closing(sqlite3.connect(home / "records.sqlite")) as database:
            database.execute("BEGIN EXCLUSIVE")
            wait_for(lambda: "records_lost" in listener.status["alarms"])
            meanwhile = len(listener.decisions)
        wait_for(lambda: not listener.status["alarms"], RECOVERY_S)
    with closing(Records()) as records:
        assert meanwhile > 30 and [row["seq"] for row in records.decisions()][:meanwhile] == list(range(meanwhile))


def test_a_thread_that_dies_ends_a_command_with_a_fault():
    code = """
import threading
from limeline_app.terminal import command as cli

@cli.command()
def main():
    stop = cli.stop_on_signals()
    threading.Thread(target=lambda: 1 / 0, name="listener").start()
    while not stop.wait(0.05):
        pass

main([])
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60)
    assert done.returncode == 1 and "The thread listener has failed (ZeroDivisionError" in done.stderr
