import random
from pathlib import Path

import pytest

from actuator.vision import LEARNING, decision, status
from limeline.config.bus import BusConfig
from limeline.config.plc import PlcConfig
from limeline.plc.exchange import Exchange
from limeline.plc.layout import INT_MAX, WIDE, Bits, Control, Faults, Flags, OrderState, Requests, Result, Summary
from limeline.state import line_settings
from limeline.state.live_requests import learning_feed_allowed, stop_learning_feed
from support import wait_for


def running(first_id=1, **config):
    exchange = Exchange(PlcConfig(**config), BusConfig(), first_id)
    exchange.hear(status(), 0)
    return exchange


def ids(exchange):
    return [result.id for result in exchange.report(0).results if result.id]


@pytest.mark.parametrize("handshake", [True, False])
@pytest.mark.parametrize("seed", range(12))
def test_no_result_is_lost_without_the_overrun_bit_or_given_to_the_wrong_fruit(handshake, seed):
    """A PLC with the logic of examples/handshake.st, whose scans and acknowledgements are sometimes lost."""
    chance, first_id = random.Random(seed), INT_MAX - 100
    exchange, taken, last_id, seq = running(first_id, handshake=handshake), [], 0, 0
    for scan in range(400):
        for _ in range(chance.randint(0, 3 if seed % 2 else 20) if scan < 350 else 0):
            exchange.hear(decision(seq, lane=seq % 7), 0)
            seq += 1
        if handshake and chance.random() < 0.1:
            continue
        window = [result for result in exchange.report(0).results if result.id]
        known = [result.id for result in window]
        for result in window[known.index(last_id) + 1 if last_id in known else 0 :]:
            assert (result.lane, result.id) == (result.seq % 7, (first_id - 1 + result.seq) % INT_MAX + 1)
            taken.append(result.seq)
            last_id = result.id
        if chance.random() > 0.1:
            exchange.control(Control(ack_id=last_id))
    assert taken == sorted(set(taken))
    assert bool(exchange.summary(0).bits & Bits.OVERRUN) == (len(taken) < seq) == (seed % 2 == 0)


def test_the_acknowledge_bit_takes_one_result_for_each_rise():
    exchange = running()
    for seq in range(3):
        exchange.hear(decision(seq), 0)
    assert ids(exchange) == [1, 2, 3] and exchange.summary(0).bits == Bits.READY | Bits.VALID
    for _ in range(5):
        exchange.control(Control(Requests.ACKNOWLEDGE))
    assert exchange.summary(0).bits == Bits.READY | Bits.ACKNOWLEDGED
    exchange.control(Control())
    assert ids(exchange) == [2, 3] and exchange.summary(0).bits & Bits.VALID


def test_a_result_that_was_never_shown_cannot_be_acknowledged():
    exchange = running()
    exchange.hear(decision(0), 0)
    for control in (Control(ack_id=1), Control(Requests.ACKNOWLEDGE, 1)):
        exchange.control(control)
    assert ids(exchange) == [1]


def test_a_gap_latches_until_the_reset():
    exchange = running()
    exchange.hear(decision(4), 0)
    exchange.tick(0, malformed=2)
    exchange.hear(status(seq=4, alarms=["focus_changed", "unheard_of"]), 5)
    summary = exchange.summary(5)
    assert (summary.faults, summary.latched) == (0, Faults.SEQ_GAP | Faults.MALFORMED)
    assert (summary.lost, summary.malformed, summary.alarms) == (4, 2, 2) and summary.bits & Bits.OVERRUN
    exchange.control(Control(Requests.RESET))
    exchange.tick(5, malformed=2)
    assert not exchange.summary(5).latched and not exchange.summary(5).bits & Bits.OVERRUN


def test_a_bridge_that_starts_in_mid_run_owns_up_to_what_it_missed():
    exchange = Exchange(PlcConfig(), BusConfig())
    assert exchange.summary(0).running == 0
    exchange.hear(status(seq=7), 0)
    assert exchange.summary(0).bits == Bits.READY | Bits.OVERRUN


