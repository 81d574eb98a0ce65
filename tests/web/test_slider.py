"""The slider against a box whose answers the test holds back, so that each race happens every time."""

import pytest
from playwright.sync_api import expect

from support import wait_for

RATES = [0.01, 0.02, 0.05, 0.2]
OUTCOME = {"fruit": 100, "rejected": 2, "would_reject": 20, "newly_rejected": 18, "newly_accepted": 0, "limits": []}


def model(name, expected, rates=RATES):
    false_rejects = {"expected": expected, "low": expected / 2, "high": expected * 2}
    about = {"model": name, "false_rejects": false_rejects, "rates": rates, "recipes": ["default", "key", name]}
    return about | {"limits": [], "can_roll_back": True, "history": []}


class Box:
    def __init__(self, page):
        self._page, self._held = page, {"model": [], "what-if": [], "apply": []}
        for name, held in self._held.items():
            page.route(f"**/api/{name}", lambda route, _, held=held: held.append(route))

    def asked(self, name):
        """The oldest such request that has no answer yet."""
        wait_for(lambda: self._page.wait_for_timeout(10) or self._held[name])
        return self._held[name].pop(0)

    def refresh(self, about):
        self.asked("model").fulfill(json=about)
        expect(self._page.locator("#recipes option").last).to_have_text(about["model"])

    def answer(self, name, answer):
        route = self.asked(name)
        route.fulfill(json=answer)
        return route.request.post_data_json


@pytest.fixture
def box(page, web):
    # The page would give up on an answer that is held for 4 s, as it may be on a busy machine.
    page.add_init_script("AbortController.prototype.abort = () => {}")
    box = Box(page)
    page.goto(f"{web.url}/#sensitivity")
    box.refresh(model("first", 0.02))
    return box


def applied(page, box):
    page.click("#apply")
    return box.answer("apply", {})


def test_a_move_outlives_a_refresh_of_the_model_that_comes_before_its_outcome(page, box):
    page.press("#slider", "End")
    slow = box.asked("what-if")
    box.refresh(model("second", 0.05))
    expect(page.locator("#rate")).to_have_text("20.0%")
    slow.fulfill(json=OUTCOME)
    again = box.asked("what-if")
    expect(page.locator("#apply")).to_be_disabled()  # that outcome was the first model's
    again.fulfill(json=OUTCOME)
    assert applied(page, box) == {"rate": 0.2, "model": "second"}


def test_a_move_is_not_dropped_while_the_last_model_s_outcome_is_awaited(page, box):
    page.press("#slider", "End")
    slow = box.asked("what-if")
    box.refresh(model("second", 0.05))
    page.press("#slider", "Home")
    slow.fulfill(json=OUTCOME)
    assert box.answer("what-if", OUTCOME) == {"rate": 0.01}
    box.refresh(model("third", 0.05, rates=RATES[1:]))
    assert box.answer("what-if", OUTCOME) == {"rate": 0.02}
    assert applied(page, box) == {"rate": 0.02, "model": "third"}


def test_a_move_outlives_lost_answers(page, box):
    page.press("#slider", "End")
    box.asked("what-if").abort()
    expect(page.locator("#what-if")).to_contain_text("no answer")
    box.asked("model").abort()
    refused = box.asked("model")
    expect(page.locator("#slider")).to_be_enabled()
    refused.fulfill(status=409, json={"word": "other_home"})
    expect(page.locator("#slider")).to_be_disabled()
    box.refresh(model("first", 0.02))
    box.answer("what-if", OUTCOME)
    assert applied(page, box) == {"rate": 0.2, "model": "first"}


def test_a_slow_answer_from_before_apply_does_not_bring_the_old_model_back(page, box):
    page.press("#slider", "End")
    box.answer("what-if", OUTCOME)
    slow = box.asked("model")
    applied(page, box)
    box.answer("model", model("second", 0.2))
    expect(page.locator("#in-force")).to_contain_text("Now 20.0%")
    page.press("#slider", "Home")
    box.answer("what-if", OUTCOME)
    slow.fulfill(json=model("first", 0.02))
    box.asked("model")  # the next poll, so the slow answer has been dealt with
    assert applied(page, box) == {"rate": 0.01, "model": "second"}


def test_the_slider_can_be_moved_in_the_instant_that_its_tab_is_tapped(page, box):
    page.click("nav >> text=Camera")
    expect(page.locator("#slider")).to_be_hidden()
    page.get_by_role("link", name="Sensitivity").evaluate("tab => { tab.click(); window.slider.focus(); }")
    page.keyboard.press("Home")
    assert box.answer("what-if", OUTCOME) == {"rate": 0.01}
    page.go_back()
    expect(page.locator("#tabs")).to_have_class("camera")


def test_thresholds_set_by_hand_are_shown_and_stay_unless_they_are_unticked(page, box):
    by_hand = [{"measure": "log_density", "side": -1, "threshold": -702.5, "carried_from": -680}]
    goal = {"rate": None, "catch": 0.9, "miss_cost": None, "by_hand": by_hand}
    expect(page.locator("#by-hand")).to_be_hidden()
    box.refresh(model("second", 0.05) | {"goal": goal})
    expect(page.locator("#goal")).to_contain_text("catch 90.0%")
    expect(page.locator("#by-hand")).to_contain_text("log_density ≥ -702.5 (typed as -680")
    page.press("#slider", "End")
    assert box.answer("what-if", OUTCOME) == {"rate": 0.2}
    page.uncheck("#keep-by-hand")
    expect(page.locator("#apply")).to_be_disabled()
    assert box.answer("what-if", OUTCOME) == {"rate": 0.2, "clear_by_hand": True}
    assert applied(page, box) == {"rate": 0.2, "clear_by_hand": True, "model": "second"}


def test_the_slider_stands_at_the_goal_when_thresholds_by_hand_give_another_rate(page, box):
    box.refresh(model("second", 0.01) | {"goal": {"rate": 0.05, "by_hand": []}})
    page.press("#slider", "ArrowRight")
    assert box.answer("what-if", OUTCOME) == {"rate": 0.2}


def test_a_rollback_shows_the_known_defects_that_it_lets_pass(page, box):
    page.route("**/api/roll-back", lambda route: route.fulfill(json={"passed": {"count": 3, "pictures": []}}))
    page.click("#roll-back")
    page.click("#answers [value='roll_back']")
    expect(page.locator("#question-text")).to_contain_text("3 known defects")


def test_a_choice_of_recipe_outlives_a_refresh_too(page, box):
    page.click("nav >> text=Lot and recipe")
    page.select_option("#recipes", "key")
    box.refresh(model("second", 0.02))
    expect(page.locator("#recipes")).to_have_value("key")
