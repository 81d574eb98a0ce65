"""Real gpiod settings and events, with only the kernel's line request replaced."""

from unittest.mock import create_autospec

import gpiod
import pytest
from gpiod.line import Direction, Edge, Value

from limeline.actuator.controller import Levels
from limeline.actuator.gpio import GpioCounter
from limeline.actuator.outputs import open_output, wire
from limeline.config.actuator import ActuatorConfig
from limeline.errors import InputError

CONFIG = {"output": "gpio", "permit_pin": 7, "divert_pin": 8, "lanes": [{"pin": 3}, {"pin": 4}], "active_low": True}
FORWARD = [(1, True), (2, True), (1, False), (2, False)]
BACKWARD = [(2, True), (1, True), (2, False), (1, False)]


@pytest.fixture
def kernel(monkeypatch):
    request_lines = create_autospec(gpiod.request_lines, return_value=create_autospec(gpiod.LineRequest, instance=True))
    request_lines.return_value.get_value.return_value = Value.INACTIVE
    monkeypatch.setattr(gpiod, "request_lines", request_lines)
    return request_lines


def test_lines_start_and_end_safe(kernel):
    config, lines = ActuatorConfig(**CONFIG), kernel.return_value
    output = open_output(config)
    settings = kernel.call_args.kwargs["config"]
    safe = {3: Value.INACTIVE, 4: Value.INACTIVE, 7: Value.INACTIVE, 8: Value.ACTIVE}
    assert {pin: line.output_value for pin, line in settings.items()} == safe
    assert all(line.active_low and line.direction == Direction.OUTPUT for line in settings.values())
    for _ in range(3):
        assert output.write(wire(config, Levels(frozenset({1}), permit=True, divert=False)))
    lines.set_values.assert_called_once_with(safe | {4: Value.ACTIVE, 7: Value.ACTIVE, 8: Value.INACTIVE})
    output.close(wire(config, Levels()))
    assert [call[:2] for call in lines.method_calls[-2:]] == [("set_values", (safe,)), ("release", ())]


def test_a_failed_write_is_reported_and_retried(kernel):
    config = ActuatorConfig(**CONFIG)
    output = open_output(config)
    kernel.return_value.set_values.side_effect = [OSError(19, "No such device"), None]
    assert not output.write(wire(config, Levels(permit=True)))
    assert output.write(wire(config, Levels())) and kernel.return_value.set_values.call_count == 2


def test_a_missing_chip_is_one_line(tmp_path):
    with pytest.raises(InputError, match="gpioinfo"):
        open_output(ActuatorConfig(**CONFIG, chip=str(tmp_path / "gpiochip")))


def read(kernel, counter, edges, first_seqno):
    kinds = {True: gpiod.EdgeEvent.Type.RISING_EDGE.value, False: gpiod.EdgeEvent.Type.FALLING_EDGE.value}
    kernel.return_value.read_edge_events.return_value = [
        gpiod.EdgeEvent(kinds[high], seqno * 10**9, pin, seqno, 0)
        for seqno, (pin, high) in enumerate(edges, first_seqno)
    ]
    return counter.read()


def test_two_channels_count_both_ways_and_own_up_to_missed_edges(kernel):
    counter = GpioCounter(ActuatorConfig(encoder={"pin_a": 1, "pin_b": 2}))
    assert read(kernel, counter, FORWARD * 3, 1) == [(12, 12)]
    assert read(kernel, counter, BACKWARD, 13) == [(16, 8)]
    assert read(kernel, counter, FORWARD, 30)[0] == (33, None)


def test_one_channel_counts_even_the_edges_that_the_kernel_dropped(kernel):
    counter = GpioCounter(ActuatorConfig(encoder={"pin_a": 1}))
    assert kernel.call_args.kwargs["config"][1].edge_detection == Edge.RISING
    assert read(kernel, counter, [(1, True)] * 2, 99) == [(100, 100)]
