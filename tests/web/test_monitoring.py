import re
import shutil
import socket
import subprocess
from pathlib import Path

from actuator.vision import Vision, status
from support import json_lines, need, run, wait_for
from web.serving import serving

DEPLOY = Path(__file__).parents[2] / "deploy" / "prometheus"


def promtool(*arguments, **options):
    need(shutil.which("promtool"), "needs promtool, from the prometheus package")
    done = subprocess.run(["promtool", *map(str, arguments)], capture_output=True, timeout=120, **options)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()


def test_the_scrape_configuration_is_valid_and_each_alert_fires_only_on_a_line_that_is_ill():
    promtool("check", "config", DEPLOY / "prometheus.yml")
    promtool("test", "rules", Path(__file__).with_name("alerts_test.yml"))


def test_metrics_and_health_follow_the_line_through_faults_and_a_restart(web, endpoint):
    assert web.get("/health")[::2] == (503, b'{"state":"fault","reason":"status_silent"}')
    assert (web.metric("limeline_decisions_total"), web.metric("limeline_running")) == (0, 0)
    with Vision(endpoint) as vision:
        wait_for(lambda: web.get("/health").status == 200)
        for _ in range(3):
            vision.decide("accept", lane=1)
        vision.decide("reject", lane=1, reason='spot "\n')
        wait_for(lambda: web.metric("limeline_decisions_total", lane="1") == 4)
        assert web.metric("limeline_reasons_total", reason='spot "\n') == 1
        assert wait_for(lambda: [lane for lane in web.state()["lanes"] if lane["rejected"] == 0.25])[0]["lane"] == 1
        vision.seq += 2
        vision.send_garbage()
        wait_for(
            lambda: web.metric("limeline_malformed_messages_total") and web.metric("limeline_decisions_lost_total")
        )

        vision.frozen = True
        figures = {"frames": 90, "dropped": 7, "stage_seconds": {"segment": 0.5}, "drift": {"light_changed": 1.2}}
        restarted = status(session="next", alarms=["light_changed"], **figures)
        wait_for(lambda: vision.publisher.send(restarted) or web.metric("limeline_drift") == 1.2)
        wait_for(lambda: vision.publisher.send(restarted) or web.metric("limeline_alarm", alarm="light_changed"))
        vision.publisher.send(restarted)
        text = web.get("/metrics").body
    wait_for(lambda: web.metric("limeline_fault", reason="status_silent"))
    counters = "decisions", "decisions_lost", "restarts", "dropped_frames", "stage_seconds"
    assert [web.metric(f"limeline_{name}_total") for name in counters] == [4, 2, 1, 7, 0.5]
    assert web.metric("limeline_drift") is None and web.metric("limeline_disk_free_bytes") > 0
    promtool("check", "metrics", input=text)
    for name in re.findall(r"limeline_\w+", (DEPLOY / "alerts.yml").read_text()):
        assert web.metric(name) is not None, name


def test_as_a_service_it_feeds_the_watchdog_logs_json_and_stops_cleanly(endpoint, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NOTIFY_SOCKET", "notify")
    monkeypatch.setenv("LIMELINE_LOG", "json")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("notify")
        systemd.settimeout(30)
        with serving(endpoint) as web:
            assert [systemd.recv(99), systemd.recv(99)] == [b"READY=1\nWATCHDOG=1", b"WATCHDOG=1"]
            second = run("edge-web", "--subscribe", endpoint, "--listen", f"127.0.0.1:{web.port}", status=2)
            assert "--listen" in json_lines(second.stderr)[-1]["message"]
            web.change("lot", name="Finca 17")
            web.process.terminate()
            assert web.process.wait(30) == 0
            change = next(line for line in json_lines(web.log) if "change" in line)
    assert (change["program"], change["client"], change["outcome"]) == ("edge-web", "127.0.0.1", "done")
    assert change["asked"] == {"name": "Finca 17"}


def test_unreadable_records_and_selection_leave_the_state_and_the_metrics_up(web, home):
    home.mkdir(exist_ok=True)
    for name in "records.sqlite", "selection.json":
        (home / name).write_text("damaged " * 100)
    assert "Check the disk" in web.get("/api/fruit").json["error"]
    assert [web.get(path).status for path in ("/", "/api/state", "/metrics", "/fruit.csv")] == [200, 200, 200, 400]
