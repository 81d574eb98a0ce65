"""The page in Chromium, used as an operator would."""

import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from actuator.vision import Vision, status
from limeline.config.sim import SimConfig
from limeline.model.folder import load_model
from limeline.sim.film import film
from limeline.state.line_settings import make_recipe_folder, read_line_settings, recipe_folder
from limeline_app.web.login import write_password
from support import SMALL_BELT, Listener, started, wait_for, write_config
from web.serving import record, serving

expect.set_options(timeout=60_000)
SLOW_BELT = SMALL_BELT | {"fps": 20, "speed_px_s": 500}
MARKUP = '<img src=x onerror="throw 1"> Ñandú\'; --'


def answer(page, word):
    page.click(f"#answers [value='{word}']")


def sorter(tmp_path, endpoint, *arguments, **sim):
    config = write_config(tmp_path / "line.toml", sim=SLOW_BELT | sim)
    return started("edge-run", "--camera", "sim", "--config", config, "--publish", endpoint, "--quiet", *arguments)


def test_the_banner_follows_the_line_in_both_languages_and_never_stays_green(page, web, endpoint):
    page.goto(web.url)
    expect(page.locator("#banner.fault #cause")).to_contain_text("does not answer")
    with Vision(endpoint) as vision:
        expect(page.locator("#banner.running #state")).to_have_text("Sorting")
        page.click("#language")
        expect(page.locator("#state")).to_have_text("Clasificando")
        vision.frozen = True
        for reason, shown in ("camera_lost", "Se perdió la cámara"), ("<b>new_word</b>", "<b>new_word</b>"):
            sent = status("fault", session=vision.session, reason=reason, alarms=["disk_full", "newer"])
            wait_for(lambda: vision.publisher.send(sent) or shown in page.inner_text("#cause"))  # noqa: B023
        assert page.locator("#alarms li").all_inner_texts() == ["El disco está lleno.", "newer"]
        vision.frozen = False
        page.goto(web.url)
        expect(page.locator("#state")).to_have_text("Clasificando")
        web.process.kill()
        expect(page.locator("#banner.fault #state")).to_have_text("Sin conexión")


def test_watching_a_lot_and_drawing_lanes_on_a_running_line(page, web, endpoint, model_copy, tmp_path):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    with Listener(endpoint) as bus, sorter(tmp_path, endpoint, "--model", model_copy, defect_share=0.4):
        page.goto(web.url)
        expect(page.locator("#preview")).to_have_js_property("naturalWidth", 640)
        expect(page.locator("#rejects img").first).to_have_js_property("naturalWidth", 384)  # with its heat map
        expect(page.locator("#lanes tr")).to_have_count(3)
        expect(page.locator("#scatter .reject").first).to_be_visible()
        expect(page.locator("#scatter .limit")).to_have_count(2)

        page.click("nav >> text=Lot and recipe")
        expect(page.locator("#switch-recipe")).to_be_disabled()
        page.fill("#lot-name", MARKUP)
        page.click("text=Start lot")
        expect(page.locator("#lot")).to_have_text(MARKUP)
        wait_for(lambda: bus.decisions[-1]["lot"] == MARKUP)

        page.click("nav >> text=Camera")
        assert 70 < float(page.inner_text("#fruit_px")) < 90 and 0 < float(page.inner_text("#sharpness")) <= 1
        page.click("#fewer-lanes")
        view = page.locator("#view").bounding_box()
        x, y = view["x"] + view["width"] / 2, view["y"] + view["height"] / 2
        page.mouse.move(x, y)
        page.mouse.down()
        page.mouse.move(x, y + 60 * view["width"] / 640, steps=3)
        page.mouse.up()
        page.click("#save-lanes")
        answer(page, "save_lanes")
        assert wait_for(lambda: web.state()["live_view"]["lane_edges_px"] == [pytest.approx(240, abs=2)])
        assert wait_for(lambda: any(d["lane"] == 1 and d["y_px"] > 245 for d in bus.decisions))

        for tab in "line", "fruit", "sensitivity", "setup", "camera":
            page.click(f"nav a[href='/#{tab}']")
            expect(page.locator("#tabs")).to_have_class(tab)
            heights = page.evaluate("[...document.querySelectorAll('a,button,input,select')].map(e => e.offsetHeight)")
            assert min(filter(None, heights)) >= 48 and page.evaluate("document.body.scrollWidth") <= 1024
        page.click("nav >> text=Reports")
        page.get_by_role("link", name=MARKUP).click()
        expect(page.locator("h1")).to_contain_text(MARKUP)
        with page.expect_download() as download:
            page.click("text=Each fruit as CSV")
        assert "Ñandú" in download.value.path().read_text("utf-8")

        web.process.kill()
        decided = len(bus.decisions)
        wait_for(lambda: len(bus.decisions) > decided + 5)  # the line sorts on without the page
    assert all(url.removeprefix("blob:").startswith(web.url) for url in asked)


