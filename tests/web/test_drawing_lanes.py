"""Drawing lanes on a running line, on the page and with edge-line."""

from contextlib import closing

import pytest
from playwright.sync_api import expect

from actuator.vision import Vision
from capture.cameras import MjpegCamera, belt_images
from limeline.config.sim import SimConfig
from limeline.sim.film import film
from limeline.state.framing import Framing
from limeline.state.line_settings import line_settings_path, read_line_settings, set_lanes
from support import SMALL_BELT, Listener, json_lines, refused, run, started, wait_for, write_config
from web.serving import serving

expect.set_options(timeout=60_000)
BELT = SMALL_BELT | {"fps": 20, "speed_px_s": 500}
SIDEWAYS = Framing(frame_px=(640, 360), axis=0)


@pytest.fixture
def config(tmp_path):
    """Three valves."""
    path = write_config(tmp_path / "line.toml", sim=BELT)
    path.write_text(path.read_text() + "\n[actuator]\nlanes = [{}, {}, {}]\n")
    return path


def sorter(config, model, endpoint):
    arguments = "--camera", "sim", "--config", config, "--model", model, "--publish", endpoint, "--quiet"
    return started("edge-run", *arguments)


def save(page):
    page.click("#save-lanes")
    page.click("#answers [value='save_lanes']")


def test_lanes_from_another_picture_are_a_fault_until_one_is_drawn_for_each_valve(page, endpoint, config, lime_model):
    set_lanes([213, 427], Framing(frame_px=(640, 360), axis=1))
    with serving(endpoint, "--config", config) as web, sorter(config, lime_model, endpoint):
        page.goto(f"{web.url}/#camera")
        expect(page.locator("#banner.fault #cause")).to_contain_text("lanes do not fit")
        page.click("#more-lanes")
        expect(page.locator("#lanes-note")).to_contain_text("Ejectors on this line: 3")
        save(page)
        expect(page.locator("#toast")).to_contain_text("one for each ejector")
        assert read_line_settings().lane_edges_px == (213, 427)
        page.click("#fewer-lanes")
        save(page)
        expect(page.locator("#state")).to_have_text("Sorting")
        expect(page.locator("#lanes-note")).to_be_hidden()
        assert (read_line_settings().lane_edges_px, read_line_settings().lanes_drawn_on) == ((120, 240), SIDEWAYS)

        larger = {"frame_px": [1280, 720], "axis": 0}
        assert web.change("lanes", edges_px=[100, 200], drawn_on=larger).json["word"] == "picture_changed"
        assert web.change("lanes", edges_px=[100, 400]).status == 400
        assert web.change("lanes", edges_px=None).json["word"] == "valves_disagree"  # as installed, it has one lane
        assert web.peak_mb < 300


def test_lanes_stored_with_no_picture_sort_as_before_and_are_confirmed_on_the_page(page, endpoint, config, lime_model):
    line_settings_path().parent.mkdir()
    line_settings_path().write_text('{"recipe":"default","lot":"Finca 17","lane_edges_px":[110.0,250.0],"scale":null}')
    with serving(endpoint, "--config", config) as web, sorter(config, lime_model, endpoint):
        page.goto(f"{web.url}/#camera")
        expect(page.locator("#state")).to_have_text("Sorting")
        expect(page.locator("#lanes-note")).to_contain_text("may have been drawn on another picture")
        save(page)
        expect(page.locator("#lanes-note")).to_be_hidden()
    settings = read_line_settings()
    assert (settings.lane_edges_px, settings.lanes_drawn_on, settings.lot) == ((110, 250), SIDEWAYS, "Finca 17")


def test_no_lane_can_be_drawn_before_the_belt_is_learnt(page, web, endpoint):
    assert web.change("lanes", edges_px=[100]).json["word"] == "not_watching"
    assert "Start edge-run" in refused("edge-line", "--lanes", 2)
    still = belt_images(1)[0]
    with (
        closing(MjpegCamera([still, still + 1])) as camera,
        started("edge-run", "--camera", camera.url, "--publish", endpoint),
    ):
        page.goto(f"{web.url}/#camera")
        expect(page.locator("#lanes-note")).to_contain_text("once the belt is learnt")
        expect(page.locator("#more-lanes")).to_be_disabled()
        assert web.change("lanes", edges_px=[100]).json["word"] == "belt_unknown"
        assert "not learnt" in refused("edge-line", "--lanes", 2)
    assert read_line_settings().lane_edges_px is None


def test_edge_line_draws_lanes_that_match_the_valves(endpoint, config, lime_model):
    for arguments, cause in (
        (["--lanes", 4], "4 lanes and 3 valves"),
        (["--lane-edges", "180"], "2 lanes and 3 valves"),
        (["--reset-lanes"], "1 lane and 3 valves"),
        (["--lane-edges", "90;180"], "as 90,180,270"),
        (["--lanes", 3, "--reset-lanes"], "one of"),
    ):
        assert cause in refused("edge-line", "--config", config, *arguments)
    with Listener(endpoint) as bus, sorter(config, lime_model, endpoint):
        wait_for(lambda: bus.decisions, 60)
        assert "meet at 120, 240 px of 640×360" in run("edge-line", "--config", config, "--lanes", 3).stdout
        assert "between 0 and 360" in refused("edge-line", "--lane-edges", "100,360")
        run("edge-line", "--lane-edges", "250")
        wait_for(lambda: bus.status["lanes"] == 2)
        assert "lanes" not in run("edge-line", "--reset-lanes").stdout
        wait_for(lambda: bus.status["lanes"] == 3)


def test_the_page_shows_the_lot_that_the_line_is_on_though_it_has_another_state_folder(web, endpoint):
    web.change("lot", name="18")
    with Vision(endpoint) as vision:
        vision.says = {"lot": "17", "frames": 1}
        wait_for(lambda: web.state()["lot"] == "17")


def test_drawn_lanes_follow_a_change_of_resolution(tmp_path, lime_model, endpoint):
    set_lanes([60, 120], Framing(frame_px=(320, 180), axis=0))
    layout = film(SimConfig(**SMALL_BELT, fruit=30), video := tmp_path / "lot.avi")
    arguments = "--camera", video, "--model", lime_model, "--pace", "fast", "--publish", endpoint, "--jsonl", "-"
    done = run("edge-run", *arguments)
    decisions = json_lines(done.stdout)
    assert len(decisions) == 30 and "resized with it" in done.stderr
    assert all(each["lane"] == layout.fruit_at(each["frame"], each["x_px"], each["y_px"]).lane for each in decisions)
