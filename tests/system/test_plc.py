"""edge-plc against real peers on loopback."""

import asyncio
import json
import shutil
import socket
import subprocess
import time

import pytest
from asyncua import Client, ua
from pylogix import PLC
from pymodbus.client import ModbusTcpClient

from actuator.vision import Vision
from limeline.config.plc import PlcConfig
from limeline.plc.layout import Bits, Faults, Flags, Result, Summary
from limeline.state.line_settings import read_line_settings
from plc.peers import bridge, free_port, listening, logix, mosquitto, watching
from support import need, refused, started, wait_for


@pytest.fixture
def peer():
    return free_port()


def unpack(integers):
    return Summary(*integers[:18]), [Result(*integers[at : at + 10]) for at in range(18, 98, 10) if integers[at]]


def test_modbus_register_0_follows_vision(endpoint, peer):
    with bridge("modbus", endpoint, peer), ModbusTcpClient("127.0.0.1", port=peer) as plc:

        def read(address):
            return plc.read_input_registers(address).registers[0]

        assert read(0) == 0
        with Vision(endpoint) as vision:
            for change, expected in [({}, 1), ({"state": "teaching"}, 0), ({"state": "running"}, 1)]:
                vars(vision).update(change)
                wait_for(lambda expected=expected: read(0) == expected)
            heartbeat, vision.frozen = read(1), True
            wait_for(lambda: read(0) == 0, 2)
            assert read(4) == Faults.STATUS_SILENT and read(1) != heartbeat
        with Vision(endpoint) as vision:
            wait_for(lambda: read(0) == 1)
            vision.send_garbage()
            wait_for(lambda: read(10) == 1)
            assert read(5) == Faults.STATUS_SILENT | Faults.NEW_SESSION | Faults.MALFORMED
        assert plc.read_input_registers(119, count=2).isError() and plc.write_coil(0, True).isError()
        with socket.create_connection(("127.0.0.1", peer)) as confused:
            confused.sendall(b"GET / HTTP/1.0\r\n\r\n")
            assert not plc.read_input_registers(0, device_id=255).isError()


def test_modbus_hands_every_result_to_a_50_ms_scan(endpoint, peer):
    with Vision(endpoint) as vision, bridge("modbus", endpoint, peer), ModbusTcpClient("127.0.0.1", port=peer) as plc:
        wait_for(lambda: plc.read_input_registers(0).registers[0])
        taken = []
        for scan in range(100):
            for _ in range(3 if scan < 20 else 0):
                vision.decide("accept" if vision.seq % 2 else "reject", lane=(vision.seq + 1) % 3)
            time.sleep(0.05)
            registers = plc.read_input_registers(0, count=120).registers
            for result in (registers[at : at + 12] for at in range(24, 120, 12) if registers[at]):
                taken.append((result[11], result[1], result[2]))
                plc.write_register(1, result[0])
            if len(taken) >= 60:
                break
        assert taken == [(seq, seq % 3, Flags.PLACED | seq % 2) for seq in range(60)]
        assert not registers[3] & Bits.OVERRUN and (registers[15], registers[17]) == (30, 30)


