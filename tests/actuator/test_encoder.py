from contextlib import closing

from limeline.actuator.encoder import Encoder
from support import wait_for


def test_an_unexpected_error_loses_the_count_and_the_thread_goes_on(caplog):
    class Counter:
        answers = iter([[(1.0, 5)], RuntimeError("a driver's bug"), RuntimeError("again"), [(2.0, 9)]])

        def read(self):
            if isinstance(answer := next(self.answers, []), Exception):
                raise answer
            return answer

        def close(self):
            pass

    counts = []
    with closing(Encoder(Counter())) as encoder:
        wait_for(lambda: counts.extend(count for _, count in encoder.readings()) or 9 in counts)
    assert counts == [5, None, None, 9]
    assert [message for message in caplog.messages if "Cannot use" in message] == [caplog.messages[0]]
    assert "a driver's bug" in caplog.messages[0]