def test_a_result_says_where_its_fruit_is():
    exchange = running(camera_latency_ms=10)
    belt = {"travel_px": 1000.0, "offset_px": 200.0, "speed_px_s": 1000.0, "mm_per_px": 0.5, "diameter_mm": 52.2}
    exchange.hear(decision(0, lane=2, score=1e30, published_at=50.04, captured_at=50.0, expires_at=50.5, **belt), 0)
    report = exchange.report(0.1)
    assert report.results[0] == Result(1, 2, Flags.EJECT | Flags.PLACED, 2, 150, 100, INT_MAX, 52, 400, 0)
    assert (report.summary.belt_mm, report.summary.speed_mm_s) == (575, 500)
    assert (len(report.registers()), len(report.integers())) == (120, 98)
    assert exchange.report(0.5).results[0].flags == Flags.EXPIRED


def test_nothing_is_ejected_unless_vision_is_running():
    exchange = running(rejects_only=True)
    for message in (status("untaught"), decision(0, "accept"), decision(1, "uninspected")):
        exchange.hear(message, 0)
    assert [(result.seq, result.flags) for result in exchange.report(0).results if result.id] == [(1, Flags.NOT_ARMED)]


@pytest.fixture
def recipes(monkeypatch):
    monkeypatch.setattr(line_settings, "load_model", lambda folder: None)
    for name in ("limes", "lemons"):
        (line_settings.make_recipe_folder(name) / line_settings.MANIFEST).touch()


@pytest.mark.parametrize(
    ("config", "number", "chosen"),
    [
        ({"recipes": ["lemons", "limes"]}, 2, "limes"),
        ({"recipes": ["limes", "lemons"]}, 2, "lemons"),
        ({}, 0, None),
        ({"allow_orders": False}, 1, None),
    ],
)
def test_the_plc_chooses_a_recipe_and_a_lot(recipes, config, number, chosen):
    exchange = running(**config)
    exchange.control(Control(Requests.SELECT_RECIPE | Requests.START_LOT, recipe=number, lot=70_000))
    if chosen:
        wait_for(lambda: line_settings.read_line_settings().lot)
        assert exchange.summary(0).order == OrderState.BUSY
        exchange.hear(status(recipe=chosen), 0)
    wait_for(lambda: exchange.summary(0).order != OrderState.BUSY)
    assert exchange.summary(0).order == (OrderState.DONE if chosen else OrderState.REFUSED)
    assert line_settings.read_line_settings() == (
        line_settings.LineSettings(recipe=chosen, lot="70000") if chosen else line_settings.LineSettings()
    )
    assert exchange.summary(0).recipe == (number if chosen else 0)


@pytest.mark.parametrize("allow_orders", [True, False])
def test_the_plc_allows_the_learning_feed_once_for_each_rise(allow_orders):
    exchange = running(allow_orders=allow_orders)
    exchange.control(Control(requests=16))
    wait_for(lambda: exchange.summary(0).order != OrderState.BUSY)
    assert exchange.summary(0).order == (OrderState.DONE if allow_orders else OrderState.REFUSED)
    assert learning_feed_allowed() == allow_orders
    stop_learning_feed()
    exchange.control(Control(requests=16))
    exchange.orders.close()
    assert not learning_feed_allowed()


def test_the_learning_feed_has_a_bit_of_its_own_and_is_never_ready():
    exchange = running()
    exchange.hear(status("starting", **LEARNING), 0)
    assert exchange.summary(0).bits == 0
    exchange.hear(status("starting", **LEARNING, learning_feed=True), 0)
    summary = exchange.summary(0)
    assert (summary.bits, summary.running, summary.state, summary.faults) == (32, 0, 0, 0)
    assert exchange.summary(0.4).bits == 0


@pytest.mark.parametrize(("alarm", "bit"), [("gpu_failed", 7), ("hides_black", 8), ("hides_white", 9)])
def test_an_alarm_keeps_its_bit(alarm, bit):
    exchange = running()
    exchange.hear(status(alarms=[alarm]), 0)
    assert exchange.summary(0).alarms == 1 << bit


@pytest.mark.parametrize("record", [Summary, Result, Control])
def test_the_documented_map_is_the_real_one(record):
    page, register = (Path(__file__).parents[2] / "docs" / "plc.md").read_text(), 0
    for index, name in enumerate(record._fields):
        registers = f"{register}, {register + 1}" if name in WIDE else register
        assert f"| {registers} | {index} | `{name}` |" in page
        register += 2 if name in WIDE else 1
