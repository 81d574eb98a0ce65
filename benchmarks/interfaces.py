"""Times the commands as users run them, on small and large inputs. Run it on a quiet Linux machine.

python benchmarks/interfaces.py FOLDER [start run grade teach whatif]

The inputs are made in FOLDER on the first run, and kept for the next.
"""

from prelude import DATA

import contextlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np

from limeline.capture.images import find_images, read_image
from limeline.capture.recording import open_video
from limeline.config.sim import SimConfig
from limeline.sim.film import film
from limeline.sim.limes import Lime
from support import Listener, command_line, started, wait_for

FOLDER, ENDPOINT = Path(sys.argv[1]).resolve(), "tcp://127.0.0.1:5599"
# Width, height, lanes, fruit_px, frames a second, fruit a second.
BELTS = [
    (640, 480, 1, 100, 30, 1),
    (1280, 720, 3, 120, 60, 30),
    (1920, 1080, 10, 80, 60, 100),
    (1920, 1080, 10, 80, 60, 200),
    (1920, 1080, 10, 80, 60, 300),
    (3840, 2160, 6, 240, 30, 30),
]


def timed(label, name, *arguments):
    start = time.perf_counter()
    process = subprocess.Popen(command_line(name, *arguments), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    peak = "?"
    while process.poll() is None:  # rusage would give this script's own peak, which a child inherits
        with contextlib.suppress(OSError, IndexError):
            peak = f"{int(Path(f'/proc/{process.pid}/status').read_text().split('VmHWM:')[1].split()[0]) / 1024:.0f} MB"
        time.sleep(0.01)
    assert process.returncode == 0, (name, arguments)
    print(f"{label}: {(seconds := time.perf_counter() - start):.2f} s, {peak}", flush=True)
    return seconds


def cutouts(count):
    if not (folder := FOLDER / f"limes-{count}").exists():
        folder.mkdir()
        for number in range(count):
            if number % 10 == 0:
                lime = Lime(160, None, 0, np.random.default_rng([count, number]))
            cv2.imwrite(str(folder / f"{number}.png"), np.dstack([lime.draw(number / 10), lime.alpha]))
    return folder


def model():
    if not (FOLDER / "model").exists():
        timed("teach from 600 cut-outs", "edge-train", cutouts(600), "--out", FOLDER / "model")
    return FOLDER / "model"


def video(width, height, lanes, size, fps, rate, good=0):
    """Eight seconds of a belt, or that many good fruit on it."""
    if not (path := FOLDER / f"{height}p-{rate}-{good or 'mixed'}.avi").exists():
        speed = max(1.5 * rate / lanes, 4) * size
        belt = {"speed_px_s": speed, "spacing": speed * lanes / rate / size, "fruit": 8 * rate, "fps": fps}
        belt |= {"spacing": 1.5, "fruit": good, "defect_share": 0, "seed": 1} if good else {}
        film(SimConfig(width_px=width, height_px=height, lanes=lanes, fruit_px=size, **belt), path)
    return path


def belt_model(belt):
    if not (folder := FOLDER / f"model-{belt[1]}p-{belt[5]}").exists():
        timed(f"teach from a {belt[1]}p belt", "edge-train", video(*belt, good=150), "--out", folder)
    return folder


def sort(label, belt, segmenter, pace):
    """The decisions after the first fifth, and how many there were in all."""
    options = "--model", belt_model(belt), "--publish", ENDPOINT, "--pace", pace, "--segmenter", segmenter, "--quiet"
    (log := FOLDER / "decisions.jsonl").unlink(missing_ok=True)
    timed(label, "edge-run", "--camera", video(*belt), *options, "--jsonl", log)
    decisions = [json.loads(line) for line in log.open()]
    return decisions[len(decisions) // 5 :], len(decisions)


def start():
    timed("--help", "edge-run", "--help")
    arguments = "--camera", video(*BELTS[1]), "--model", belt_model(BELTS[1]), "--publish", ENDPOINT
    with Listener(ENDPOINT) as listener, started("edge-run", *arguments):
        begun = time.perf_counter()
        wait_for(lambda: listener.status.get("state") == "running")
        print(f"start to running: {time.perf_counter() - begun:.2f} s")


def run():
    for belt, segmenter in [*((belt, "belt") for belt in BELTS), (BELTS[0], "rembg")]:
        path, label = video(*belt), f"{belt[1]}p, {belt[5]} fruit a second, {segmenter}"
        begun = time.perf_counter()
        frames = sum(1 for _ in open_video(path).images)
        decoding = frames / (time.perf_counter() - begun)
        decisions, count = sort(label, belt, segmenter, "fast")
        first, last = decisions[0], decisions[-len(decisions) // 4]
        fps = (last["frame"] - first["frame"]) / (last["published_at"] - first["published_at"])
        print(f"  {fps:.0f} frames a second of {belt[4]}; decoding alone: {decoding:.0f}")
        print(f"  {count} decisions for {8 * belt[5]} fruit, on at least {min(d['views'] for d in decisions)} views")
        if fps > belt[4]:
            decisions, _ = sort("  in real time", belt, segmenter, "realtime")
        delays = [1000 * (each["published_at"] - each["captured_at"]) for each in decisions]
        print("  last view to decision: p50 {:.1f} ms, p99 {:.1f} ms".format(*np.percentile(delays, (50, 99))))


def grade():
    timed("grade 1 cut-out", "edge-grade", cutouts(200) / "0.png", "--model", model())
    seconds = timed("grade 10,000 cut-outs", "edge-grade", cutouts(10_000), "--model", model())
    begun = time.perf_counter()
    for path in find_images(cutouts(10_000)):
        read_image(path)
    print(f"  {seconds / (time.perf_counter() - begun):.1f} times the time to decode them on one core")
    (FOLDER / "photos").mkdir(exist_ok=True)
    for path in find_images(DATA / "photos/good")[:10]:
        cv2.imwrite(str(FOLDER / "photos" / path.name), cv2.resize(read_image(path), (4000, 3000)))
    timed("grade 10 photos of 12 megapixels", "edge-grade", FOLDER / "photos", "--model", model())


def teach():
    for count in (200, 600, 20_000):
        timed(f"teach from {count}", "edge-train", cutouts(count), "--out", FOLDER / f"model-{count}")
    for count in (200, 1000, 20_000):
        options = "--good", cutouts(count), "--report", FOLDER / "report.html"
        timed(f"calibrate on {count}, with a report", "edge-calibrate", "--model", FOLDER / "model-600", *options)


def whatif():
    if not (FOLDER / "full").exists():
        code = f"import page_load, pathlib; page_load.fill_records(pathlib.Path({str(model())!r}), 1_000_000)"
        environment = os.environ | {"LIMELINE_HOME": str(FOLDER / "full")}
        subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parent, env=environment, check=True)
    os.environ["LIMELINE_HOME"] = str(FOLDER / "full")
    timed(
        "what-if on a million records", "edge-calibrate", "--model", model(), "--false-reject-rate", "5%", "--what-if"
    )


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    os.environ["LIMELINE_HOME"] = str(FOLDER / "home")
    for part in sys.argv[2:] or ("start", "run", "grade", "teach", "whatif"):
        globals()[part]()
