"""edge-backup and edge-restore."""

import json
import os
import random
import shutil
import sqlite3
import stat
import subprocess
import sys
import threading
import time
import zipfile
from contextlib import closing

import pytest

from limeline.backup.archive import Archive
from limeline.backup.restore import restore
from limeline.backup.save import save
from limeline.config.vision import RecordsConfig
from limeline.errors import InputError
from limeline.model.folder import load_model
from limeline.records.queries import Records
from limeline.records.recorder import Recorder
from limeline.state.line_settings import active_model_folder, list_recipes, read_line_settings, start_lot
from limeline.state.storage import state_folder, write_atomically
from records.released import as_released, copy_released
from records.small_disk import small_disk
from support import json_lines, refused, run, wait_for

CONFIG = '[web]\npassword_file = "web.password"\n[bus]\nallowed_key_files = ["keys/plc.key"]\n'
KILL_AT_EACH_STEP = """
import itertools, os, shutil, signal, sys
from pathlib import Path
from limeline.backup.archive import Archive
from limeline.backup.restore import restore
from limeline.backup.save import save

action, start, archive, out = sys.argv[1], *map(Path, sys.argv[2:])
for fatal in itertools.count():
    copy = shutil.copytree(start, out / str(fatal))
    if not os.fork():
        steps = itertools.count()
        def kill(event, _):
            if event in ("os.rename", "os.remove") and next(steps) == fatal:
                os.kill(os.getpid(), signal.SIGKILL)
        sys.addaudithook(kill)
        if action == "restore":
            os.environ["LIMELINE_HOME"] = str(copy)
            restore(Archive(archive), None, lambda question: None)
        else:
            save(copy / archive.name, None, True, False)
        os._exit(0)
    if not os.WIFSIGNALED(os.wait()[1]) or fatal == 15:
        break
"""


