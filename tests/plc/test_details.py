"""The second block, on every bridge, against real peers."""

import asyncio
import json
import threading
from pathlib import Path

import pytest
from asyncua.sync import Client
from pylogix import PLC
from pymodbus.client import ModbusTcpClient

from actuator.vision import Vision, decision, status
from limeline.config.bus import BusConfig
from limeline.config.plc import PlcConfig
from limeline.errors import Fault
from limeline.plc.exchange import Exchange
from limeline.plc.layout import Bits, Faults, Flags, LineDetails, ResultDetails
from limeline.plc.mqtt import MqttBridge
from plc.peers import bridge, free_port, logix, mosquitto, watching
from support import wait_for

CLUMP = {"verdict": "uninspected", "reason": "clump", "length_px": 330.0}
BELT = {"travel_px": 1000.0, "speed_px_s": 1000.0, "mm_per_px": 0.5, "captured_at": 0.0}


@pytest.fixture
def peer():
    return free_port()


@pytest.fixture
def vision(endpoint):
    with Vision(endpoint) as vision:
        vision.says = {"lanes": 3, "view_px": 640, "fruit_px": 64.0}
        yield vision


def send(vision):
    vision.decide(length_px=100.0)
    vision.decide(**CLUMP)


def check(details, ids):
    epoch = details[0]
    assert epoch and len(details) == 88 and details[:8] == [epoch, 3, 176, 0, 0, 0, 0, 0]
    assert details[8:] == [ids[0], epoch, 50, 1, *[0] * 6, ids[1], epoch, 165, 3, *[0] * 66]


def test_modbus(endpoint, peer, vision):
    def read(address, count=1):
        return plc.read_input_registers(address, count=count)

    with bridge("modbus", endpoint, peer), ModbusTcpClient("127.0.0.1", port=peer) as plc:
        wait_for(lambda: read(0).registers[0])
        send(vision)
        wait_for(lambda: read(7).registers == [2])
        details = read(200, 88).registers
        plc.write_register(1, details[18])  # reading its details does not show a result
        check(details, read(0, 120).registers[24::12])
        assert read(220).registers == [165] and read(7).registers == [2]
        assert read(120).isError() and read(199, 2).isError() and read(287, 2).isError()


def test_opcua(endpoint, peer, vision):
    events = []

    class Handler:
        event_notification = staticmethod(events.append)

    with bridge("opcua", endpoint, peer), Client(f"opc.tcp://127.0.0.1:{peer}/") as client:
        line, report, details = (client.get_node(f"ns=2;s={name}") for name in ("Line", "report", "details"))
        kind = client.nodes.base_event_type.get_child("2:RejectEventType")
        client.create_subscription(20, Handler()).subscribe_events(line, kind)
        wait_for(lambda: report.read_value()[0])
        send(vision)
        wait_for(lambda: report.read_value()[28] and len(events) == 2)
        check(details.read_value(), report.read_value()[18::10])
    assert [(event.length_mm, event.shots) for event in events] == [(50, 1), (165, 3)]


def test_enip(endpoint, peer, vision, tmp_path):
    (tmp_path / "line.toml").write_text('[plc.enip]\ndetails_tag = "Limeline_Details"')
    with (
        logix(peer, "Limeline_Details=DINT[88]"),
        PLC("127.0.0.1", port=peer) as plc,
        bridge("enip", endpoint, peer, "--config", tmp_path / "line.toml"),
    ):
        wait_for(lambda: plc.Read("Limeline_Report[0]").Value)
        send(vision)
        wait_for(lambda: plc.Read("Limeline_Report[28]").Value)
        check(plc.Read("Limeline_Details", 88).Value, plc.Read("Limeline_Report", 98).Value[18::10])


def test_mqtt(endpoint, peer, vision, tmp_path):
    (tmp_path / "line.toml").write_text('[plc.mqtt]\nline = "a"\ndetails = true')
    with (
        mosquitto(peer, tmp_path),
        watching(peer) as last,
        bridge("mqtt", endpoint, peer, "--config", tmp_path / "line.toml"),
    ):
        wait_for(lambda: last.get("limeline/a/health", {}).get("running"))
        sent = vision.decide(**CLUMP)
        assert wait_for(lambda: last.get("limeline/a/decision/reject")) == json.loads(sent.to_json())
        details = last["limeline/a/details"]
    assert details.pop("epoch") and details == {"session": sent.session, "seq": 0, "length_mm": 165, "shots": 3}


def test_the_mqtt_bridge_ends_with_a_fault_if_its_client_s_thread_dies(peer, monkeypatch):
    died = threading.Event()
    monkeypatch.setattr(threading, "excepthook", lambda _: died.set())
    config = PlcConfig(mqtt={"address": f"127.0.0.1:{peer}"})
    mqtt = MqttBridge(Exchange(config, BusConfig()), config)
    mqtt._client.on_pre_connect = lambda *_: 1 / 0

    async def run():
        await mqtt.start()
        assert died.wait(30)
        for _ in range(3000):
            await mqtt.update([])
            await asyncio.sleep(0.01)

    with pytest.raises(Fault, match="thread has died"):
        asyncio.run(run())


def placed_exchange():
    exchange = Exchange(PlcConfig(), BusConfig())
    exchange.hear(status(**BELT), 0)
    exchange.hear(decision(0, offset_px=200.0, **BELT), 0)
    assert exchange.report(0).results[0].flags == Flags.EJECT | Flags.PLACED
    return exchange


@pytest.mark.parametrize(
    ("news", "fault"), [({"epoch": 1}, Faults.TRAVEL_LOST), ({"session": "b"}, Faults.NEW_SESSION)]
)
def test_a_result_of_another_epoch_is_not_placed_and_ready_drops(news, fault):
    exchange = placed_exchange()
    exchange.hear(status(**BELT | {"captured_at": 0.3} | news), 0.3)
    report, details = exchange.report(0.3), exchange.details()
    assert report.results[0].flags == Flags.EJECT and details.results[0].epoch != details.line.epoch
    assert report.summary.faults == fault and not report.summary.bits & Bits.READY


def test_the_belt_is_not_known_while_vision_is_blind():
    exchange = placed_exchange()
    exchange.hear(status("fault", reason="too_dark", seq=0, **BELT), 0.05)
    report = exchange.report(0.05)
    assert not report.summary.bits & Bits.BELT_KNOWN and report.results[0].flags == Flags.EJECT
    exchange.hear(status(seq=0, **BELT | {"captured_at": 0.4, "travel_px": 1200.0}), 0.4)
    report = exchange.report(0.4)
    assert report.results[0].flags & Flags.PLACED and report.summary.belt_mm - report.results[0].position_mm == 200


@pytest.mark.parametrize("record", [LineDetails, ResultDetails])
def test_the_documented_map_is_the_real_one(record):
    page = (Path(__file__).parents[2] / "docs" / "plc.md").read_text().partition("## The details")[2]
    assert all(f"\n| {index} | `{name}` |" in page for index, name in enumerate(record._fields))
