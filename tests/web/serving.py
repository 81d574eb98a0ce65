"""The real edge-web on a free port, and a plain HTTP client for it."""

import contextlib
import http.client
import json
import socket
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from prometheus_client.parser import text_string_to_metric_families

from limeline.config.vision import RecordsConfig
from limeline.records.recorder import Recorder
from support import command_line, wait_for


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Web:
    def __init__(self, process, port, log_path, tls=None):
        self.process, self.port, self._log_path, self._tls = process, port, log_path, tls
        self.url = f"http://127.0.0.1:{port}"

    @property
    def log(self):
        return self._log_path.read_text()

    @property
    def peak_mb(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6

    def send(self, method, path, body=None, **headers):
        secure = {"context": self._tls} if self._tls else {}
        kind = http.client.HTTPSConnection if secure else http.client.HTTPConnection
        with contextlib.closing(kind("127.0.0.1", self.port, timeout=60, **secure)) as connection:
            connection.request(method, path, body, {name.replace("_", "-"): text for name, text in headers.items()})
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())

    def get(self, path, **headers):
        return self.send("GET", path, **headers)

    def post(self, path, fields, **headers):
        return self.send("POST", path, json.dumps(fields), **{"content_type": "application/json"} | headers)

    def change(self, name, /, **fields):
        return self.post(f"/api/{name}", fields)

    def state(self):
        return self.get("/api/state").json

    def metric(self, name, **labels):
        """The sum of the series with these labels, or None if there is none."""
        families = text_string_to_metric_families(self.get("/metrics").body.decode())
        found = [s.value for f in families for s in f.samples if s.name == name and labels.items() <= s.labels.items()]
        return sum(found) if found else None

    def _answers(self):
        assert self.process.poll() is None, self.log
        with contextlib.suppress(ConnectionError):
            return self.get("/health")


@contextlib.contextmanager
def serving(endpoint, *arguments, host="127.0.0.1", port=None, tls=None):
    port = port or free_port()
    line = command_line("edge-web", "--subscribe", endpoint, "--listen", f"{host}:{port}", *arguments)
    with tempfile.NamedTemporaryFile() as log, subprocess.Popen(line, stderr=log) as process:
        try:
            wait_for((web := Web(process, port, Path(log.name), tls))._answers, 60)
            yield web
            assert "Traceback" not in web.log, web.log
        finally:
            process.kill()


def record(outcomes, folder):
    """As edge-run would, with the picture of every fruit."""
    with contextlib.closing(Recorder(RecordsConfig(accept_every=1))) as recorder:
        for outcome in outcomes:
            recorder.add(outcome, folder.resolve())
