import pytest

from actuator.remote_io import RemoteIO
from limeline.actuator.modbus import ModbusCounter, ModbusOutput
from limeline.config.actuator import ActuatorConfig, EncoderConfig
from limeline.errors import Fault
from support import wait_for


def test_only_our_coils_are_written_and_a_lost_module_is_found_again(port):
    output = ModbusOutput(ActuatorConfig(address=f"127.0.0.1:{port}", permit_pin=9, lanes=[{"pin": 3}, {"pin": 2}]))
    pins = {3: True, 2: False, 9: True}
    assert not output.write(pins)
    for _ in range(2):
        with RemoteIO(port) as module:
            wait_for(lambda: output.write(pins))
            assert module.written == pins
        wait_for(lambda: not output.write(pins))
    with pytest.raises(Fault, match="watchdog"):
        output.close(pins)


@pytest.mark.parametrize(
    ("words", "raw"),
    [
        ("high_first", lambda count: count),
        ("low_first", lambda count: count % 2**16 << 16 | count % 2**32 >> 16),
        ("one", lambda count: count % 2**16 << 16),
    ],
)
def test_the_count_wraps_both_ways(port, words, raw):
    counter, counts = ModbusCounter(EncoderConfig(address=f"127.0.0.1:{port}", words=words)), []
    assert counter.read() == []
    with RemoteIO(port) as module:
        for count in (-20, -1, 30, -5):
            module.count = lambda count=count: raw(count)
            counts.append(wait_for(counter.read)[0][1])
        counter.close()
    assert [count - counts[0] for count in counts] == [0, 19, 50, 15]
