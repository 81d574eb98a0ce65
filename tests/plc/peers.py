"""The programs at the other end of a bridge, each on a loopback port of its own."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys

import paho.mqtt.client as mqtt

from support import need, started, wait_for


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def serving(port, *command):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            wait_for(lambda: listening(port))
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def bridge(protocol, endpoint, peer, *arguments):
    with started("edge-plc", protocol, "--subscribe", endpoint, "--listen", f"127.0.0.1:{peer}", *arguments) as process:
        if protocol in ("modbus", "opcua"):
            assert "Serving" in process.stderr.readline()
        yield process
        process.terminate()
        process.log = process.communicate(timeout=20)[1]
        assert process.returncode == 0 and "Traceback" not in process.log, process.log


def mosquitto(port, folder, settings="allow_anonymous true"):
    program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
    need(program, "needs mosquitto")
    # As root it would change to a user who cannot read the test's folder.
    (folder / "mosquitto.conf").write_text(f"user root\nlistener {port} 127.0.0.1\n{settings}\n")
    return serving(port, program, "-c", folder / "mosquitto.conf")


def logix(port, *more_tags):
    tags = "Limeline_Report=DINT[98]", "Limeline_Control=DINT[4]", *more_tags
    return serving(port, sys.executable, "-m", "cpppo.server.enip", "--no-udp", "-a", f"127.0.0.1:{port}", *tags)


@contextlib.contextmanager
def watching(port, *login):
    last, client = {}, mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
    client.on_message = lambda _, __, message: last.update({message.topic: json.loads(message.payload)})
    if login:
        client.username_pw_set(*login)
    client.connect("127.0.0.1", port)
    client.subscribe("limeline/#", qos=1)
    client.loop_start()
    try:
        yield last
    finally:
        client.disconnect()
        client.loop_stop()