def test_mbpoll_reads_the_state_and_starts_a_lot(endpoint, peer):
    need(shutil.which("mbpoll"), "needs mbpoll")

    def mbpoll(*arguments):
        command = ["mbpoll", "-1", "-0", "-p", str(peer), *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    with Vision(endpoint), bridge("modbus", endpoint, peer, "--no-handshake"):
        wait_for(lambda: "[0]: \t1" in mbpoll("-t", "3", "-r", "0", "127.0.0.1"))
        mbpoll("-t", "4", "-r", "0", "127.0.0.1", "8", "0", "0", "1", "2")
        wait_for(lambda: "[9]: \t2" in mbpoll("-t", "3", "-r", "9", "127.0.0.1"))
    assert read_line_settings().lot == "65538"


def test_opcua_serves_the_report_methods_and_events(endpoint, peer):
    events = []

    class Handler:
        event_notification = staticmethod(events.append)

    async def until(read, condition):
        for _ in range(500):
            if condition(value := await read()):
                return value
            await asyncio.sleep(0.02)
        raise AssertionError(value)

    async def plc(vision):
        async with Client(f"opc.tcp://127.0.0.1:{peer}/") as client:
            line, running, report = (client.get_node(f"ns=2;s={name}") for name in ("Line", "running", "report"))
            await until(running.read_value, bool)
            kind = await client.nodes.base_event_type.get_child("2:RejectEventType")
            await (await client.create_subscription(20, Handler())).subscribe_events(line, kind)
            vision.decide("accept")
            vision.decide(lane=2, reason="blemish")
            _, results = unpack(await until(report.read_value, lambda report: len(unpack(report)[1]) == 2))
            assert [(result.seq, result.lane, result.flags & 1) for result in results] == [(0, 0, 0), (1, 2, 1)]
            await line.call_method("2:acknowledge", results[1].id)
            await until(report.read_value, lambda report: not unpack(report)[0].waiting and events)
            await line.call_method("2:start_lot", "../Año 7; DROP")
            await line.call_method("2:reset")
            for call in (("2:select_recipe", "none such"), ("2:start_lot", 5), ("2:acknowledge", "one")):
                with pytest.raises(ua.uaerrors.BadInvalidArgument):
                    await line.call_method(*call)
            with pytest.raises(ua.uaerrors.BadNotWritable):
                await running.write_value(ua.Variant(0, ua.VariantType.Int32))
            vision.frozen = True
            await until(running.read_value, lambda value: value == 0)
            vision.frozen = False
            await until(running.read_value, bool)

    with Vision(endpoint) as vision, bridge("opcua", endpoint, peer):
        asyncio.run(plc(vision))
    assert [(event.seq, event.lane, event.reason) for event in events] == [(1, 2, "blemish")]
    assert read_line_settings().lot == "../Año 7; DROP"


def test_mqtt_outlives_its_broker_and_leaves_a_will(endpoint, peer, tmp_path):
    (tmp_path / "line.toml").write_text('[plc.mqtt]\nline = "Línea #1/+"')
    root = "limeline/Línea %231%2F%2B"
    arguments = "mqtt", "--subscribe", endpoint, "--connect", f"127.0.0.1:{peer}", "--config", tmp_path / "line.toml"
    with Vision(endpoint) as vision, started("edge-plc", *arguments) as process:
        with mosquitto(peer, tmp_path), watching(peer) as last:
            wait_for(lambda: last.get(f"{root}/health", {}).get("running"))
            sent = vision.decide()
            assert wait_for(lambda: last.get(f"{root}/decision/reject")) == json.loads(sent.to_json())
            vision.frozen = True
            wait_for(lambda: last[f"{root}/health"]["reason"] == "status_silent", 2)
            vision.frozen = False
        with mosquitto(peer, tmp_path):
            with watching(peer) as last:
                wait_for(lambda: last.get(f"{root}/health", {}).get("running"))
            process.kill()
            with watching(peer) as last:
                wait_for(lambda: last.get(f"{root}/health", {}).get("reason") == "bridge_offline")


def test_mqtt_logs_in_and_keeps_its_password_out_of_the_log(endpoint, peer, tmp_path):
    need(shutil.which("mosquitto_passwd"), "needs mosquitto")
    subprocess.run(["mosquitto_passwd", "-c", "-b", tmp_path / "users", "box", "hunter2"], check=True)
    (tmp_path / "password").write_bytes(b"hunter2\r\n")
    (tmp_path / "line.toml").write_text('[plc.mqtt]\nline = "a"\nusername = "box"\npassword_file = "password"')
    with mosquitto(peer, tmp_path, f"password_file {tmp_path / 'users'}"), watching(peer, "box", "hunter2") as last:
        with bridge("mqtt", endpoint, peer, "--config", tmp_path / "line.toml") as process:
            wait_for(lambda: last.get("limeline/a/health", {}).get("online"))
        wait_for(lambda: not last["limeline/a/health"]["online"])
    assert "hunter2" not in process.log


def test_enip_exchanges_tags_with_a_plc_that_comes_and_goes(endpoint, peer):
    def read():
        return unpack(plc.Read("Limeline_Report", 98).Value)

    with Vision(endpoint) as vision, bridge("enip", endpoint, peer) as process:
        with logix(peer), PLC("127.0.0.1", port=peer) as plc:
            wait_for(lambda: read()[0].running)
            vision.decide(lane=3)
            (result,) = wait_for(lambda: read()[1])
            assert (result.lane, result.flags, result.offset_mm) == (3, Flags.EJECT | Flags.PLACED, 50)
            plc.Write("Limeline_Control", [8, result.id, 0, 42])
            wait_for(lambda: not read()[1] and read_line_settings().lot == "42")
            vision.frozen = True
            wait_for(lambda: not read()[0].running, 3)
            vision.frozen = False
            wait_for(lambda: read()[0].running)
        vision.decide()
        with logix(peer), PLC("127.0.0.1", port=peer) as plc:
            assert [result.seq for result in wait_for(lambda: read()[1])] == [1]
            process.terminate()
            process.wait(20)
            assert read()[0].running == 0


def test_every_default_is_on_loopback():
    config = PlcConfig()
    assert all(
        part.address.startswith("127.0.0.1:") for part in (config.modbus, config.opcua, config.mqtt, config.enip)
    )


def test_bad_addresses_are_one_line(endpoint, peer):
    assert "HOST:PORT" in refused("edge-plc", "modbus", "--subscribe", endpoint, "--listen", ":502")
    with socket.create_server(("127.0.0.1", peer)):
        assert "in use" in refused("edge-plc", "modbus", "--subscribe", endpoint, "--listen", f"127.0.0.1:{peer}")


def test_mqtt_over_tls_trusts_only_the_given_authority(endpoint, peer, tmp_path):
    need(shutil.which("openssl"), "needs openssl")
    for name in ("broker", "other"):
        request = f"req -x509 -newkey ed25519 -nodes -keyout {name}.key -out {name}.pem -subj /CN={name}"
        command = ["openssl", *request.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
        (tmp_path / f"{name}.toml").write_text(f'[plc.mqtt]\nline = "{name}"\nca_file = "{name}.pem"')
    plain = free_port()
    settings = f"certfile {tmp_path}/broker.pem\nkeyfile {tmp_path}/broker.key\nlistener {plain} 127.0.0.1"
    with mosquitto(peer, tmp_path, f"{settings}\nallow_anonymous true"):
        wait_for(lambda: listening(plain))
        with watching(plain) as last:
            with bridge("mqtt", endpoint, peer, "--config", tmp_path / "other.toml") as process:
                assert any("Cannot use the broker" in line for line in process.stderr)
            with bridge("mqtt", endpoint, peer, "--config", tmp_path / "broker.toml"):
                assert list(wait_for(lambda: last)) == ["limeline/broker/health"]
