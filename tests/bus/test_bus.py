import json
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import jsonschema
import pytest
import zmq

from actuator.vision import Vision, decision, status
from limeline.bus.encryption import make_keys
from limeline.bus.sockets import Publisher, Subscriber
from limeline.config.bus import BusConfig
from limeline.errors import InputError
from limeline.schema import json_schema
from support import refused, run, wait_for

ROOT = Path(__file__).parents[2]


@pytest.fixture
def raw(endpoint):
    """A bare publisher, and a subscriber that is known to have reached it."""
    with zmq.Context() as context, context.socket(zmq.XPUB) as socket, closing(Subscriber(endpoint)) as subscriber:
        socket.linger, socket.rcvtimeo = 0, 10_000
        socket.bind(endpoint)
        socket.recv(), socket.recv()
        yield socket, subscriber


def test_malformed_messages_are_counted_and_skipped(raw):
    socket, subscriber = raw
    good = decision(0).to_json()
    changes = [{"schema": 2}, {"seq": -1}, {"lane": 10**40}, {"travel_px": 1e300}, {"eject": False}, {"score": 1e999}]
    bodies = [b"", b"\xff", b"[]", b"[" * 9999, *(json.dumps(json.loads(good) | change).encode() for change in changes)]
    for body in [*bodies, good.replace("{", '{"new_field":1,').encode()]:
        socket.send_multipart([b"decision.reject", body])
    assert wait_for(lambda: list(subscriber.waiting())) == [decision(0)]
    assert subscriber.malformed == len(bodies)


def test_an_oversized_message_does_not_end_the_subscription(raw):
    socket, subscriber = raw
    socket.send_multipart([b"status", bytes(5 << 20)])
    heard = wait_for(
        lambda: socket.send_multipart([b"status", status().to_json().encode()]) or subscriber.receive(0), 9
    )
    assert heard == status()


def test_a_stalled_subscriber_never_blocks_the_publisher(endpoint):
    with closing(Publisher(endpoint)) as publisher, closing(Subscriber(endpoint)) as subscriber:
        wait_for(lambda: publisher.send(status()) or subscriber.receive(0.01))
        message, start_s = status(reason="x" * 500), time.monotonic()
        for _ in range(70_000):  # more than both queues and the kernel's buffers hold
            publisher.send(message)
        assert time.monotonic() - start_s < 30


def test_a_subscriber_takes_a_wildcard_for_this_box(port, endpoint):
    with Vision(endpoint), closing(Subscriber(f"tcp://*:{port}")) as subscriber:
        assert subscriber.receive(10).state == "running"


def test_bad_endpoints_are_one_line(endpoint):
    with closing(Publisher(endpoint)), pytest.raises(InputError, match="in use"):
        Publisher(endpoint)
    with pytest.raises(InputError, match="such as"):
        Subscriber("nonsense")


def test_curve_admits_only_the_allowed_keys(endpoint, tmp_path, caplog):
    vision, friend, stranger = (make_keys(tmp_path / name) for name in ("vision", "friend", "stranger"))
    box = BusConfig(secret_key_file=vision[1], allowed_key_files=[friend[0]])
    remote = [BusConfig(secret_key_file=keys[1], publisher_key_file=vision[0]) for keys in (friend, stranger)]
    with Vision(endpoint, box):
        subscribers = [Subscriber(endpoint, config) for config in (box, *remote, None)]
        assert subscribers[0].receive(10) and subscribers[1].receive(10)
        wait_for(lambda: "allowed_key_files" in caplog.text)
        assert not subscribers[2].receive(0.3) and not subscribers[3].receive(0.3)
        assert "refused the connection" in caplog.text
    with Vision(endpoint, box.model_copy(update={"allowed_key_files": (stranger[0],)})):
        assert wait_for(lambda: subscribers[2].receive(0.02), 10).state == "running"
    for subscriber in subscribers:
        subscriber.close()


def test_bad_keys_are_refused_and_never_quoted(endpoint, tmp_path):
    public, secret = make_keys(tmp_path / "a")
    secret.write_text(public.read_text() + 'secret-key = "hunter2"')
    for config, words in [
        (BusConfig(allowed_key_files=[public]), "no secret_key_file"),
        (BusConfig(secret_key_file=public), "no secret key"),
        (BusConfig(secret_key_file=tmp_path / "none"), "Cannot read"),
        (BusConfig(secret_key_file=secret), "not a CURVE key"),
    ]:
        for end in (Publisher, Subscriber):
            with pytest.raises(InputError, match=words) as caught:
                end(endpoint, config)
            assert "hunter2" not in str(caught.value)


def test_edge_keys_keeps_the_secret_private_and_never_overwrites(tmp_path):
    said, secret = run("edge-keys", tmp_path / "keys" / "vision"), tmp_path / "keys" / "vision.key_secret"
    assert secret.stat().st_mode & 0o777 == 0o600 and secret.read_text().split('"')[3] not in said.stdout
    assert "exists" in refused("edge-keys", tmp_path / "keys" / "vision")


def test_the_published_schema_is_current_and_fits():
    schema = json.loads((ROOT / "docs" / "messages.schema.json").read_text())
    assert schema == json_schema(), "Run: python -m limeline.schema > docs/messages.schema.json"
    for message in (decision(0), status()):
        jsonschema.validate(json.loads(message.to_json()), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"session": "a", "verdict": "maybe"}, schema)


def test_the_example_subscriber_runs(endpoint):
    command = [sys.executable, "-u", ROOT / "examples" / "subscriber.py", endpoint]
    with Vision(endpoint) as vision, subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as example:
        try:
            assert "running" in iter(lambda: example.stdout.readline().strip(), "")
            vision.decide(lane=2, reason="blemish")
            assert "eject fruit 0 in lane 2: blemish" in iter(lambda: example.stdout.readline().strip(), "")
        finally:
            example.kill()
