"""Learning the belt, on the page in Chromium, with a script in the place of edge-run."""

import base64
import itertools
import threading
from pathlib import Path

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from actuator.vision import LEARNING, Vision
from limeline.state import live_requests
from limeline.state.live_requests import LiveView, Relearn, learning_feed_allowed, live_path, take_relearn
from limeline.state.storage import write_atomically
from support import wait_for

expect.set_options(timeout=60_000)


def jpeg(fruit_x_px=320, width_px=640):
    image = np.full((360, width_px, 3), (150, 80, 30), np.uint8)
    cv2.circle(image, (fruit_x_px, 90), 30, (40, 220, 240), -1)
    return cv2.imencode(".jpg", image)[1].tobytes()


@pytest.fixture
def vision(endpoint):
    """It is sorting, and its preview shows one fruit that is never twice in the same place."""
    view = LiveView(folder=Path("model"), belt_file=Path("secret"), pinned=False, segmenter="belt")
    closed = threading.Event()

    def draw():
        for x_px in itertools.cycle(range(50, 600, 97)):
            write_atomically(live_path(live_requests.PREVIEW), jpeg(x_px))
            write_atomically(live_path(live_requests.LIVE_VIEW), view.model_dump_json().encode())
            if closed.wait(0.2):
                return

    (drawing := threading.Thread(target=draw, daemon=True)).start()
    with Vision(endpoint) as vision:
        yield vision
    closed.set()
    drawing.join()


def answer(page, word):
    page.click(f"#answers [value='{word}']")


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_page_leads_through_a_learn_and_its_feed(page, web, vision):
    vision.state, vision.says = "starting", LEARNING
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(web.url)
    expect(page.locator("#cause")).to_contain_text("Learning the belt")
    expect(page.locator("#learning-step")).to_contain_text("Run the belt with fruit")
    for word in "", "allow_feed":
        assert not learning_feed_allowed()
        page.click("#allow-feed")
        expect(page.locator("#question-text")).to_contain_text("These fruit are not judged")
        answer(page, word)
    expect(page.locator("#feed-note")).to_contain_text("is allowed")
    assert learning_feed_allowed() and web.metric("limeline_learning_feed") == 0

    vision.says = LEARNING | {"learning_feed": True}
    expect(page.locator("#feed-note")).to_contain_text("NOT judged")
    assert fits(page) and web.metric("limeline_learning_feed") == 1
    page.click("#stop-feed")
    wait_for(lambda: not learning_feed_allowed())

    vision.says = LEARNING | {"learning": "fitting", "learning_share": 0.75}
    expect(page.locator("#learning-progress")).to_have_js_property("value", 0.75)
    expect(page.locator("#feed")).to_be_hidden()
    assert web.metric("limeline_learning_share") == 0.75
    page.click("#language")
    expect(page.locator("#learning-step")).to_contain_text("Paso 3 de 3")

    vision.state, vision.says = "running", {"alarms": ["hides_black"]}
    expect(page.locator("#alarms")).to_contain_text("objetos negros")
    expect(page.locator("#learning")).to_be_hidden()


def test_the_belt_s_picture_follows_the_model_in_force_and_it_can_be_learnt_again(page, web, vision):
    write_atomically(live_path(live_requests.BELT_PICTURE), jpeg())  # left by an earlier run
    page.goto(f"{web.url}/#setup")
    expect(page.locator("#belt-help")).to_contain_text("Once the belt is learnt")
    vision.says = {"belt": "first"}
    expect(page.locator("#belt-picture")).to_have_js_property("naturalWidth", 640)
    write_atomically(live_path(live_requests.BELT_PICTURE), jpeg(width_px=480))
    expect(page.locator("#belt-picture")).to_have_js_property("naturalWidth", 480)
    assert "secret" not in web.get("/api/state").body.decode()

    for word in "", "relearn":
        assert take_relearn() is None
        page.click("#relearn")
        answer(page, word)
    assert wait_for(take_relearn) == Relearn()
    vision.frozen = True
    expect(page.locator("#relearn")).to_be_disabled()


@pytest.mark.parametrize("width_px", [1024, 360])
def test_a_tap_goes_with_the_picture_that_was_tapped(page, web, vision, width_px):
    page.set_viewport_size({"width": width_px, "height": 740})
    page.goto(f"{web.url}/#camera")
    page.click("#point")
    first = page.wait_for_selector("#still img")
    answer(page, "another_picture")
    wait_for(lambda: not first.evaluate("image => image.isConnected"))
    still = page.locator("#still img")
    expect(still).to_have_js_property("naturalWidth", 640)
    expect(page.locator("#answers .primary")).to_be_disabled()

    shown = base64.b64decode(still.get_attribute("src").partition(",")[2])
    picture, box = cv2.imdecode(np.frombuffer(shown, np.uint8), cv2.IMREAD_COLOR), still.bounding_box()
    share = np.nonzero(picture[90, :, 2] > 200)[0].mean() / 640
    wait_for(lambda: web.get("/preview.jpg").body != shown)  # the belt has moved on
    for x in 0.99, share:
        still.tap(position={"x": x * box["width"], "y": box["height"] / 4})
    assert fits(page)
    answer(page, "learn_from_point")
    relearn = wait_for(take_relearn)
    assert relearn.point == pytest.approx((share, 0.25), abs=0.01) and np.array_equal(relearn.picture, picture)
    wait_for(lambda: "relearn {'fruit': {'x':" in web.log)
    assert "jpeg" not in web.log


def test_bad_requests_ask_for_nothing(web, vision):
    def tap(content, x=0.5):
        return {"x": x, "y": 0.5, "jpeg_base64": base64.b64encode(content).decode()}

    wait_for(lambda: web.state()["state"] == "running")
    png = cv2.imencode(".png", np.zeros((8, 8, 3), np.uint8))[1].tobytes()
    for fruit in *map(tap, (b"", png, jpeg()[:2000], jpeg(width_px=2049))), tap(b"") | {"jpeg_base64": "é"}:
        assert web.change("relearn", fruit=fruit).json["word"] == "bad_picture"
    for fruit in tap(jpeg(), x=1.5), {"x": 0.5, "y": 0.5}:
        assert web.change("relearn", fruit=fruit).json["word"] == "bad_request"
    assert web.post("/api/relearn", {}, content_length="1000001").status == 413
    assert web.post("/api/lot", {}, content_length="9000").status == 413
    assert web.post("/api/relearn", {}, origin="http://other.example").status == 403
    assert web.change("learning-feed").status == 400
    assert web.change("learning-feed", unjudged=True).json["word"] == "not_learning"

    vision.frozen = True
    wait_for(lambda: web.state()["reason"] == "status_silent")
    assert web.change("learning-feed", unjudged=True).json["word"] == "not_watching"
    assert web.change("relearn").json["word"] == "not_watching"
    assert web.change("stop-learning-feed").status == 200
    assert take_relearn() is None and not learning_feed_allowed()
