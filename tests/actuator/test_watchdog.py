import socket
import time

import pytest

from limeline.process.watchdog import Watchdog


@pytest.mark.parametrize("abstract", [False, True])
def test_systemd_hears_ready_once_and_then_a_limited_rate(tmp_path, monkeypatch, abstract):
    monkeypatch.chdir(tmp_path)
    name = f"@{tmp_path}"[:90] if abstract else "notify"
    monkeypatch.setenv("NOTIFY_SOCKET", name)
    monkeypatch.setenv("WATCHDOG_USEC", "2000000")
    watchdog, now_s = Watchdog(), [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: now_s[0])
    watchdog.feed()  # nobody listens yet, so READY must be said again
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(name.replace("@", "\0", 1))
        systemd.setblocking(False)
        for now_s[0] in (1, 1.1, 1.4, 1.6):
            watchdog.feed()
        assert [systemd.recv(99), systemd.recv(99)] == [b"READY=1\nWATCHDOG=1", b"WATCHDOG=1"]
        with pytest.raises(BlockingIOError):
            systemd.recv(99)
