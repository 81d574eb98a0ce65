"""A recipe order is answered by the line's status."""

import shutil
from contextlib import closing

import pytest

from actuator.vision import status
from limeline.config.plc import PlcConfig
from limeline.plc import recipe_order
from limeline.plc.layout import OrderState
from limeline.plc.orders import Orders
from limeline.state.line_settings import make_recipe_folder, read_line_settings, recipe_folder, switch_recipe
from support import wait_for


@pytest.fixture
def orders(lime_model):
    for name in "default", "persian", "key":
        shutil.copytree(lime_model, make_recipe_folder(name), dirs_exist_ok=True)
    with closing(Orders(PlcConfig())) as orders:
        yield orders


def on(recipe, **fields):
    return status(recipe=recipe, model="m", **fields)


def answered(orders, answer, recipe, **fields):
    """While the line goes on saying this."""
    wait_for(lambda: orders.hear(on(recipe, **fields)) or answer.done())
    return answer.result()


def written(recipe):
    wait_for(lambda: read_line_settings().recipe == recipe)


def test_a_recipe_is_busy_until_it_is_in_force_and_a_lot_does_not_wait_for_it(orders):
    orders.hear(on("default"))
    answer = orders.give(recipe=2, lot="17")
    wait_for(lambda: orders.hear(on("default")) or read_line_settings().lot == "17")
    assert orders.state == OrderState.BUSY
    assert all(orders.give(lot=str(lot)).result(30) for lot in range(20)) and not answer.done()
    assert answered(orders, answer, "persian") and orders.number_of("persian") == 2


def test_an_order_that_comes_before_the_line_has_started_waits_for_it(orders):
    answer = orders.give(recipe="key")
    written("key")
    orders.hear(status("starting"))
    assert orders.state == OrderState.BUSY and answered(orders, answer, "key")


def test_the_last_word_of_a_line_that_has_gone_is_no_answer_and_the_order_is_undone(orders, monkeypatch):
    monkeypatch.setattr(recipe_order, "PATIENCE_S", 0.3)
    assert not orders.give(recipe="key").result(30) and read_line_settings().recipe == "default"
    orders.hear(on("default"))
    assert not orders.give(recipe="default").result(30)


@pytest.mark.parametrize("alarms_before", [[], ["change_refused"]])
def test_a_recipe_that_the_line_refuses_is_refused_and_undone(orders, alarms_before):
    orders.hear(on("default", alarms=alarms_before))
    assert not answered(orders, orders.give(recipe="key"), "default", alarms=["change_refused"])
    assert orders.state == OrderState.REFUSED and read_line_settings().recipe == "default"


def test_an_earlier_refusal_is_not_taken_for_the_answer(orders, monkeypatch):
    monkeypatch.setattr(recipe_order, "_NOTICED_S", 600)
    orders.hear(on("default", alarms=["change_refused"]))
    answer, turns = orders.give(recipe="key"), iter(range(20, -1, -1))
    wait_for(lambda: orders.hear(on("default", alarms=["change_refused"])) or not next(turns))
    assert answered(orders, answer, "key")


def test_a_line_with_its_own_model_is_not_asked(orders):
    orders.hear(on(None))
    assert not orders.give(recipe="key", lot="17").result(30)
    assert (read_line_settings().recipe, read_line_settings().lot) == ("default", None)


def test_a_later_choice_refuses_an_earlier_order_and_stands(orders):
    first = orders.give(recipe="key")
    second = orders.give(recipe="persian")
    assert not first.result(30)
    switch_recipe("default")
    assert not second.result(30) and read_line_settings().recipe == "default"


def test_a_bad_order_does_not_disturb_one_that_is_waiting(orders):
    waiting = orders.give(recipe="key")
    shutil.rmtree(recipe_folder("persian"))
    for bad in {"recipe": 2}, {"recipe": 9}, {"recipe": "none"}, {"recipe": "default", "lot": ""}:
        assert not orders.give(**bad).result(30)
    assert answered(orders, waiting, "key") and orders.number_of("key") == 3


def test_a_bridge_that_stops_leaves_the_choice_for_the_line(orders):
    answer = orders.give(recipe="key")
    orders.close()
    assert answer.done() and read_line_settings().recipe == "key"


def test_a_recipe_gets_its_number_when_it_is_first_taught(orders, lime_model):
    orders.hear(status("untaught", recipe="new"))
    assert orders.number_of("new") == 0
    shutil.copytree(lime_model, make_recipe_folder("new"), dirs_exist_ok=True)
    orders.hear(on("new"))
    assert orders.number_of("new") == 4