def files(folder):
    paths = [path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock"]
    found = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
    return {name: content for name, content in found.items() if not name.startswith((".", "records.sqlite-"))}


def restore_from(path):
    with closing(Archive(path)) as archive:
        return restore(archive, None, lambda question: None)


@pytest.fixture
def released(home):
    return copy_released(home)


@pytest.fixture
def archive(released, tmp_path):
    save(tmp_path / "line.zip", None, with_records=True, with_secrets=False)
    return tmp_path / "line.zip"


@pytest.fixture
def config(tmp_path):
    for name, text in {"line.toml": CONFIG, "web.password": "SECRET", "keys/plc.key": "public"}.items():
        write_atomically(tmp_path / "etc" / name, text.encode())
    return tmp_path / "etc/line.toml"


@pytest.fixture
def spare(archive, tmp_path, monkeypatch):
    """The state folder from now on, of a box that has been used."""
    monkeypatch.setenv("LIMELINE_HOME", str(tmp_path / "spare"))
    start_lot("of the spare")
    write_atomically(state_folder() / "recipes/own/recipe.txt", b"own")
    write_atomically(state_folder() / "belts/camera-1.npz", b"a belt")
    Records().close()
    return state_folder()


def test_a_line_comes_back_at_another_path_with_its_marks(released, home, config, tmp_path, monkeypatch):
    for name in "belts/camera-1.npz", "added/later.json", "live/preview.jpg", "engines/a.plan", ".cache/x":
        write_atomically(home / name, b"x")
    assert "is a secret" in run("edge-backup", tmp_path / "line.zip", "--config", config).stderr
    monkeypatch.setenv("LIMELINE_HOME", str(spare := tmp_path / "a spare?#/ñ"))
    assert "--config" in refused("edge-restore", tmp_path / "line.zip")
    done = run("edge-restore", tmp_path / "line.zip", "--config", tmp_path / "etc2/spare.toml")

    wanted = {name: content for name, content in files(home).items() if not name.startswith(("live", "engines"))}
    assert files(spare) | {"records.sqlite": b""} == wanted | {"records.sqlite": b""}
    assert files(tmp_path / "etc2") == {"spare.toml": CONFIG.encode(), "keys/plc.key": b"public"}
    assert "web.password_file) is not in the backup" in done.stderr
    assert list_recipes() == ["Limón persa", "default"] and load_model(active_model_folder())
    assert as_released(json_lines(run("edge-records", "decisions", "--lot", "Finca 17").stdout)) == released
    with closing(Records()) as records:
        assert records.marked(active_model_folder(), "bad") == [11]


def test_secrets_are_saved_only_when_asked_for(released, home, config, tmp_path, monkeypatch):
    def holds_a_secret():
        with zipfile.ZipFile(path) as archive:
            return any(b"SECRET" in archive.read(name) for name in archive.namelist())

    path = tmp_path / "line.zip"
    (home / "bus.key_secret").write_text("SECRET")
    save(path, config, with_records=False, with_secrets=False)
    assert not holds_a_secret() and stat.S_IMODE(path.stat().st_mode) == 0o600
    restore_from(path)
    assert (home / "bus.key_secret").exists() and (home / "records.sqlite").exists()

    config.write_text(f'camera.source = "rtsp://admin:SECRET@camera/1"\n{CONFIG}')
    assert "SECRET" not in refused("edge-backup", path, "--config", config) and not holds_a_secret()
    assert "Keep it safe" in run("edge-backup", path, "--config", config, "--with-secrets").stderr
    monkeypatch.setenv("LIMELINE_HOME", str(tmp_path / "spare"))
    run("edge-restore", path, "--config", tmp_path / "etc2/line.toml")
    assert files(tmp_path / "etc2") == files(config.parent)
    assert stat.S_IMODE((tmp_path / "etc2/web.password").stat().st_mode) == 0o600


def test_a_configuration_may_lie_in_the_state_folder(released, home, config, tmp_path):
    config = shutil.move(config.parent, home / "etc") / config.name
    save(tmp_path / "line.zip", config, with_records=False, with_secrets=False)
    with closing(Archive(tmp_path / "line.zip")) as archive:
        assert not [name for name in archive.contents.files if "password" in name]
        restore(archive, config, lambda question: None)
    assert config.read_text() == CONFIG and (config.parent / "web.password").read_text() == "SECRET"


def test_a_backup_of_a_running_line_is_of_one_moment(released, home, outcomes, tmp_path, monkeypatch):
    def sort():
        while not done.wait(0.002):
            recorder.add(outcomes[0], None)

    def change_settings():
        while not done.wait(0.05):
            start_lot(str(time.monotonic()))

    monkeypatch.setattr("limeline.records.recorder._TURN_S", 0.002)
    monkeypatch.setattr("limeline.backup.records_copy._PAGES_A_STEP", 1)
    monkeypatch.setattr("limeline.backup.save._TRIES", 1000)
    done, paths = threading.Event(), [tmp_path / f"{number}.zip" for number in range(3)]
    with closing(Recorder(RecordsConfig(keep_days=1e5, pictures_per_s=1e-9))) as recorder:
        threads = [threading.Thread(target=work) for work in (sort, change_settings)]
        try:
            for thread in threads:
                thread.start()
            with closing(Records()) as records:
                wait_for(lambda: records.last_id() > 20)
            for path in paths:
                save(path, None, with_records=True, with_secrets=False)
            assert "Stop it first" in refused("edge-restore", paths[0], "--yes")
        finally:
            done.set()
            for thread in threads:
                thread.join()
    for path in paths:
        monkeypatch.setenv("LIMELINE_HOME", str(path.with_suffix("")))
        restore_from(path)
        with closing(Records()) as records:
            assert len(list(records.decisions())) == sum(row["fruit"] for row in records.tallies()) > 20
            assert records.coverage().cut_off and read_line_settings().lot


def test_what_is_there_is_replaced_only_with_a_yes_and_is_kept(home, spare, config, tmp_path):
    path, before = tmp_path / "with-config.zip", files(spare)
    run("edge-backup", path, "--config", config, env=os.environ | {"LIMELINE_HOME": str(home)})
    config.write_text("# the spare's")
    etc = files(config.parent)
    assert "--yes" in refused("edge-restore", path, "--config", config, stdin=subprocess.DEVNULL)
    assert files(spare) == before and files(config.parent) == etc and not list(config.parent.glob(".*"))
    told = run("edge-restore", path, "--config", config, "--yes").stdout
    (aside,), (old_config,) = spare.glob("replaced-*"), config.parent.glob("*.replaced-*")
    assert files(aside) == before and old_config.read_text() == "# the spare's"
    assert str(aside) in told and str(old_config) in told and not (spare / "belts").exists()


def test_what_root_restores_belongs_to_the_owner_of_the_state_folder(archive, spare):
    if os.geteuid():
        pytest.skip("needs root")
    os.chown(spare, 4321, 4321)
    restore_from(archive)
    restored = [path for path in spare.rglob("*") if "replaced-" not in str(path.parent) and path.suffix != ".lock"]
    assert {path.stat().st_uid for path in restored} == {4321}


def test_a_restore_that_is_killed_at_any_step_leaves_one_whole_state(archive, spare, home, tmp_path, monkeypatch):
    before, ends = files(spare), []
    subprocess.run([sys.executable, "-c", KILL_AT_EACH_STEP, "restore", spare, archive, tmp_path / "out"], check=True)
    for copy in (tmp_path / "out").iterdir():
        monkeypatch.setenv("LIMELINE_HOME", str(copy))
        ends.append(read_line_settings().lot)
        if ends[-1] == "of the spare":
            assert files(copy) == before
        else:
            assert files(copy / "recipes") == files(home / "recipes") and files(*copy.glob("replaced-*")) == before
        restore_from(archive)
        assert read_line_settings().lot == "Finca 17" and not (copy / ".restoring").exists()
    assert ends.count("of the spare") > 6 and "Finca 17" in ends


def test_a_backup_that_is_killed_leaves_the_earlier_one_and_the_next_clears_up(archive, tmp_path):
    (usb := tmp_path / "usb").mkdir()
    shutil.copy(archive, usb)
    subprocess.run([sys.executable, "-c", KILL_AT_EACH_STEP, "save", usb, archive, tmp_path / "out"], check=True)
    for copy in (tmp_path / "out").iterdir():
        with zipfile.ZipFile(copy / archive.name) as saved:
            assert saved.testzip() is None
    first = tmp_path / "out/0" / archive.name
    assert first.read_bytes() == archive.read_bytes() and len(list(first.parent.iterdir())) == 2
    save(first, None, with_records=True, with_secrets=False)
    assert list(first.parent.iterdir()) == [first]


def test_a_full_disk_spoils_neither_the_earlier_backup_nor_the_state(archive, tmp_path, monkeypatch):
    with small_disk(tmp_path / "small", 4) as disk:
        shutil.copy(archive, disk.from_outside)
        before = files(disk.from_outside)
        assert len(disk.run("edge-backup", disk.path / archive.name, status=1).stderr.split("Error")) == 2
        monkeypatch.setenv("LIMELINE_HOME", str(disk.path))
        assert "Free some space" in disk.run("edge-restore", archive, "--yes", status=2).stderr
        assert files(disk.from_outside) == before and not list(disk.from_outside.glob(".edge-backup*"))


def test_a_backup_does_not_overwrite_another_file_or_pass_off_damaged_records(released, home, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("mine")
    for path, cause in (notes, "not a backup"), (home / "a.zip", "in the state folder"), (tmp_path, "Name a file"):
        with pytest.raises(InputError, match=cause):
            save(path, None, with_records=True, with_secrets=False)
    with (home / "records.sqlite").open("r+b") as file:
        file.seek(8192)
        file.write(b"damaged " * 4000)
    assert "--no-records" in refused("edge-backup", tmp_path / "a.zip")
    assert "2 recipes" in run("edge-backup", tmp_path / "a.zip", "--no-records").stdout


def test_a_damaged_archive_is_refused_or_restores_exactly(archive, spare, home, tmp_path):
    rng, whole, before = random.Random(1), archive.read_bytes(), files(spare)
    for _ in range(40):
        at = rng.choice([rng.randrange(len(whole)), rng.randrange(600), len(whole) - 1 - rng.randrange(1800)])
        flipped = whole[:at] + bytes([whole[at] ^ 1 << rng.randrange(8)]) + whole[at + 1 :]
        (tmp_path / "bad.zip").write_bytes(rng.choice([flipped, flipped, whole[:at]]))
        try:
            restored = restore_from(tmp_path / "bad.zip")
        except InputError as error:
            assert files(spare) == before and "\n" not in str(error)
        else:  # the bit was in a date, or the like
            assert files(spare / "recipes") == files(home / "recipes")
            shutil.rmtree(*restored.set_aside)
            before = files(spare)
    archive.write_bytes(whole[:-100])
    assert "is damaged" in refused("edge-restore", archive, "--yes")


def crafted(path, members, **contents):
    names = [getattr(name, "filename", name) for name in members]
    listing = {"format_version": 1, "made_at": "2027-01-01T00:00:00Z", "files": names} | contents
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in {"backup.json": json.dumps(listing), **members}.items():
            archive.writestr(name, content)
    return path


def test_a_hostile_archive_changes_nothing(spare, home, tmp_path):
    link = zipfile.ZipInfo("state/recipes")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    with closing(sqlite3.connect(home / "records.sqlite")) as database:
        database.execute("CREATE TRIGGER trap AFTER UPDATE ON contexts BEGIN DELETE FROM pictures; END")
    trapped = {"state/records.sqlite": (home / "records.sqlite").read_bytes(), "state/recipes/default-37a8eec1/x": ""}
    names = "../out", f"{tmp_path}/out", "state/../../out", "state/.restore.json", "state/live/x", "state/a\x1b[2J"
    cases = [({name: "text"}, {}) for name in (*names, "state/records.sqlite-wal", "state/records.sqlite", "state//a")]
    cases += [({link: str(tmp_path)}, {}), ({"state/a": "", "state/a/b": ""}, {}), (trapped, {})]
    cases += [({}, {"files": ["state/a"]}), ({}, {"format_version": 2}), ({}, {"format_version": "x"})]
    cases += [({}, {"left_out": ["../out"]})]
    before = files(spare)
    for members, contents in cases:
        with pytest.raises(InputError) as refusal:
            restore_from(crafted(tmp_path / "bad.zip", members, **contents))
        assert str(refusal.value).isprintable() and files(spare) == before and not (tmp_path / "out").exists()


def test_only_files_that_the_configuration_names_are_written_beside_it(tmp_path):
    members = {"config/.profile": "x", "config/other": "x", "config/out": "x"}
    members["configuration.toml"] = 'bus.allowed_key_files = [".profile", "../out"]'
    run("edge-restore", crafted(tmp_path / "bad.zip", members), "--config", tmp_path / "etc/line.toml")
    assert [path.name for path in (tmp_path / "etc").iterdir()] == ["line.toml"] and not (tmp_path / "out").exists()
