"""A recipe's number never changes."""

import random
import shutil
import subprocess
import sys

import pytest

from limeline.errors import InputError
from limeline.model.folder import MANIFEST
from limeline.state.line_settings import make_recipe_folder, numbered_recipes, read_line_settings, recipe_folder
from limeline.state.recipe_numbers import recipe_numbers_path
from support import need, run, save_crops, write_config

TEACH = "import sys, limeline.state.line_settings as s; (s.make_recipe_folder(sys.argv[1]) / s.MANIFEST).touch()"


def teach(name):
    (make_recipe_folder(name) / MANIFEST).touch()


def without_numbers(name, folder=None, taught=True):
    """As a release that stored no numbers left it."""
    folder = folder or recipe_folder(name)
    folder.mkdir(parents=True)
    (folder / "recipe.txt").write_text(name, "utf-8")
    if taught:
        (folder / MANIFEST).touch()


def test_a_teach_straight_after_an_upgrade_keeps_the_released_numbers(data, home, good_limes, tmp_path):
    need((released := data.parent / "released/4bda10a/home").is_dir(), f"needs {released}")
    shutil.copytree(released, home, copy_function=shutil.copyfile)
    for each in (home, *home.rglob("*")):
        each.chmod(0o755)
    run("edge-train", save_crops(good_limes.crops[::4], tmp_path / "good"), "--recipe", "Amarillo")
    shown = run("edge-line").stdout
    assert "  PLC number 1: Limón persa\n  PLC number 2: default\n  PLC number 3: Amarillo\n" in shown
    assert (home / "selection.json").read_bytes() == (released / "selection.json").read_bytes()
    assert read_line_settings().lot == "Finca 17"


def test_folders_that_were_never_taught_or_were_copied_count_as_they_did(home):
    without_numbers("a failed teach", taught=False)
    without_numbers("key")
    without_numbers("key", home / "recipes/a copy")
    without_numbers("persian")
    teach("a failed teach")
    assert numbered_recipes() == {1: "key", 2: "key", 3: "persian", 4: "a failed teach"}


@pytest.mark.parametrize("seed", range(20))
def test_no_number_changes_its_recipe_whatever_is_taught_copied_in_or_deleted(seed):
    rng, names = random.Random(seed), list("abcdefgh")
    old = sorted(rng.sample(names, 3))
    for name in old:
        without_numbers(name)
    given = dict(enumerate(old, 1))
    teach(rng.choice(names)) if seed % 2 else numbered_recipes()
    for _ in range(30):
        name, step = rng.choice(names), rng.choice(["teach", "fail", "delete", "copy in", "look"])
        if step in ("delete", "copy in"):
            shutil.rmtree(recipe_folder(name), ignore_errors=True)
        if step in (adds := {"teach": teach, "fail": make_recipe_folder, "copy in": without_numbers}):
            adds[step](name)
        if step == "look":
            now = numbered_recipes()
            assert all(given.setdefault(number, name) == name for number, name in now.items())
            assert len(set(given.values())) == len(given)
            assert set(now.values()) == {name for name in names if (recipe_folder(name) / MANIFEST).exists()}


def test_teaches_at_the_same_moment_each_get_a_number_of_their_own():
    without_numbers("y")
    without_numbers("z")
    teaches = [subprocess.Popen([sys.executable, "-c", TEACH, name]) for name in "abcdaa"]
    assert [each.wait() for each in teaches] == [0] * 6
    numbered = numbered_recipes()
    assert list(numbered) == [1, 2, 3, 4, 5, 6] and (numbered[1], numbered[2]) == ("y", "z")
    assert sorted(numbered.values()) == list("abcdyz")


def test_a_configured_list_takes_their_place(tmp_path):
    for name in "key", "Limón", "persian":
        teach(name)
    config = write_config(tmp_path / "line.toml", plc={"recipes": ["persian", "gone", "Limo\u0301n"]})
    assert "  PLC number 1: persian\n  PLC number 3: Limón\n" in run("edge-line", "--config", config).stdout


def test_damaged_numbers_are_never_made_anew_unasked():
    teach("persian")
    recipe_numbers_path().write_text("{")
    with pytest.raises(InputError, match="Restore it"):
        teach("key")
    done = run("edge-line", "--lot", "7")
    assert "Lot: 7" in done.stdout and "PLC number" not in done.stdout and "Restore it" in done.stderr
