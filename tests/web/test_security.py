import shutil
import ssl
import subprocess
import time

import pytest

from limeline.state.line_settings import read_line_settings
from limeline_app.web.login import COOKIE_S, Login, write_password
from support import need, refused, run, write_config
from web.serving import serving

PASSWORD = "correct limes"


def test_on_loopback_foreign_hosts_other_sites_and_large_requests_change_nothing(web):
    for expected, headers in [
        (400, {"host": "other.example"}),
        (400, {"host": f"127.0.0.1.other.example:{web.port}", "origin": f"http://127.0.0.1.other.example:{web.port}"}),
        (400, {"host": "192.0.2.1"}),
        (403, {"origin": "http://other.example"}),
        (403, {"origin": "null"}),
        (403, {"origin": "http://127.0.0.1:1"}),
        (403, {"sec_fetch_site": "cross-site", "sec_fetch_dest": "document"}),
        (415, {"content_type": "text/plain"}),
        (415, {"content_type": "application/x-www-form-urlencoded"}),
        (411, {"transfer_encoding": "chunked"}),
        (413, {"content_length": "999999999"}),
    ]:
        assert web.post("/api/lot", {"name": "forged"}, **headers).status == expected, headers
    assert web.get("/api/lot?name=forged").status == 405
    assert web.get("/", padding="x" * 20_000).status in (400, 431)
    assert web.get("/metrics", host="other.example").status == 400
    assert web.get("/preview.jpg", sec_fetch_site="cross-site", sec_fetch_dest="image").status == 403
    assert web.get("/static/../login.py").status == 404
    assert read_line_settings().lot is None

    linked = web.get("/", host=f"localhost:{web.port}", sec_fetch_site="cross-site", sec_fetch_dest="document")
    assert linked.status == 200 and "frame-ancestors 'none'" in linked.headers["content-security-policy"]
    assert web.post("/api/lot", {"name": "17"}, origin=web.url).status == 200 and read_line_settings().lot == "17"
    assert "Change from 127.0.0.1: lot {'name': '17'}: done" in web.log


def test_bad_input_is_one_line_and_never_a_line_of_its_own_in_the_log(web):
    for name, fields in [
        ("lot", {"name": "a\nChange from nobody"}),
        ("lot", {"name": "x" * 81}),
        ("lot", {"name": "\ud800"}),
        ("lot", {"name": 17}),
        ("recipe", {"name": "../.."}),
        ("lanes", {"edges_px": [-1]}),
        ("lanes", {"edges_px": [float("nan")]}),
        ("mark", {"id": 10**30, "label": "bad"}),
        ("what-if", {"rate": 2}),
        ("what-if", {"rate": 0.02}),  # nothing is taught
        ("roll-back", {"model": "none"}),
        ("teach", {"all_good": False, "fruit": 200}),
    ]:
        reply = web.change(name, **fields)
        assert reply.status == 400 and "\n" not in reply.json["error"], (name, fields)
    assert web.change("teach", all_good=True, fruit=200).json["word"] == "not_watching"
    assert web.send("POST", "/api/lot", "[" * 5000, content_type="application/json").status == 400
    for path in "/api/fruit?count=1e9", "/report?since=7", "/fruit.csv?until=nan", f"/fruit/{10**30}.jpg":
        assert web.get(path).status == 400, path
    assert "\nChange from nobody" not in web.log


def test_off_loopback_a_login_guards_all_but_the_health_and_the_token_reads_only_metrics(endpoint, tmp_path):
    password, token = tmp_path / "password", tmp_path / "token"
    run("edge-web", "--set-password", password, "--make-token", token, input=f"{PASSWORD}\r\n")
    assert PASSWORD not in password.read_text() and not (password.stat().st_mode | token.stat().st_mode) & 0o077
    keys = {"password_file": "password", "token_file": "token", "hosts": ["Line-1.example"]}
    config, bearer = write_config(tmp_path / "web.toml", web=keys), f"Bearer {token.read_text().strip()}"
    with serving(endpoint, "--config", config, host="0.0.0.0") as web:
        pictures = "/preview.jpg", "/belt.jpg", "/fruit/1.jpg"
        for path in "/api/state", "/api/fruit", *pictures, "/fruit.csv", "/report.csv", "/metrics":
            assert web.get(path).status == 401, path
        assert web.change("relearn").status == web.change("learning-feed", unjudged=True).status == 401
        assert web.get("/").headers["location"] == "/login" and web.change("lot", name="17").status == 401
        assert [web.get("/health", host=host).status for host in ("line-1.example", "other.example")] == [503, 400]
        assert web.get("/metrics", authorization=bearer).status == 200
        assert web.get("/metrics", authorization=bearer[:-1] + "é").status == 401
        assert web.post("/api/lot", {"name": "17"}, authorization=bearer).status == 401

        cookie = web.post("/login", {"password": PASSWORD}).headers["set-cookie"]
        assert "HttpOnly" in cookie and "SameSite" in cookie
        cookie = cookie.partition(";")[0]
        assert web.post("/api/lot", {"name": "17"}, cookie=cookie).status == 200
        assert web.get("/api/state", cookie=cookie.replace("=", "=9")).status == 401
        assert [web.post("/login", {"password": f"guess {n}"}).status for n in range(6)] == [403] * 5 + [429]
        assert web.post("/login", {"password": PASSWORD}).status == 429
        assert "unencrypted" in web.log and PASSWORD not in web.log and "guess" not in web.log


def test_a_cookie_outlives_a_restart_but_not_its_time_or_a_new_password(tmp_path, monkeypatch):
    write_password(path := tmp_path / "password", PASSWORD)
    before = Login(path, None)
    cookie = before.cookie()
    assert Login(path, None).knows_cookie(cookie)
    write_password(path, PASSWORD)
    assert not Login(path, None).knows_cookie(cookie)
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + COOKIE_S + 1)
    assert not before.knows_cookie(cookie)


@pytest.mark.parametrize(
    ("host", "keys", "remedy"),
    [
        ("0.0.0.0", {}, "--set-password"),
        ("127.0.0.1", {"hosts": ["line-1.example"]}, "--set-password"),
        ("127.0.0.1", {"password_file": "clear"}, "--set-password"),
        ("127.0.0.1", {"tls_certificate_file": "clear"}, "PEM"),
        ("127.0.0.1", {"shifts": ["06:10"]}, "web.shifts"),
    ],
)
def test_an_unsafe_or_wrong_setting_is_refused(tmp_path, port, endpoint, host, keys, remedy):
    (tmp_path / "clear").write_text(PASSWORD)
    config = write_config(tmp_path / "web.toml", web=keys)
    error = refused("edge-web", "--config", config, "--subscribe", endpoint, "--listen", f"{host}:{port}")
    assert remedy in error and PASSWORD not in error


def test_with_a_certificate_it_speaks_tls_and_its_cookie_is_secure(endpoint, tmp_path):
    need(shutil.which("openssl"), "needs openssl")
    request = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out crt -subj /CN=line -addext"
    subprocess.run([*request.split(), "subjectAltName=IP:127.0.0.1"], cwd=tmp_path, check=True, capture_output=True)
    write_password(tmp_path / "password", PASSWORD)
    keys = {"password_file": "password", "tls_certificate_file": "crt", "tls_key_file": "key"}
    trust = ssl.create_default_context(cafile=tmp_path / "crt")
    with serving(endpoint, "--config", write_config(tmp_path / "web.toml", web=keys), tls=trust) as web:
        assert "Secure" in web.post("/login", {"password": PASSWORD}).headers["set-cookie"]
