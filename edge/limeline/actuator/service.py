"""The actuator's loop: the bus and the encoder in, the outputs out, on the real clock."""

import time
from collections.abc import Callable
from contextlib import ExitStack, closing

from limeline.actuator.controller import Actuator, Event, Levels
from limeline.actuator.encoder import open_encoder
from limeline.actuator.outputs import open_output, wire
from limeline.bus.sockets import Subscriber
from limeline.config.actuator import ActuatorConfig
from limeline.config.bus import BusConfig
from limeline.messages import Decision
from limeline.process.watchdog import Watchdog


def run_actuator(
    config: ActuatorConfig,
    bus: BusConfig,
    report: Callable[[Event], None],
    done: Callable[[Actuator], bool],
    amend: Callable[[Decision], Decision] | None = None,
) -> None:
    """Run until `done`. However it ends, the outputs are left safe."""
    config.check()
    events: list[Event] = []
    with ExitStack() as stack:
        subscriber = stack.enter_context(closing(Subscriber(bus.endpoint, bus)))
        if encoder := open_encoder(config):
            stack.callback(encoder.close)
        output, watchdog = open_output(config), Watchdog()
        actuator = Actuator(config, bus, events.append, time.monotonic())

        def flush() -> None:
            for event in events:
                report(event | {"malformed": subscriber.malformed} if event["event"] == "stopped" else event)
            events.clear()

        stack.callback(flush)
        stack.callback(lambda: actuator.stop(time.monotonic()))
        stack.callback(output.close, wire(config, Levels()))
        actuator.output_failed = not output.write(wire(config, Levels()))
        next_s = time.monotonic()
        while not done(actuator):
            # The wait is rounded down to a millisecond, so the last of it is spent spinning.
            message = subscriber.receive(next_s - time.monotonic())
            for reading in encoder.readings() if encoder else ():
                actuator.count(*reading)
            if message:
                amended = amend(message) if amend and isinstance(message, Decision) else message
                actuator.receive(amended, time.monotonic())
            now_s = time.monotonic()
            next_s = now_s + actuator.tick(now_s)
            actuator.output_failed = not output.write(wire(config, actuator.levels))
            flush()  # after the valves, which cannot wait
            watchdog.feed()
