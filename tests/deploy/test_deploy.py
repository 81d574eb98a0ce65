import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from capture.cameras import isolated
from support import json_lines, need

DEPLOY = Path(__file__).parents[2] / "deploy"
UNITS = sorted((DEPLOY / "systemd").glob("*.service"))


def call(*command, status=0, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=1500, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def test_systemd_accepts_the_units(tmp_path):
    need(shutil.which("systemd-analyze"), "needs systemd")
    for unit in UNITS:  # it checks that each command exists
        (tmp_path / unit.name).write_text(unit.read_text().replace("/opt/limeline/venv", sys.prefix))
    names = [tmp_path / unit.name.replace("@", "@modbus") for unit in UNITS]
    done = call("systemd-analyze", "verify", *names)
    assert len(names) == 4 and "edge-" not in done.stdout + done.stderr


def test_every_unit_is_watched_restarted_and_confined_alike():
    texts = [unit.read_text() for unit in UNITS]
    assert len({text.partition("\nUser=limeline\n")[2] for text in texts}) == 1
    for text in texts:
        for line in ("Type=notify", r"WatchdogSec=\d+", "Restart=always", "StartLimitIntervalSec=0", "User=limeline"):
            assert re.search(f"^{line}$", text, re.MULTILINE)


def test_shellcheck_accepts_the_scripts():
    need(shutil.which("shellcheck"), "needs shellcheck")
    assert not call("shellcheck", "--external-sources", *DEPLOY.glob("*.sh"), cwd=DEPLOY.parent).stdout


def test_under_sudo_only_backup_and_restore_stay_root(tmp_path):
    scripts = {"bin/id": "echo 0", "bin/stat": "echo limeline", "bin/setpriv": "echo dropped"}
    scripts |= {f"venv/bin/edge-{name}": 'echo root "$@"' for name in ("run", "backup", "restore")}
    for name, line in (scripts | {"environment": "", "usr/local/bin/other": ""}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"#!/bin/sh\n{line}\n")
        (tmp_path / name).chmod(0o755)
    function = re.search(r"^install_commands.*?^}$", (DEPLOY / "install.sh").read_text(), re.MULTILINE | re.DOTALL)[0]
    call("bash", "-c", f"opt=$0 prefix=$0 state=$0 release=$0/venv; {function}; install_commands", tmp_path)
    env = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
    said = [call(tmp_path / f"usr/local/bin/edge-{name}", "x", env=env).stdout for name in ("run", "backup", "restore")]
    assert said == ["dropped\n", "root x\n", "root x\n"]


@pytest.mark.parametrize("release", ["R36", "R38"])
def test_a_jetson_keeps_its_own_opencv_and_gets_the_gpu(tmp_path, release):
    (tmp_path / "release").write_text(f"# {release} (release), REVISION: 4.0\n")
    script = f'source {DEPLOY}/platform.sh; detect_platform; echo "$opencv $extras"'
    done = call("bash", "-c", script, env=os.environ | {"TEGRA_RELEASE": str(tmp_path / "release")})
    assert done.stdout == "system opcua,gpio,gpu\n"


@pytest.mark.parametrize(
    ("arguments", "release", "cause"),
    [
        (["--gpus"], None, "no option --gpus"),
        (["--weights"], None, "needs a value"),
        (["--opencv", "conda"], None, "system or pip"),
        (["--python", "/bin/false"], None, "not Python 3.10"),
        ([], "# R35 (release)", "older than JetPack 6"),
    ],
)
def test_the_installer_refuses_in_one_line_before_it_changes_anything(tmp_path, arguments, release, cause):
    if release:
        (tmp_path / "release").write_text(release)
    env = os.environ | {"TEGRA_RELEASE": str(tmp_path / "release")}
    done = call(DEPLOY / "install.sh", "--prefix", tmp_path / "box", *arguments, status=2, env=env)
    assert cause in done.stderr and len(done.stderr.splitlines()) == 1
    assert not (tmp_path / "box").exists()


@pytest.mark.skipif(not os.environ.get("LIMELINE_TEST_INSTALL"), reason="takes minutes: set LIMELINE_TEST_INSTALL=1")
def test_the_bundle_installs_teaches_and_sorts_with_loopback_alone(tmp_path, u2netp, data):
    tar, box, python = tmp_path / "offline.tar", tmp_path / "box", Path(sys.executable).resolve()
    options = "--no-apt", "--no-gpu", "--python", python, "--weights", os.environ["U2NET_HOME"]
    call(DEPLOY / "bundle.sh", *options, "--out", tar)
    call("tar", "xf", tar, "-C", tmp_path)
    bare = {"PATH": f"{box}/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}
    install = isolated(tmp_path / "limeline-offline/deploy/install.sh", "--prefix", box, "--python", python)
    call(*install, env=bare)
    call(*isolated("edge-train", data / "lemons/train/good"), env=bare)
    graded = call(*isolated("edge-grade", min((data / "photos/good").iterdir()), "--jsonl", "-"), env=bare)
    assert json_lines(graded.stdout)[0]["score"] is not None

    (config := box / "etc/limeline/limeline.toml").write_text(f'camera.source = "{data}/clips/produce.gif"\n')
    call(*install, env=bare)  # an upgrade keeps the configuration and the model
    sorted_ = call(*isolated("edge-run", "--config", config, "--pace", "fast", "--jsonl", "-"), env=bare)
    assert [bool(decision["model"]) for decision in json_lines(sorted_.stdout)] == [True] * 4
