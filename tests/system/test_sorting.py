"""edge-run, as a user runs it."""

import signal
import socket
import time

import pytest

from limeline.config.sim import SimConfig
from limeline.messages import Decision
from limeline.sim.film import film
from limeline.sim.scorecard import Scorecard
from support import SMALL_BELT, Listener, json_lines, need_time, refused, run, started, wait_for, write_config

CONTRACT = {"schema", "session", "seq", "verdict", "eject", "reason", "score", "reconstruction_error", "log_density"}
CONTRACT |= {"views", "lane", "model", "frame", "x_px", "y_px", "captured_at"}
OF_THE_RUN = {"session", "captured_at", "published_at", "expires_at"}


def sort(video, endpoint, *options):
    return json_lines(
        run("edge-run", "--camera", video, "--pace", "fast", "--publish", endpoint, "--jsonl", "-", *options).stdout
    )


def against(layout, decisions):
    scorecard = Scorecard(layout)
    for decision in decisions:
        scorecard.add(Decision(**decision))
    return scorecard.finish(layout.frames())


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    path = tmp_path_factory.mktemp("video") / "lot 7: limón.avi"
    return path, film(SimConfig(**SMALL_BELT, fruit=45, seed=2), path)


def test_a_subscriber_gets_each_decision_and_a_recording_replays_the_same(video, lime_model, endpoint):
    with Listener(endpoint) as listener:
        first = sort(video[0], endpoint, "--model", lime_model)
        listener.drain(300)
        assert listener.decisions == first and listener.status["seq"] == 44
        assert all(
            topic == f"decision.{'reject' if m['eject'] else 'accept'}"
            for topic, m in listener.messages
            if "eject" in m
        )
        assert listener.status["frames"] == video[1].frames() and sum(listener.status["verdicts"].values()) == 45
    assert set(first[0]) >= CONTRACT and against(video[1], first)["once"] == 45
    second = sort(video[0], endpoint, "--model", lime_model)
    assert [{key: each[key] for key in each.keys() - OF_THE_RUN} for each in first] == [
        {key: each[key] for key in each.keys() - OF_THE_RUN} for each in second
    ]


def test_with_no_model_every_fruit_is_uninspected_and_it_says_how_to_teach(video, endpoint):
    with Listener(endpoint) as listener:
        done = run("edge-run", "--camera", video[0], "--pace", "fast", "--publish", endpoint)
        listener.drain(300)
        assert [(d["verdict"], d["eject"], d["score"]) for d in listener.decisions] == [
            ("uninspected", True, None)
        ] * 45
        assert listener.status["state"] == "untaught" and "edge-train" in done.stderr


def test_lemons_taught_from_one_belt_video_are_sorted_in_another(data, tmp_path, endpoint):
    need_time()
    belt, lemons = {"lanes": 4, "speed_px_s": 1400, "spacing": 1.4}, data / "lemons"
    film(SimConfig(**belt, good=lemons / "train/good"), tmp_path / "good.avi")
    layout = film(SimConfig(**belt, good=lemons / "test/good", bad=lemons / "test/bad", seed=1), tmp_path / "test.avi")
    run("edge-train", tmp_path / "good.avi")
    counts = against(layout, sort(tmp_path / "test.avi", endpoint))
    assert counts["once"] == 433 and not counts["phantom"]
    assert counts["defective ejected"] >= 0.9 * 234 and counts["good ejected"] <= 0.05 * 199


def test_the_papers_network_with_rembg_works_end_to_end(tmp_path, endpoint, u2netp):
    need_time()
    belt = SMALL_BELT | {"speed_px_s": 1400}
    film(SimConfig(**belt, fruit=30, defect_share=0), tmp_path / "good.avi")
    layout = film(SimConfig(**belt, fruit=6, defect_share=0.5, seed=1), tmp_path / "lot.avi")
    run("edge-train", tmp_path / "good.avi", "--arch", "paper", "--segmenter", "rembg", "--epochs", 3)
    decisions = sort(tmp_path / "lot.avi", endpoint, "--segmenter", "rembg")
    assert against(layout, decisions)["once"] == 6
    assert all(decision["views"] == 4 and decision["score"] is not None for decision in decisions)


def test_the_simulator_teaches_its_own_model_and_reports_against_the_truth(tmp_path, endpoint, home):
    config = write_config(tmp_path / "a.toml", sim=SMALL_BELT | {"fruit": 30})
    done = run("edge-run", "--camera", "sim", "--config", config, "--pace", "fast", "--publish", endpoint)
    assert "30 fruit passed: 30 got one decision" in done.stdout and "truth: good" in done.stdout
    assert "Recipes: none" in run("edge-line").stdout


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_it_with_a_decision_for_each_fruit_in_view(stop, lime_model, tmp_path, endpoint):
    config = write_config(tmp_path / "a.toml", sim=SMALL_BELT)
    arguments = "--camera", "sim", "--config", config, "--model", lime_model, "--publish", endpoint
    with Listener(endpoint) as listener, started("edge-run", *arguments) as process:
        wait_for(lambda: len(listener.decisions) > 5)
        process.send_signal(stop)
        out, _ = process.communicate(timeout=20)
        listener.drain(300)
        assert process.returncode == 0 and ", 0 none and 0 several" in out
        assert min(decision["x_px"] for decision in listener.decisions) < 150


def test_the_status_stops_when_the_loop_does(endpoint):
    from limeline.bus.sockets import Publisher
    from limeline.bus.status_publisher import StatusPublisher

    publisher = Publisher(endpoint)
    status_publisher = StatusPublisher(publisher)
    status_publisher.start()
    with Listener(endpoint) as listener:
        wait_for(lambda: listener.status)
        status_publisher.alive(0.1)
        time.sleep(0.3)
        heard = len(listener.drain(100))
        assert len(listener.drain(300)) == heard
    status_publisher.close()
    publisher.close()


def test_bad_input_gets_one_line_with_its_cause(tmp_path, endpoint, port, video, model_copy):
    def error(*arguments):
        return refused("edge-run", "--publish", endpoint, *arguments)

    (tmp_path / "notes.txt").write_text("Not a video.\n" * 400)
    assert "Cannot open camera 97" in error("--camera", "97")
    assert "not a video" in error("--camera", tmp_path / "notes.txt")
    assert "No camera was given" in error()
    assert "--backend auto" in error("--camera", video[0], "--backend", "tensorrt")
    assert "'line.lanes'" in error("--camera", "sim", "--config", write_config(tmp_path / "a", line={"lnaes": 2}))
    assert "edge-scale" in error(
        "--camera", video[0], "--config", write_config(tmp_path / "b", grade={"min_diameter_mm": 4})
    )
    next(model_copy.glob("*.onnx")).write_bytes(b"")
    assert "damaged" in error("--camera", video[0], "--model", model_copy)
    with socket.create_server(("127.0.0.1", port)):
        assert "port is in use" in error("--camera", video[0])
