"""An MQTT client: each decision, and the line's health as a retained message with a last will."""

import contextlib
import json
import logging
import math
import re
import socket
import threading
import time
from typing import Any
from urllib.parse import quote

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode

from limeline.config.address import split_address
from limeline.config.plc import MqttConfig, PlcConfig
from limeline.errors import Fault, InputError, first_line
from limeline.plc.exchange import Exchange
from limeline.process.outage import Outage
from limeline.shots.intake import DecidedFruit

log = logging.getLogger(__name__)
_HEALTH_S = 1.0
_KEEPALIVE_S = 5
_BACKLOG = 5000
_OFFLINE = json.dumps({"online": False, "running": False, "state": "fault", "reason": "bridge_offline"})
_FROM_STATUS = {"session", "alarms", "model", "belt", "recipe", "lot", "learning", "learning_share"}


def topic_level(name: str) -> str:
    """A name must not add levels or wildcards, so all but letters, digits, spaces and `_.-~` is percent-encoded."""
    return re.sub(r"[^\w .-]", lambda found: quote(found[0], safe=""), name)


class MqttBridge:
    def __init__(self, exchange: Exchange, config: PlcConfig) -> None:
        self._exchange, self._config = exchange, config.mqtt
        self._root = f"{config.mqtt.prefix}/{topic_level(config.mqtt.line or socket.gethostname())}"
        self._outage = Outage(f"the broker at {config.mqtt.address}", "Check [plc.mqtt], and that the broker runs")
        self._unsent = 0
        self._threads: set[threading.Thread] = set()
        self._shown: object = None
        self._next_s = -math.inf
        # With a fixed id, the broker drops a dead connection when we return, and its will cannot follow our health.
        client = self._client = Client(CallbackAPIVersion.VERSION2, client_id=self._root)
        client.will_set(f"{self._root}/health", _OFFLINE, qos=1, retain=True)
        client.max_queued_messages_set(_BACKLOG * (2 if config.mqtt.details else 1))
        client.reconnect_delay_set(1, 2)
        client.on_connect, client.on_disconnect = self._on_connect, self._on_disconnect
        client.on_connect_fail = lambda *_: self._outage.begin("no connection could be made")
        _secure(client, config.mqtt)

    async def start(self) -> None:
        self._client.connect_async(*split_address(self._config.address), keepalive=_KEEPALIVE_S)
        others = set(threading.enumerate())
        self._client.loop_start()
        self._threads = set(threading.enumerate()) - others  # paho does not say which is its own
        log.info("Publishing under %s to %s.", self._root, self._config.address)

    async def update(self, fruit: list[DecidedFruit]) -> None:
        if not any(thread.is_alive() for thread in self._threads):
            raise Fault("The MQTT client's thread has died, so nothing is published. Start edge-plc again.")
        for one in fruit:
            self._publish(one)
        now_s, link = time.monotonic(), self._exchange.link
        shown = link.health(now_s), link.running(now_s), link.learning_feed(now_s), link.status and link.status.alarms
        if self._client.is_connected() and (shown != self._shown or now_s >= self._next_s):
            self._shown, self._next_s = shown, now_s + _HEALTH_S
            # QoS 0 overtakes a backlog of decisions, and is never resent once it is out of date.
            self._client.publish(f"{self._root}/health", json.dumps(self._health(now_s)), retain=True)

    async def close(self) -> None:
        self._client.on_disconnect = None
        with contextlib.suppress(RuntimeError, ValueError):  # raised while there is no connection
            self._client.publish(f"{self._root}/health", _OFFLINE, qos=1, retain=True).wait_for_publish(1)
        self._client.disconnect()
        self._client.loop_stop()

    def _publish(self, fruit: DecidedFruit) -> None:
        decision = fruit.decision
        if self._config.details:
            details = self._exchange.result_details(fruit)._asdict()
            del details["id"]  # there is no queue here: a result is known by its session and seq
            payload = json.dumps({"session": decision.session, "seq": decision.seq} | details)
            self._client.publish(f"{self._root}/details", payload, qos=1)
        sent = self._client.publish(f"{self._root}/{decision.topic.replace('.', '/')}", decision.to_json(), qos=1)
        self._unsent += sent.rc == MQTTErrorCode.MQTT_ERR_QUEUE_SIZE

    def _health(self, now_s: float) -> dict[str, object]:
        link, summary = self._exchange.link, self._exchange.summary(now_s)
        state, reason = link.health(now_s)
        about = link.status.model_dump(include=_FROM_STATUS) if link.status else {}
        counts = {name: getattr(summary, name) for name in ("accepted", "rejected", "uninspected", "dropped_frames")}
        losses = {"lost": link.lost, "unsent": self._unsent, "malformed": self._exchange.malformed}
        health = {"online": True, "running": link.running(now_s), "state": state, "reason": reason, "at": time.time()}
        return health | {"learning_feed": link.learning_feed(now_s)} | about | counts | losses

    def _on_connect(self, _client: Client, _data: object, _flags: object, code: Any, _properties: object) -> None:
        if code.is_failure:
            self._outage.begin(f"it refused the connection ({code})")
        else:
            self._outage.end()
            self._shown = None

    def _on_disconnect(self, *_: object) -> None:
        self._outage.begin("the connection was lost")


def _secure(client: Client, config: MqttConfig) -> None:
    if config.password_file and not config.username:
        raise InputError("[plc.mqtt] has a password_file but no username. Set one.")
    try:
        password = config.password_file.read_text("utf-8-sig").strip("\r\n") if config.password_file else None
    except (OSError, UnicodeError):
        raise InputError(f"Cannot read {config.password_file} as UTF-8 text. Check the file and its owner.") from None
    if config.username:
        client.username_pw_set(config.username, password)
    if config.tls or config.ca_file:
        try:
            client.tls_set(str(config.ca_file) if config.ca_file else None)
        except OSError as error:
            raise InputError(f"Cannot use {config.ca_file}: {first_line(error)}. Give a PEM certificate.") from error
