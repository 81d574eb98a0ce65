"""An OPC UA server: the report as variables, the PLC's requests as methods, and an event for each reject."""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable
from datetime import datetime, timezone
from typing import Any

from limeline.config.plc import PlcConfig
from limeline.errors import InputError
from limeline.plc.exchange import Exchange
from limeline.plc.layout import Result, ResultDetails
from limeline.plc.service import check_can_listen
from limeline.shots.intake import DecidedFruit

try:
    from asyncua import Node, Server, ua
except ImportError as error:
    raise InputError("OPC UA needs the asyncua package. Install the extra: pip install '.[opcua]'") from error

log = logging.getLogger(__name__)
NAMESPACE = "urn:limeline"
_PERIOD_S = 0.02
_ANSWER_S = 0.5  # a client's next request waits for this one's answer
_EVENT_FIELDS = [name for name in Result._fields + ResultDetails._fields if name != "id"]


class OpcuaBridge:
    def __init__(self, exchange: Exchange, config: PlcConfig) -> None:
        logging.getLogger("asyncua").setLevel(logging.CRITICAL)  # it logs a traceback for each client's mistake
        self._exchange, self._address = exchange, config.opcua.address
        self._server = Server()
        self._index: Any = 0
        self._written: dict[str, object] = {}
        self._next_s = -math.inf

    async def start(self) -> None:
        check_can_listen(self._address)
        server = self._server
        await server.init()
        server.set_endpoint(f"opc.tcp://{self._address}/")
        server.set_server_name("limeline")
        server.set_security_policy([ua.SecurityPolicyType.NoSecurity])
        server.set_identity_tokens([ua.AnonymousIdentityToken])
        server.allow_remote_admin(False)  # or anyone named "admin" could rewrite every node
        self._index = await server.register_namespace(NAMESPACE)
        line = await server.nodes.objects.add_object(*self._names("Line"))
        self._written = self._values()
        for name, value in self._written.items():
            await line.add_variable(*self._names(name), _variant(value))
        await self._add_methods(line)
        fields = [(name, ua.VariantType.Int32) for name in _EVENT_FIELDS] + [("reason", ua.VariantType.String)]
        event_type = await server.create_custom_event_type(self._index, "RejectEventType", properties=fields)
        self._events = await server.get_event_generator(event_type, line.nodeid)
        await server.start()
        log.info("Serving OPC UA on opc.tcp://%s/.", self._address)

    async def update(self, fruit: list[DecidedFruit]) -> None:
        for reject in (one for one in fruit if one.decision.eject):
            result, event = self._exchange.result(reject, time.monotonic()), self._events.event
            fields = result._asdict() | self._exchange.result_details(reject)._asdict()
            for name in _EVENT_FIELDS:
                setattr(event, name, fields[name])
            event.reason = reject.decision.reason or ""
            await self._events.trigger(message=f"Reject in lane {result.lane}")
        if time.monotonic() < self._next_s:
            return
        self._next_s, values, now = time.monotonic() + _PERIOD_S, self._values(), datetime.now(timezone.utc)
        for name, value in values.items():
            if value != self._written[name]:
                stamped = ua.DataValue(_variant(value), SourceTimestamp=now, ServerTimestamp=now)  # type: ignore[arg-type]
                await self._server.write_attribute_value(self._names(name)[0], stamped)
        self._written = values

    async def close(self) -> None:
        await self._server.stop()

    def _values(self) -> dict[str, object]:
        now_s, link = time.monotonic(), self._exchange.link
        report, (state, reason) = self._exchange.report(now_s), link.health(now_s)
        return {
            **report.summary._asdict(),
            "details": self._exchange.details().integers(),  # first, so that no result is there before its details
            "report": report.integers(),  # one variable, so that a client gets the results and the belt of one moment
            "state_name": state,
            "reason": reason or "",
            "recipe_name": (link.status and link.status.recipe) or "",
            "lot_name": (link.status and link.status.lot) or "",
        }

    async def _add_methods(self, line: Node) -> None:
        exchange = self._exchange

        async def acknowledge(result_id: int) -> bool:
            exchange.queue.acknowledge(result_id)
            self._next_s = -math.inf
            return True

        async def reset() -> bool:
            exchange.reset()
            return True

        async def select_recipe(name: str) -> bool | None:
            answer = asyncio.wrap_future(exchange.orders.give(recipe=name))
            await asyncio.wait([answer], timeout=_ANSWER_S)
            return answer.result() if answer.done() else None

        async def start_lot(name: str) -> bool:
            return await asyncio.wrap_future(exchange.orders.give(lot=name))

        async def allow_learning_feed() -> bool:
            return await asyncio.wrap_future(exchange.orders.give(learning_feed=True))

        methods: dict[Any, list[type]] = {
            acknowledge: [int],
            reset: [],
            select_recipe: [str],
            start_lot: [str],
            allow_learning_feed: [],
        }
        for method, kinds in methods.items():
            inputs = [_variant(kind()).VariantType for kind in kinds]
            await line.add_method(*self._names(method.__name__), _checked(method, kinds), inputs, [])

    def _names(self, name: str) -> tuple[ua.NodeId, ua.QualifiedName]:
        return ua.NodeId(ua.String(name), self._index), ua.QualifiedName(name, self._index)


def _variant(value: object) -> ua.Variant:
    return ua.Variant(value, ua.VariantType.String if isinstance(value, str) else ua.VariantType.Int32)


def _checked(method: Callable[..., Awaitable[bool | None]], kinds: list[type]) -> Callable[..., Awaitable[Any]]:
    """asyncua passes on whatever the client sent. A method gives None if it is still at work."""

    async def call(_parent: ua.NodeId, *arguments: ua.Variant) -> Any:
        values = [argument.Value for argument in arguments]
        done = [type(value) for value in values] == kinds and await method(*values)
        if done is None:
            return ua.StatusCode(ua.UInt32(ua.StatusCodes.GoodCompletesAsynchronously))
        return [] if done else ua.StatusCode(ua.UInt32(ua.StatusCodes.BadInvalidArgument))

    return call
