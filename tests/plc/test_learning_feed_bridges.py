"""The learning feed over the bridges that do not use the control's bits."""

import asyncio

from asyncua import Client

from actuator.vision import LEARNING, Vision
from limeline.state.live_requests import learning_feed_allowed
from plc.peers import free_port, mosquitto, watching
from support import started, wait_for


def test_an_opcua_method_allows_it(endpoint):
    async def allow():
        async with Client(f"opc.tcp://127.0.0.1:{peer}/") as client:
            await client.get_node("ns=2;s=Line").call_method("2:allow_learning_feed")

    peer = free_port()
    with started("edge-plc", "opcua", "--subscribe", endpoint, "--listen", f"127.0.0.1:{peer}") as bridge:
        assert "Serving" in bridge.stderr.readline()
        asyncio.run(allow())
    assert learning_feed_allowed()


def test_mqtt_health_shows_it_only_while_vision_is_alive(endpoint, tmp_path):
    def health():
        return next(iter(last.copy().values()), {})

    peer = free_port()
    arguments = "mqtt", "--subscribe", endpoint, "--connect", f"127.0.0.1:{peer}"
    with Vision(endpoint) as vision, mosquitto(peer, tmp_path), watching(peer) as last, started("edge-plc", *arguments):
        vision.state, vision.says = "starting", LEARNING | {"learning_feed": True}
        wait_for(lambda: health().get("learning_feed"))
        assert (health()["running"], health()["learning"]) == (False, "watching")
        vision.frozen = True
        wait_for(lambda: not health()["learning_feed"])
