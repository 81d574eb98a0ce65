"""edge-doctor. Each run has a network namespace or ports of its own, since it tries to listen on them."""

import json
import re
import shutil
import socket
import subprocess
import zipfile
from contextlib import closing
from types import SimpleNamespace

import cv2
import pytest

from capture.cameras import PASSWORD, MjpegCamera, belt_images, isolated, usb_camera, write_video
from limeline.capture.camera import ReadBack
from limeline.config.actuator import ActuatorConfig
from limeline.config.camera import CameraConfig
from limeline.config.load import Config, parse_config
from limeline.config.vision import RecordsConfig
from limeline.errors import InputError
from limeline.state.framing import Framing
from limeline.state.line_settings import Scale, make_recipe_folder, set_lanes, set_scale
from limeline_app.checks import box
from limeline_app.checks.camera import check_camera
from limeline_app.checks.line import check_lanes, check_recipes
from limeline_app.checks.observation import observe
from limeline_app.checks.ports import check_ports
from limeline_app.checks.support import without_secret_text
from support import Listener, command_line, run, started, wait_for


def doctor(*arguments, status, env=None):
    command = isolated(*command_line("edge-doctor", *arguments))
    done = subprocess.run(command, capture_output=True, text=True, timeout=200, env=env)
    assert done.returncode == status and "Traceback" not in done.stderr, done.stdout + done.stderr
    return done.stdout


def line(report, level, check):
    found = re.search(rf"^{level} +{check} +(.*)", report, re.MULTILINE)
    assert found, report
    return found[1]


def own_ports(bus_port=None):
    with socket.socket() as a, socket.socket() as b:
        a.bind(("127.0.0.1", 0))
        b.bind(("127.0.0.1", 0))
        spare, bus = f"127.0.0.1:{a.getsockname()[1]}", bus_port or b.getsockname()[1]
    plc = {"modbus": {"address": spare}, "opcua": {"address": spare}}
    return {"bus": {"endpoint": f"tcp://127.0.0.1:{bus}"}, "web": {"listen": spare}, "plc": plc}


def levels(seen, **settings):
    return {finding.check: finding.level for finding in check_camera(seen, CameraConfig(**settings))}


def test_a_sound_box_passes(lime_model):
    report = doctor("--camera", "sim", "--model", lime_model, "--seconds", 2, status=0)
    for check in ("camera", "rate", "glare", "size", "focus", "model", "engine", "ports"):
        line(report, "ok", check)
    assert int(re.search(r"At (\d+) px/s", line(report, "skip", "blur"))[1]) == pytest.approx(600, rel=0.1)


def test_each_failure_says_what_to_do_and_hides_no_other(lime_model, tmp_path, home):
    damaged = shutil.copytree(lime_model, tmp_path / "model")
    for graph in damaged.glob("*.onnx"):
        graph.write_bytes(b"damaged")
    home.write_text("a file, where the state folder should be")
    (tmp_path / "line.toml").write_text(
        '[camera]\nsource = "/dev/v4l/by-id/none"\n[web]\nlisten = "192.0.2.1:8080"\n'
        '[actuator]\noutput = "gpio"\nchip = "/dev/no-chip"\npermit_pin = 1\n[[actuator.lanes]]\npin = 2\n'
    )
    report = doctor("--config", tmp_path / "line.toml", "--model", damaged, status=1)
    remedies = {"camera": "plugged in", "gpio": "gpioinfo", "model": "Restore", "ports": "web.listen", "disk": "owner"}
    for check, remedy in remedies.items():
        assert remedy in line(report, "FAIL", check)


def test_a_usb_camera_that_steers_itself_fails(tmp_path):
    device, env = usb_camera(tmp_path)
    report = doctor("--camera", device, "--seconds", 1, status=1, env=env)
    assert "camera.exposure_us and camera.white_balance_k" in line(report, "FAIL", "exposure")


