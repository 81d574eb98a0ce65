"""Calibrating, teaching and switching while edge-run sorts."""

import hashlib
import itertools
import shutil

import numpy as np
import pytest
from pymodbus.client import ModbusTcpClient

from limeline.config.sim import SimConfig
from limeline.model.folder import MANIFEST, load_model, read_arrays, read_manifest
from limeline.plc.layout import OrderState, Requests
from limeline.sim.film import film
from limeline.state.line_settings import make_recipe_folder, read_line_settings, recipe_folder
from support import SMALL_BELT, Listener, json_lines, refused, run, save_crops, started, wait_for, write_config
from web.serving import free_port


@pytest.fixture
def line(model_copy, tmp_path, endpoint):
    config = write_config(tmp_path / "line.toml", sim=SMALL_BELT | {"defect_share": 0})
    arguments = "--camera", "sim", "--config", config, "--model", model_copy, "--publish", endpoint, "--quiet"
    with Listener(endpoint) as listener, started("edge-run", *arguments):
        wait_for(lambda: listener.decisions)
        yield listener


def judged_by(listener, model_id):
    wait_for(lambda: listener.decisions and listener.decisions[-1]["model"] == model_id)


def spoil_reference(folder):
    """The checksums hold, so only the line's own run of the reference crops can refuse this model."""
    stored = read_manifest(folder).history[-1].network.arrays
    arrays = read_arrays(folder, stored)
    np.savez(folder / stored.name, **arrays | {"errors": 3 * arrays["errors"]})
    sha256 = hashlib.sha256((folder / stored.name).read_bytes()).hexdigest()
    (folder / MANIFEST).write_text((folder / MANIFEST).read_text().replace(stored.sha256, sha256))


def test_each_change_is_taken_up_and_a_bad_one_is_refused_with_no_fruit_lost(line, model_copy):
    taught = load_model(model_copy).id
    assert "95% interval" in run("edge-calibrate", "--model", model_copy, "--false-reject-rate", "10%").stdout
    judged_by(line, calibrated := load_model(model_copy).id)
    manifest = (model_copy / "manifest.json").read_bytes()
    (model_copy / "manifest.json").write_text("{")
    wait_for(lambda: "change_refused" in line.status["alarms"])
    assert (line.status["state"], line.status["model"]) == ("running", calibrated)
    (model_copy / "manifest.json").write_bytes(manifest)
    assert "rolled back" in run("edge-calibrate", "--model", model_copy, "--rollback", "--history").stdout
    judged_by(line, taught)
    decisions = line.decisions
    assert [decision["seq"] for decision in decisions] == list(range(len(decisions)))
    assert [model for model, _ in itertools.groupby(d["model"] for d in decisions)] == [taught, calibrated, taught]
    assert {decision["views"] for decision in decisions} == {4} and "change_refused" not in line.status["alarms"]


def test_calibrating_on_the_next_fruit_marking_and_replaying_a_lot(line, model_copy):
    run("edge-line", "--lot", "Finca 17")
    assert "--yes" in refused("edge-calibrate", "--model", model_copy, "--next", 50, input="")
    assert "from 50 good fruit" in run("edge-calibrate", "--model", model_copy, "--next", 50, "--yes").stdout
    model = load_model(model_copy)
    assert model.calibration.origin.scene is not None
    replay = run(
        "edge-calibrate", "--model", model_copy, "--false-reject-rate", "0.3", "--what-if", "--lot", "Finca 17"
    )
    assert "accepts would be rejected" in replay.stdout and load_model(model_copy).id == model.id
    assert "Finca 17" in run("edge-records", "lots").stdout
    number = run("edge-records", "pictures").stdout.splitlines()[2].split()[0]
    run("edge-records", "bad", number)
    assert "Expected misses" in run("edge-calibrate", "--model", model_copy, "--marked", "--what-if").stdout


