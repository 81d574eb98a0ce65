"""A real file system of a few megabytes, which only the commands that are run on it can see."""

import contextlib
import shutil
import subprocess
from pathlib import Path

from support import command_line, need


class SmallDisk:
    def __init__(self, pid, path):
        self._enter = ["nsenter", "--target", str(pid), "--user", "--mount", "--preserve-credentials"]
        self.path, self.from_outside = path, Path(f"/proc/{pid}/root{path}")

    def fill(self, leave_bytes=0):
        with (self.from_outside / "filler").open("ab", buffering=0) as file:
            with contextlib.suppress(OSError):
                while file.write(bytes(65536)):
                    pass
            file.truncate(max(0, file.tell() - leave_bytes))

    def empty(self):
        (self.from_outside / "filler").unlink()

    def line(self, name, *arguments):
        return [*self._enter, *command_line(name, *arguments)]

    def run(self, name, *arguments, status=0):
        done = subprocess.run(self.line(name, *arguments), capture_output=True, text=True, timeout=300)
        assert done.returncode == status and "Traceback" not in done.stderr, done.stderr
        return done

    def make_read_only(self):
        subprocess.run([*self._enter, "mount", "-o", "remount,ro,bind", self.path], check=True)


@contextlib.contextmanager
def small_disk(path, mb):
    need(shutil.which("unshare") and shutil.which("nsenter"), "needs util-linux")
    path.mkdir(parents=True, exist_ok=True)
    script = f'mount -t tmpfs -o size={mb}m small "$0" && echo mounted && read -r _'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        need(holder.stdout.readline(), "needs leave to make a mount namespace")
        yield SmallDisk(holder.pid, path)
