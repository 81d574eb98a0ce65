"""Sorts a million simulated fruit faster than real time, and watches memory, disk and seq.

    python benchmarks/soak.py [FRUIT]

The whole service runs, with its records and a subscriber, on one lot that goes round and round.
It exits with 1 if memory varies by over 5% after the first tenth, the records pass their limit, or seq has a gap.
"""

import prelude  # noqa: F401

import contextlib
import os
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from limeline.bus.sockets import Publisher, Subscriber
from limeline.bus.status_publisher import StatusPublisher
from limeline.capture.playback import Playback
from limeline.capture.recording import Recording, open_video
from limeline.config.load import Config
from limeline.config.sim import SimConfig
from limeline.config.vision import RecordsConfig
from limeline.messages import Decision
from limeline.runtime.model_reloader import ModelReloader
from limeline.runtime.service import Service
from limeline.sim.film import film
from limeline_app.workflows.recorded_belt import RecordedBelt, RecordingKeeper
from support import run

BELT = {"width_px": 500, "height_px": 600, "lanes": 12, "fruit_px": 42, "spacing": 1.6, "speed_px_s": 1000}
LOT, DISK_MB, FPS = 3000, 100, 30


def own_mb():
    """Without the pages of libraries, which the kernel drops and reads back as it pleases."""
    return int(Path("/proc/self/status").read_text().split("RssAnon:")[1].split()[0]) * 1024 / 1e6


def watch(subscriber, home, total, done):
    """Whether all held."""
    heard, gaps, alarms, memory, disk = 0, 0, set(), [], 0.0
    while (message := subscriber.receive(1)) or not done.is_set():
        if isinstance(message, Decision):
            gaps, heard = gaps + (message.seq != heard), message.seq + 1
            if heard % 100 == 0:
                with contextlib.suppress(FileNotFoundError):  # SQLite removes its log at the end
                    disk = max(disk, sum(path.stat().st_size for path in home.glob("records.sqlite*")) / 1e6)
                memory.append(own_mb())
            if heard % (total // 50) == 0:
                print(f"{heard}: {own_mb():.1f} MB, disk at most {disk:.1f} MB, {gaps} gaps, alarms {sorted(alarms)}")
        elif message:
            alarms.update(message.alarms)
    warm = memory[len(memory) // 10 :]
    print(f"{heard} decisions; after the first tenth, memory was {min(warm):.1f} to {max(warm):.1f} MB")
    return max(warm) <= 1.05 * min(warm) and disk <= DISK_MB and not gaps and heard >= total


def main(total):
    laps = -(-total // LOT)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["LIMELINE_HOME"], home = folder, Path(folder)
        film(SimConfig(**BELT, fruit=300, defect_share=0, seed=1), home / "good.avi")
        film(SimConfig(**BELT, fruit=LOT), home / "lot.avi")
        run("edge-train", home / "good.avi", "--out", home / "model")

        def lots():
            return Recording((image for _ in range(laps) for image in open_video(home / "lot.avi").images), FPS, None)

        source = Playback(lots, realtime=False)
        reloader, done = ModelReloader(home / "model", "auto", None), threading.Event()
        reloader.start(may_be_untaught=False, cpu_first=False)
        with (
            closing(Publisher("tcp://127.0.0.1:*")) as publisher,
            closing(StatusPublisher(publisher)) as status_publisher,
        ):
            status_publisher.start()
            held = ThreadPoolExecutor(1).submit(watch, Subscriber(publisher.endpoint), home, total, done)
            publisher.wait_for_subscribers()
            start_s, config = time.monotonic(), Config(records=RecordsConfig(max_mb=DISK_MB))
            recording = RecordedBelt(lots, config)
            keeper = RecordingKeeper(recording, recording.choose(reloader.setup.belt), "auto", source.resume)
            try:
                with closing(Service(source, reloader, keeper, status_publisher, config)) as service:
                    service.run(threading.Event())
            finally:
                done.set()
        print(
            f"{laps * LOT} fruit and {status_publisher.status.frames / FPS:.0f} s of belt "
            f"in {time.monotonic() - start_s:.0f} s"
        )
        return held.result()


if __name__ == "__main__":
    sys.exit(not main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000))