def test_blur_focus_and_glare_are_judged(tmp_path):
    images = belt_images(45)
    seen = observe(str(write_video(tmp_path / "good.avi", images)), Config(), 5)
    assert [levels(seen, exposure_us=us)["blur"] for us in (500, 2500, 10_000)] == ["ok", "warn", "FAIL"]
    assert levels(seen)["focus"] == levels(seen)["glare"] == "ok"
    seen.read_back = ReadBack({"fps": 60, "exposure_us": 500}, automatic=())
    assert levels(seen).items() >= {"rate": "FAIL", "exposure": "ok", "blur": "ok"}.items()
    poor = [cv2.convertScaleAbs(cv2.GaussianBlur(image, (0, 0), 4), alpha=1.6) for image in images]
    found = levels(observe(str(write_video(tmp_path / "poor.avi", poor)), Config(), 5))
    assert found["focus"] == found["glare"] == "warn"
    dark = observe(str(write_video(tmp_path / "dark.avi", [image // 40 for image in images])), Config(), 5)
    assert levels(dark) == {"camera": "FAIL"}


def test_a_port_in_use_fails_unless_limeline_has_it(port, endpoint, tmp_path):
    config = parse_config(own_ports(port), "line.toml")
    with socket.create_server(("127.0.0.1", port)):
        assert next(check_ports(config)).level == "FAIL"
    video = write_video(tmp_path / "belt.avi", belt_images(30), fps=1)
    with started("edge-run", "--camera", video, "--publish", endpoint), Listener(endpoint) as listener:
        wait_for(lambda: listener.status)
        assert next(check_ports(config)).text == f"edge-run is listening on 127.0.0.1:{port}."


def test_lanes_and_a_scale_that_do_not_fit_fail(lime_model, tmp_path):
    (tmp_path / "line.toml").write_text("actuator.lanes = [{}, {}, {}, {}]")
    set_lanes([100], Framing(frame_px=(320, 320), axis=0))
    set_scale(Scale(mm_per_px=0.5, frame_px=(320, 320)))
    video = write_video(tmp_path / "belt.avi", belt_images(45))
    report = doctor("--config", tmp_path / "line.toml", "--camera", video, "--model", lime_model, status=1)
    remedies = {"valves": "2 lanes and 4 valves", "lanes": "Draw them again", "scale": "edge-scale --forget"}
    for check, remedy in remedies.items():
        assert remedy in line(report, "FAIL", check)
    run("edge-scale", "--forget")
    assert "scale" not in {each.check for each in check_lanes(Config(), Framing(frame_px=(640, 360), axis=0))}


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({}, {"valves": "FAIL"}),
        ({"lanes": 2}, {"valves": "ok"}),
        ({"lane_edges_px": [180], "mm_per_px": 0.5}, {"valves": "ok", "lanes": "warn", "scale": "warn"}),
        ({"lane_edges_px": [180], "frame_px": [640, 360]}, {"valves": "ok", "lanes": "ok"}),
        ({"lane_edges_px": [400]}, {"valves": "ok", "lanes": "FAIL"}),
        ({"lanes": 2, "frame_px": [1280, 720]}, {"valves": "ok", "frame": "FAIL"}),
    ],
)
def test_configured_lanes_are_held_against_two_valves_and_the_picture(keys, expected, home):
    config = parse_config({"line": keys, "actuator": {"lanes": [{}, {}]}}, "line.toml")
    found = check_lanes(config, Framing(frame_px=(640, 360), axis=0))
    assert {finding.check: finding.level for finding in found} == expected and not home.exists()


def test_a_recipe_that_the_plc_cannot_choose_is_named():
    for name in "persian", "key":
        (make_recipe_folder(name) / "manifest.json").touch()
    assert next(check_recipes(Config())).text == "For a PLC: 1 is 'persian', 2 is 'key'."
    assert next(check_recipes(parse_config({"plc": {"recipes": ["key"]}}, "line.toml"))).level == "warn"


def test_a_full_disk_fails(monkeypatch):
    for free_mb, level in ((50, "FAIL"), (1000, "warn"), (5000, "ok")):
        monkeypatch.setattr(shutil, "disk_usage", lambda _, free_mb=free_mb: SimpleNamespace(free=free_mb * 1e6))
        assert box.check_disk(RecordsConfig(max_mb=2000)).level == level


def test_wiring_that_the_actuator_would_refuse_fails():
    with pytest.raises(InputError, match="permit_pin"):
        box.check_gpio(ActuatorConfig(output="gpio"))


def test_the_bundle_holds_no_secrets(lime_model, tmp_path):
    (tmp_path / "password").write_text(PASSWORD)
    ports = own_ports()
    with closing(MjpegCamera(belt_images(30))) as camera:
        (tmp_path / "line.toml").write_text(
            f'# the password is {PASSWORD}\ncamera.source = "{camera.url}?token={PASSWORD}"\n'
            f'bus.endpoint = "{ports["bus"]["endpoint"]}"\nbus.secret_key_file = "password"\n'
            f'plc.mqtt = {{username = "{PASSWORD}", password_file = "password"}}\n'
            + "".join(
                f'{key} = "{ports["web"]["listen"]}"\n'
                for key in ("web.listen", "plc.modbus.address", "plc.opcua.address")
            )
        )
        options = "--config", tmp_path / "line.toml", "--model", lime_model, "--seconds", 1
        done = run("edge-doctor", *options, "--bundle", tmp_path / "support.zip")
    with zipfile.ZipFile(tmp_path / "support.zip") as bundle:
        files = {name: bundle.read(name) for name in bundle.namelist()}
    assert {"findings.json", "versions.json", "model.json", "picture.jpg", "journal.txt"} < set(files)
    assert json.loads(files["configuration.json"])["camera"]["source"].startswith("http://127.0.0.1:")
    assert PASSWORD.encode() not in b"".join(files.values()) + (done.stdout + done.stderr).encode()


def test_what_a_library_logged_is_cleaned():
    text = f"open rtsp://admin:{PASSWORD}@camera.example/live failed\nrtspsrc user-pw={PASSWORD} stopped"
    assert without_secret_text(text) == "open rtsp://camera.example failed\nrtspsrc (removed) stopped"
