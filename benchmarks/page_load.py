"""What the page costs: its load time on full records, the vision loop's slow-down, and edge-web's peak memory.

    python benchmarks/page_load.py [--records 1000000] [--pages 5] [--rounds 4] [--seconds 15] [--small]

Run it on a quiet Linux machine with chromium. Loading is timed in Chromium. The open pages are HTTP clients that ask
as often as the page does, since a tablet draws on its own processor and a browser here would take the loop's.
"""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
import threading
import time
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from limeline.config.sim import SimConfig
from limeline.config.vision import LineConfig
from limeline.model.folder import load_model
from limeline.pipeline import Pipeline
from limeline.runtime.model_reloader import belt_of
from limeline.score.inspector import Inspector
from limeline.segment.belt_model import BeltModel
from limeline.sim.camera import Simulator
from limeline_app.workflows.gathering import Gatherer
from limeline_trainer.teach import teach
from records.filling import fill, varied
from support import SMALL_BELT, Listener, started, wait_for, write_config
from web.serving import free_port, record, serving

FRUIT_PER_S, LOT_FRUIT = 10, 20_000
POLLS_S = {"/api/state": 0.5, "/preview.jpg": 0.2, "/api/model": 2, "/api/scatter": 3}  # as in static/line.js
POLLS_S["/api/fruit?verdict=reject&count=5"] = 3
STATE_SHOWN = "document.querySelector('#banner.running')"
ALL_SHOWN = """document.querySelector('#scatter circle')
    && document.querySelector('#preview').naturalWidth && document.querySelector('#rejects img')?.naturalWidth"""


def teach_simulated(folder, belt=SMALL_BELT):
    lesson = Simulator(SimConfig(**belt, fruit=200, defect_share=0, seed=100))
    teach(Gatherer().from_recording(lesson.recording), folder)


def simulated_outcomes(folder, belt=SMALL_BELT):
    """Of 200 fruit, as judged now by the model in `folder`."""
    model, now = load_model(folder), time.time()
    pipeline = Pipeline(
        BeltModel(belt_of(model)), Inspector.open(model, "onnxruntime", quiet=True), LineConfig(lanes=3), session="fill"
    )
    frames = Simulator(SimConfig(**belt, fruit=200, seed=7)).recording().frames()
    return [outcome for frame in frames for outcome in pipeline.step(replace(frame, captured_at=now))]


def fill_records(folder, count, belt=SMALL_BELT):
    """Give an empty state folder (LIMELINE_HOME) `count` records, as judged by the model in `folder` up to now.

    They vary 200 simulated fruit, in lots named "lot 0" and up. The last 200 have pictures and no lot.
    """
    outcomes = simulated_outcomes(folder, belt)[:count]
    copies = count - len(outcomes)
    fill(varied(outcomes, copies, time.time() - copies / FRUIT_PER_S, folder.resolve(), FRUIT_PER_S, LOT_FRUIT))
    record(outcomes, folder)


@contextmanager
def open_pages(web, count):
    closed = threading.Event()

    def poll(path, period_s, cached):
        while not closed.wait(period_s):
            reply = web.get(path)
            assert reply.status in (200, 204), reply
            for fruit in reply.json if path.startswith("/api/fruit") else ():
                if fruit["id"] not in cached:
                    cached.add(fruit["id"])
                    web.get(f"/fruit/{fruit['id']}.jpg?session={fruit['session']}")

    threads = [threading.Thread(target=poll, args=(*each, set())) for _ in range(count) for each in POLLS_S.items()]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        closed.set()
        for thread in threads:
            thread.join()


def loop_cost(bus, seconds):
    """Milliseconds in the loop's stages for each frame, and the frames dropped."""
    time.sleep(2.5)  # for the last request for previews to lapse
    bus.drain(10)
    before = bus.status
    time.sleep(seconds)
    bus.drain(10)
    after = bus.status
    spent_s = sum(after["stage_seconds"].values()) - sum(before["stage_seconds"].values())
    return 1000 * spent_s / (after["frames"] - before["frames"]), after["dropped"] - before["dropped"]


def slow_down(web, bus, options):
    """The rounds take turns, so that a drift in the machine's speed falls on both."""
    shut, opened = [], []
    for _ in range(options.rounds):
        shut.append(loop_cost(bus, options.seconds))
        with open_pages(web, options.pages):
            opened.append(loop_cost(bus, options.seconds))
    means = []
    for name, rounds in ("No page", shut), (f"{options.pages} pages", opened):
        costs, dropped = zip(*rounds, strict=True)
        means.append(statistics.mean(costs))
        print(f"{name}: {means[-1]:.2f} ms a frame ({min(costs):.2f} to {max(costs):.2f}), {sum(dropped)} dropped")
    print(f"Slow-down: {means[1] / means[0] - 1:+.1%}")


def load_times(web):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser, states, times = playwright.chromium.launch(executable_path=shutil.which("chromium")), [], []
        for _ in range(5):
            with closing(browser.new_page(viewport={"width": 1180, "height": 820})) as page:  # with an empty cache
                page.goto(web.url, wait_until="commit")
                for shown, found in (STATE_SHOWN, states), (ALL_SHOWN, times):
                    found.append(page.wait_for_function(f"() => {shown} && performance.now()").json_value())
    print(f"Page, with the line's state: first {states[0]:.0f} ms, median {sorted(states)[2]:.0f} ms")
    print(f"Page, with its picture, heat maps and scatter: first {times[0]:.0f} ms, median {sorted(times)[2]:.0f} ms")
    for name, ask in {
        "List of reports": lambda: web.get("/reports"),
        "A lot's report": lambda: web.get("/report?lot=lot+0"),
        "A lot's fruit as CSV": lambda: web.get("/fruit.csv?lot=lot+0"),
        "What-if": lambda: web.change("what-if", rate=0.05),
    }.items():
        start_s = time.perf_counter()
        assert ask().status == 200
        print(f"{name}: {1000 * (time.perf_counter() - start_s):.0f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name, default in {"records": 1_000_000, "pages": 5, "rounds": 4, "seconds": 15}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--small", action="store_true", help="a 640 by 360 belt, in place of 1280 by 720")
    options = parser.parse_args()
    belt, endpoint = SMALL_BELT if options.small else {}, f"tcp://127.0.0.1:{free_port()}"
    with tempfile.TemporaryDirectory() as home:
        os.environ["LIMELINE_HOME"], folder = home, Path(home, "model")
        teach_simulated(folder, belt)
        fill_records(folder, options.records, belt)
        config = write_config(Path(home, "line.toml"), sim=belt)
        arguments = "--camera", "sim", "--config", config, "--model", folder, "--publish", endpoint, "--quiet"
        with Listener(endpoint) as bus, started("edge-run", *arguments), serving(endpoint) as web:
            wait_for(lambda: bus.decisions, 120)
            print(f"{options.records:,} records, {os.cpu_count()} cores, {bus.status['backend']}")
            load_times(web)
            os.nice(19)  # from here this process plays the tablets, which take nothing from the box
            slow_down(web, bus, options)
            print(f"Peak memory of edge-web: {web.peak_mb:.0f} MB")


if __name__ == "__main__":
    main()
