"""The bus's latency, the firing error, peak memory, and the time to a fault. Run it on a quiet Linux machine.

    python benchmarks/ejection_latency.py [--seconds 20]

Vision is a stand-in process that publishes three lanes of 15 rejects a second. The peers are those of the tests.
"""

import argparse
import json
import logging
import multiprocessing
import os
import random
import re
import signal
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import numpy as np
from asyncua.sync import Client
from pylogix import PLC
from pymodbus.client import ModbusTcpClient

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from actuator.vision import Vision
from limeline.bus.sockets import Subscriber
from limeline.messages import Decision
from plc.peers import free_port, listening, logix, mosquitto, watching
from support import started, wait_for

# The stand-in's fruit are 50 mm past the middle of the picture, at 500 mm/s. The pulse is centred on them.
SETTINGS = "[actuator]\ndistance_mm = 200\ndwell_ms = 20\n[plc.mqtt]\nline = 'bench'\n"
FLIGHT_S = (200 - 50) / 500 - 0.010


def publish(endpoint):
    chance = random.Random(0)
    with Vision(endpoint) as vision:
        while True:
            time.sleep(chance.uniform(0, 2 / 45))
            now = time.time()
            # These two fields are free to carry the true time, since the stand-in's own clock is out on purpose.
            vision.decide(lane=vision.seq % 3, x_px=now, y_px=now + FLIGHT_S)


@contextmanager
def vision(endpoint):
    process = multiprocessing.get_context("spawn").Process(target=publish, args=(endpoint,))
    process.start()
    try:
        yield process
    finally:
        process.kill()
        process.join()


def spread(seconds):
    p50, p99, worst = np.percentile(np.abs(seconds) * 1000, [50, 99, 100])
    return f"p50 {p50:.2f} ms, p99 {p99:.2f} ms, worst {worst:.2f} ms, of {len(seconds)}"


def collect(process):
    events = []
    threading.Thread(target=lambda: [events.append(json.loads(line)) for line in process.stdout], daemon=True).start()
    return events


def timing(endpoint, options, seconds):
    with (
        vision(endpoint),
        closing(Subscriber(endpoint)) as subscriber,
        started("edge-actuator", *options, "--jsonl", "-") as actuator,
    ):
        events, latencies, due_at = collect(actuator), [], {}
        wait_for(lambda: any(event["event"] == "fire" for event in events))
        list(subscriber.waiting())
        end_s = time.monotonic() + seconds
        while time.monotonic() < end_s:
            if isinstance(message := subscriber.receive(0.1), Decision):
                latencies.append(time.time() - message.x_px)
                due_at[message.seq] = message.y_px
        time.sleep(2 * FLIGHT_S)
        fired_at = {event["seq"]: event["at"] for event in events if event["event"] == "fire"}
    errors = [fired_at[seq] - at for seq, at in due_at.items() if seq in fired_at]
    print(f"Publisher to subscriber: {spread(latencies)}")
    print(f"Firing error:            {spread(errors)}; {len(due_at) - len(errors)} not fired")


def open_probe(name, options, folder, stack):
    """Start that process. Returns it, and a function that says whether its peer sees a running line."""
    if name == "actuator":
        process = stack.enter_context(started("edge-actuator", *options, "--jsonl", "-"))
        events = collect(process)
        states = lambda: (event["event"] for event in events[::-1] if event["event"] in ("armed", "fault"))  # noqa: E731
        return process, lambda: next(states(), None) == "armed"
    port = free_port()
    if name in ("mqtt", "enip"):
        stack.enter_context(mosquitto(port, folder) if name == "mqtt" else logix(port))
    process = stack.enter_context(started("edge-plc", name, *options, "--listen", f"127.0.0.1:{port}"))
    if name in ("modbus", "opcua"):
        process.stderr.readline()
    wait_for(lambda: listening(port))
    if name == "modbus":
        modbus = stack.enter_context(ModbusTcpClient("127.0.0.1", port=port))
        return process, lambda: modbus.read_input_registers(0).registers[0]
    if name == "opcua":
        return process, stack.enter_context(Client(f"opc.tcp://127.0.0.1:{port}/")).get_node(
            "ns=2;s=running"
        ).read_value
    if name == "mqtt":
        last = stack.enter_context(watching(port))
        return process, lambda: last.get("limeline/bench/health", {}).get("running")
    plc = stack.enter_context(PLC("127.0.0.1", port=port))
    return process, lambda: plc.Read("Limeline_Report[0]").Value


def until(running, wanted):
    start_s = time.monotonic()
    while bool(running()) != wanted:
        assert time.monotonic() < start_s + 30, "timed out"
        time.sleep(0.005)
    return f"{(time.monotonic() - start_s) * 1000:.0f} ms"


def faults(name, endpoint, options, folder, seconds):
    with ExitStack() as stack:
        process, running = open_probe(name, options, folder, stack)
        with vision(endpoint) as publisher:
            until(running, True)
            time.sleep(seconds)
            os.kill(publisher.pid, signal.SIGSTOP)
            frozen = until(running, False)
            os.kill(publisher.pid, signal.SIGCONT)
            thawed = until(running, True)
            publisher.kill()
            killed = until(running, False)
        with vision(endpoint):
            until(running, True)
        peak_mb = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1024
    print(f"{name:<9} peak {peak_mb:.0f} MB; fault {frozen} after SIGSTOP, {killed} after SIGKILL; recovery {thawed}")


def main():
    logging.getLogger("asyncua").setLevel(logging.ERROR)
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=float, default=20, help="how long to time shots for")
    seconds, endpoint = parser.parse_args().seconds, f"tcp://127.0.0.1:{free_port()}"
    with tempfile.TemporaryDirectory() as folder:
        os.environ["LIMELINE_HOME"] = folder
        Path(folder, "line.toml").write_text(SETTINGS)
        options = "--subscribe", endpoint, "--config", Path(folder, "line.toml")
        timing(endpoint, options, seconds)
        for name in ("actuator", "modbus", "opcua", "mqtt", "enip"):
            faults(name, endpoint, options, Path(folder), seconds / 10)


if __name__ == "__main__":
    main()