def test_a_recipe_is_switched_while_the_line_runs(lime_model, paper_model, tmp_path, endpoint):
    for name, model in (("default", lime_model), ("../Limón persa", paper_model)):
        shutil.copytree(model, make_recipe_folder(name), dirs_exist_ok=True)
    film(SimConfig(**SMALL_BELT, fruit=600), tmp_path / "belt.avi")
    arguments = "--camera", tmp_path / "belt.avi", "--publish", endpoint, "--quiet"
    with Listener(endpoint) as listener, started("edge-run", *arguments):
        judged_by(listener, load_model(lime_model).id)
        assert "no recipe" in refused("edge-line", "--recipe", "key lime")
        run("edge-line", "--recipe", "../Limón persa")
        judged_by(listener, load_model(paper_model).id)
        assert listener.status["recipe"] == "../Limón persa"


def test_a_plc_is_told_done_only_of_a_recipe_in_force(lime_model, tmp_path, endpoint):
    for name in "default", "persian", "amiss":
        shutil.copytree(lime_model, make_recipe_folder(name), dirs_exist_ok=True)
    spoil_reference(recipe_folder("amiss"))
    film(SimConfig(**SMALL_BELT, fruit=900), video := tmp_path / "belt.avi")
    port = free_port()
    with (
        Listener(endpoint) as bus,
        started("edge-run", "--camera", video, "--publish", endpoint, "--quiet"),
        started("edge-plc", "modbus", "--subscribe", endpoint, "--listen", f"127.0.0.1:{port}") as bridge,
    ):
        assert "Modbus" in bridge.stderr.readline()
        with ModbusTcpClient("127.0.0.1", port=port) as plc:

            def recipe_and_order():
                return tuple(plc.read_input_registers(8, count=2).registers)

            def order(number, before):
                plc.write_registers(0, [0, 0, number])
                plc.write_register(0, Requests.SELECT_RECIPE)
                return wait_for(lambda: (now := recipe_and_order())[1] not in (before, OrderState.BUSY) and now)

            wait_for(lambda: recipe_and_order()[0] == 1, 60)
            assert order(2, OrderState.NONE) == (2, OrderState.DONE)
            assert order(3, OrderState.DONE) == (2, OrderState.REFUSED)
        assert read_line_settings().recipe == "persian"
        wait_for(lambda: "change_refused" not in bus.status["alarms"])


def test_an_empty_box_teaches_itself_on_the_belt_and_then_sorts(tmp_path, endpoint):
    layout = film(SimConfig(**SMALL_BELT, fruit=150, good_first=90, defect_share=0.5), tmp_path / "belt.avi")
    arguments = "--camera", tmp_path / "belt.avi", "--pace", "fast", "--publish", endpoint, "--jsonl", "-"
    done = run("edge-run", *arguments, "--teach", "--teach-fruit", 80)
    decisions = json_lines(done.stdout)
    assert "refused" not in done.stderr
    assert "70 more good fruit" in done.stderr and len(decisions) == 150
    assert {decision["verdict"] for decision in decisions[:80]} == {"uninspected"}
    right = [d["eject"] == bool(layout.fruit_at(d["frame"], d["x_px"], d["y_px"]).defect) for d in decisions[85:]]
    assert sum(right) >= 0.9 * len(right) and "Recipes: default" in run("edge-line").stdout


def test_a_first_teach_beside_a_running_line_raises_no_alarm(good_limes, tmp_path, endpoint):
    good = save_crops(good_limes.crops[::4], tmp_path / "good")
    film(SimConfig(**SMALL_BELT, fruit=900), video := tmp_path / "belt.avi")
    with Listener(endpoint) as bus, started("edge-run", "--camera", video, "--publish", endpoint, "--quiet"):
        wait_for(lambda: bus.status.get("state") == "untaught", 120)
        run("edge-train", good)
        wait_for(lambda: bus.status["model"])
        assert not any("change_refused" in message.get("alarms", []) for _, message in bus.drain())


def test_what_edge_calibrate_cannot_do_is_one_line(model_copy, tmp_path):
    (tmp_path / "empty").mkdir()
    for arguments, cause in (
        (["--good", tmp_path / "empty"], "holds no images"),
        (["--false-reject-rate", "5"], "as 0.02 or as 2%"),
        (["--false-reject-rate", "0.1%"], "999 are needed"),
        (["--catch", "98%"], "--bad"),
        (["--rollback"], "nothing earlier"),
        (["--next", "60", "--good", tmp_path], "one of"),
        ([], "Give good fruit"),
    ):
        assert cause in refused("edge-calibrate", "--model", model_copy, *arguments)