def test_the_slider_previews_applies_warns_of_known_defects_and_rolls_back(page, web, recipe, outcomes):
    record(outcomes, recipe)
    taught = load_model(recipe).id
    page.goto(f"{web.url}/#sensitivity")
    page.locator("#slider:enabled").press("End")
    expect(page.locator("#what-if")).to_contain_text(f"Of the last {len(outcomes)} fruit")
    expect(page.locator("#scatter .proposed")).to_have_count(2)
    assert load_model(recipe).id == taught
    page.click("#apply")
    expect(page.locator("#history tr")).to_have_count(2)
    strict = load_model(recipe)
    assert strict.calibration.false_rejects.expected == pytest.approx(0.2)

    page.click("nav >> text=Fruit")
    page.click("#stored .tile")
    answer(page, "bad")
    expect(page.locator("#stored mark")).to_have_text("Bad")
    for fruit in web.get("/api/fruit?count=100&verdict=accept").json:
        assert web.change("mark", id=fruit["id"], label="bad").status == 200

    page.click("nav >> text=Sensitivity")
    page.press("#slider", "Home")
    for word in "", "let_pass":
        page.click("#apply")
        expect(page.locator("#question-body img").first).to_have_js_property("naturalWidth", 96)
        assert load_model(recipe).id == strict.id
        answer(page, word)
    expect(page.locator("#history tr")).to_have_count(3)
    page.click("#roll-back")
    answer(page, "roll_back")
    expect(page.locator("#history tr").first).to_contain_text("Rolled back")
    assert load_model(recipe).id == strict.id
    assert web.change("roll-back", model=taught).json["word"] == "model_changed"
    assert web.peak_mb < 300


def test_an_untaught_line_is_taught_a_new_recipe_and_switched(page, web, endpoint, lime_model, tmp_path):
    shutil.copytree(lime_model, make_recipe_folder("persian"), dirs_exist_ok=True)
    film(SimConfig(**SLOW_BELT, fruit=700, defect_share=0), video := tmp_path / "good.avi")
    with Listener(endpoint) as bus, started("edge-run", "--camera", video, "--publish", endpoint, "--quiet"):
        page.goto(f"{web.url}/#setup")
        expect(page.locator("#state")).to_have_text("Not taught")
        page.fill("#teach-name", name := f"../{MARKUP}")
        page.fill("#teach-count", "50")
        page.click("#teach-form button")
        answer(page, "all_good")
        expect(page.locator("#teach-step")).to_contain_text("of 50")
        assert web.change("teach", all_good=True, fruit=50).json["word"] == "teach_busy"
        assert web.change("recipe", name="persian").json["word"] == "teach_busy"
        expect(page.locator("#teach-step")).to_have_text("Learnt from 50 fruit.")
        wait_for(lambda: bus.status["model"] == load_model(recipe_folder(name)).id)
        expect(page.locator("#recipe")).to_have_text(name)
        expect(page.locator("#recipes option")).to_have_text(["1 · persian", f"2 · {name}"])
        assert not any("change_refused" in message.get("alarms", []) for _, message in bus.drain())
        page.select_option("#recipes", "persian")
        page.click("#switch-recipe")
        answer(page, "switch_recipe")
        expect(page.locator("#recipe")).to_have_text("persian")
        assert web.change("teach", all_good=True, fruit=50, recipe="persian").json["word"] == "recipe_exists"
    assert web.peak_mb < 300


def test_a_teach_can_be_cancelled_and_asks_before_it_lets_known_defects_pass(page, web, endpoint, model_copy, tmp_path):
    with sorter(tmp_path, endpoint, "--model", model_copy, defect_share=0):
        wait_for(lambda: web.state()["live_view"])
        strict = web.change("apply", rate=0.45, model=load_model(model_copy).id).json["model"]
        page.goto(f"{web.url}/#setup")
        assert web.change("teach", all_good=True, fruit=2000).status == 200
        expect(page.locator("#teach-step")).to_contain_text("of 2000")
        page.click("#teach-cancel")
        expect(page.locator("#teach-step")).to_contain_text("cancelled")
        rejects = "/api/fruit?verdict=reject&count=30"
        for fruit in wait_for(lambda: len(found := web.get(rejects).json) == 30 and found):
            web.change("mark", id=fruit["id"], label="bad")
        web.change("teach", all_good=True, fruit=50)
        page.click("#teach-look", timeout=90_000)
        assert load_model(model_copy).id == strict
        answer(page, "let_pass")
        expect(page.locator("#teach-step")).to_contain_text("Learnt")
        assert wait_for(lambda: web.state().get("model") == load_model(model_copy).id != strict)


def test_logging_in_and_out_and_another_site_changes_nothing_in_between(page, endpoint, tmp_path):
    write_password(tmp_path / "password", "limón verde")
    config = write_config(tmp_path / "web.toml", web={"password_file": "password", "language": "es"})

    class Blank(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()

    with serving(endpoint, "--config", config) as web, ThreadingHTTPServer(("127.0.0.1", 0), Blank) as other:
        page.goto(web.url)
        page.fill("#password", "wrong")
        page.click("text=Entrar")
        expect(page.locator("#toast")).to_have_text("Esa no es la contraseña.")
        page.fill("#password", "limón verde")
        page.click("text=Entrar")
        expect(page.locator("#state")).to_have_text("Falla")

        # Another port is the same site to a browser, so the cookie goes with this request.
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}")
        other.shutdown()
        forged = {"method": "POST", "mode": "no-cors", "credentials": "include", "body": '{"name": "forged"}'}
        page.evaluate("([url, options]) => fetch(url, options).catch(() => {})", [f"{web.url}/api/lot", forged])
        assert "another site" in web.log and read_line_settings().lot is None

        page.goto(f"{web.url}/#setup")
        page.click("#log-out")
        expect(page.locator("#password")).to_be_visible()
        page.goto(f"{web.url}/reports")
        expect(page.locator("#password")).to_be_visible()
