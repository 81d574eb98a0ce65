"""Sorts a million simulated fruit faster than real time, and watches memory, disk and seq.

    python benchmarks/soak.py [FRUIT]

The whole service runs, with its records and a subscriber, on one lot that goes round and round.
"""

import prelude  # noqa: F401

import os
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

from limeline.bus import Publisher, Subscriber
from limeline.capture.playback import Playback
from limeline.capture.recording import Recording, open_video
from limeline.config.load import Config
from limeline.config.sim import SimConfig
from limeline.config.vision import RecordsConfig
from limeline.follower import Follower
from limeline.herald import Herald
from limeline.messages import Decision
from limeline.service import Service
from limeline.sim.film import film

BELT = {"width_px": 480, "height_px": 480, "lanes": 6, "fruit_px": 60, "spacing": 1.5, "speed_px_s": 1200}
LOT, DISK_MB = 3000, 100


def rss_mb():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def watch(subscriber, home, total, done):
    heard, gaps, alarms, memory, disk = 0, 0, Counter(), [], 0.0
    while (message := subscriber.receive(1)) or not done.is_set():
        if isinstance(message, Decision):
            gaps, heard = gaps + (message.seq != heard), message.seq + 1
            if heard % 1000 == 0:
                disk = max(disk, sum(path.stat().st_size for path in home.glob("records.sqlite*")) / 1e6)
            if heard % (total // 50) == 0:
                memory.append(rss_mb())
                print(
                    f"{heard} fruit: {memory[-1]:.1f} MB, disk at most {disk:.1f} MB, {gaps} gaps, alarms {set(alarms)}"
                )
        elif message:
            alarms.update(message.alarms)
    warm = memory[len(memory) // 10 :]
    print(f"{heard} decisions; after the first tenth, memory was {min(warm):.1f} to {max(warm):.1f} MB")


def main(total):
    with tempfile.TemporaryDirectory() as folder:
        os.environ["LIMELINE_HOME"], home = folder, Path(folder)
        film(SimConfig(**BELT, fruit=300, defect_share=0, seed=1), home / "good.avi")
        film(SimConfig(**BELT, fruit=LOT), home / "lot.avi")
        subprocess.run(
            [Path(sys.executable).with_name("edge-train"), home / "good.avi", "--out", home / "model"], check=True
        )
        laps = (image for _ in range(-(-total // LOT)) for image in open_video(home / "lot.avi").images)
        source = Playback(Recording(laps, 30, None), realtime=False)
        follower, done = Follower(home / "model", "auto", None), threading.Event()
        follower.start(may_be_untaught=False, cpu_first=False)
        with closing(Publisher("tcp://127.0.0.1:*")) as publisher, closing(Herald(publisher)) as herald:
            watcher = threading.Thread(target=watch, args=(Subscriber(publisher.endpoint), home, total, done))
            watcher.start()
            publisher.wait_for_subscribers()
            start = time.process_time()
            with closing(Service(source, follower, herald, Config(records=RecordsConfig(max_mb=DISK_MB)))) as service:
                service.run(threading.Event())
        done.set()
        watcher.join()
        belt_s, cpu_s = herald.status.frames / 30, time.process_time() - start
        print(f"{-(-total // LOT) * LOT} fruit, {belt_s:.0f} s of belt, {cpu_s:.0f} s of CPU")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
