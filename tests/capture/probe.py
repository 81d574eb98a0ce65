"""Opens a source in a process of its own, which may have another OpenCV, driver or network.

Each line of input is a Python expression, and each line of output is its value in JSON.
"""

import contextlib
import json
import subprocess
import sys
import time

from limeline.capture.source import open_source
from limeline.config.camera import CameraConfig
from limeline.errors import InputError


class Probe:
    source = None

    def open(self, name, **settings):
        if self.source:
            self.source.close()
        try:
            self.source = open_source(name, config=CameraConfig(**settings))
        except InputError as error:
            return str(error)
        return self.read_back()

    def read_back(self):
        return self.source.read_back.settings | {"automatic": self.source.read_back.automatic}

    def frame(self, timeout_s=15):
        end_s = time.monotonic() + timeout_s
        while time.monotonic() < end_s:
            if frame := self.source.read(0.02):
                return {"shape": frame.image.shape, "colour": frame.image.mean((0, 1)).tolist()}
        return None

    def fault(self, timeout_s=15):
        end_s = time.monotonic() + timeout_s
        while not self.source.fault and time.monotonic() < end_s:
            self.source.read(0.02)
        return self.source.fault


@contextlib.contextmanager
def probing(command, env):
    with subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def ask(expression):
            print(expression, file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        try:
            yield ask
        finally:
            process.kill()


def serve(**more):
    probe = Probe()
    names = {name: getattr(probe, name) for name in ("open", "read_back", "frame", "fault")}
    for line in sys.stdin:
        print(json.dumps(eval(line, names | more)), flush=True)


if __name__ == "__main__":
    serve()
