"""A Modbus I/O module on a real socket: coils with a watchdog, and an encoder's count in two registers."""

import asyncio
import threading
import time

from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

WATCHDOG_S = 1.0


class RemoteIO:
    def __init__(self, port, count=lambda: 0):
        self.count, self.written, self.history = count, {}, []
        self._port, self._fed_s = port, 0.0

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._server = self._loop.run_until_complete(self._serve())
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._server.shutdown(), self._loop).result()
        asyncio.run_coroutine_threadsafe(asyncio.sleep(0.02), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    @property
    def on(self):
        fed = time.monotonic() - self._fed_s < WATCHDOG_S
        return {coil for coil, on in self.written.copy().items() if on and fed}

    async def _serve(self):
        bits = [SimData(0, count=64, values=False, datatype=DataType.BITS)]
        words = [SimData(0, count=2, values=0, datatype=DataType.REGISTERS)]
        device = SimDevice(1, (bits, bits, words, words), action=self._act)
        server = ModbusTcpServer(device, address=("127.0.0.1", self._port))
        await server.serve_forever(background=True)
        return server

    async def _act(self, function, _start, address, _count, registers, values):
        if function == 15 and values:
            self._fed_s = time.monotonic()
            for coil, on in enumerate(values, address):
                if on != self.written.get(coil, False):
                    self.history.append((self._fed_s, coil, on))
                self.written[coil] = on
        elif function in (3, 4):
            registers[:2] = divmod(self.count() % 2**32, 2**16)
