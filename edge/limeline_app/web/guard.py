"""What every request must pass before the site sees it. docs/security.md gives the reasons."""

import ipaddress
import logging
import re
import socket
import time

from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from limeline.config.address import split_address
from limeline.config.web import WebConfig
from limeline_app.web.login import Login

log = logging.getLogger(__name__)
MOST_BODY_BYTES, _MOST_HEAD_BYTES = 8192, 16_384
_PICTURE_PATH, MOST_PICTURE_BODY_BYTES = "/api/relearn", 1_000_000
_OPEN_PATHS = "/login", "/health"
_LOG_GAP_S = 1.0
_POLICY = "default-src 'self'; img-src 'self' data: blob:; frame-ancestors 'none'; base-uri 'none'; form-action 'self'"
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"x-frame-options", b"DENY"),
    (b"referrer-policy", b"same-origin"),
]


class Refused(Exception):
    """A request that is turned down. The page has `word` in both languages."""

    def __init__(self, status: int, word: str, message: str, **more: object) -> None:
        super().__init__(message)
        self.response = JSONResponse({"word": word, "error": message, **more}, status)


def client_of(request: Request) -> str:
    return request.client.host if request.client else "unknown"


def cookie_name(request: Request) -> str:
    """Browsers share cookies between ports, and one box may serve several lines."""
    return f"limeline_{request.scope['server'][1]}"


class Guard:
    def __init__(self, app: ASGIApp, web: WebConfig, local: bool, login: Login | None) -> None:
        self._app, self._local, self._login = app, local, login
        self._names = {"localhost", split_address(web.listen)[0].lower(), *web.hosts}
        if not local:
            self._names |= {socket.gethostname().lower() + suffix for suffix in ("", ".local")}
        self._logged_s = -_LOG_GAP_S

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                cached = any(name == b"cache-control" for name, _ in message["headers"])
                message["headers"] = [*message["headers"], *_HEADERS] + [(b"cache-control", b"no-store")] * (not cached)
            await send(message)

        answer = self._turn_away(Request(scope)) if scope["type"] == "http" else None
        await (answer or self._app)(scope, receive, send_with_headers)

    def _turn_away(self, request: Request) -> Response | None:
        try:
            _check_size(request)
            self._check_host(request.headers.get("host", ""))
            _check_origin(request)
        except Refused as refusal:
            if time.monotonic() - self._logged_s >= _LOG_GAP_S:  # so that a flood cannot fill the journal
                self._logged_s = time.monotonic()
                log.warning("Refused %a from %s. %s", request.scope["path"][:80], client_of(request), refusal)
            return refusal.response
        if self._admits(request):
            return None
        if request.scope["path"] in ("/", "/reports", "/report"):
            return RedirectResponse("/login", 303)
        return Refused(401, "login_needed", "Log in first, or send the token for /metrics.").response

    def _check_host(self, host: str) -> None:
        """A foreign name means that another site has pointed its DNS here. That cannot be done with an address."""
        found = re.fullmatch(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::[0-9]{1,5})?", host.lower(), re.ASCII)
        name = (found[1] or found[2]) if found else ""
        try:
            known = ipaddress.ip_address(name).is_loopback or not self._local
        except ValueError:
            known = False
        if not (known or name in self._names):
            raise Refused(400, "foreign_host", f"{host[:80]!a} is not this box. Add its name to web.hosts.")

    def _admits(self, request: Request) -> bool:
        login, path = self._login, request.scope["path"]
        if not login or path in _OPEN_PATHS or path.startswith("/static/"):
            return True
        if path == "/metrics" and login.knows_token(request.headers.get("authorization", "")):
            return True
        return login.knows_cookie(request.cookies.get(cookie_name(request), ""))


def _check_size(request: Request) -> None:
    """The server reads no more of a body than its stated length."""
    scope = request.scope
    head = len(scope["path"]) + len(scope["query_string"]) + sum(len(a) + len(b) for a, b in scope["headers"])
    if head > _MOST_HEAD_BYTES:
        raise Refused(431, "too_long", f"The address and headers are over {_MOST_HEAD_BYTES} bytes. Send less.")
    if "transfer-encoding" in request.headers:
        raise Refused(411, "too_long", "The request does not state its length. Send Content-Length.")
    most = MOST_PICTURE_BODY_BYTES if scope["path"] == _PICTURE_PATH else MOST_BODY_BYTES
    if int(request.headers.get("content-length", 0)) > most:
        raise Refused(413, "too_long", f"The request is over {most} bytes. Send less.")


def _check_origin(request: Request) -> None:
    headers, reads = request.headers, request.method in ("GET", "HEAD")
    ours = {f"{scheme}://{headers['host'].lower()}" for scheme in ("http", "https")}
    foreign = "origin" in headers and headers["origin"].lower() not in ours
    followed_a_link = reads and headers.get("sec-fetch-dest") == "document"
    if foreign or (headers.get("sec-fetch-site") in ("cross-site", "same-site") and not followed_a_link):
        raise Refused(403, "cross_site", "The request came from another site. Use this box's own page.")
    # No form can send this type, and another site's script must first ask for a leave that is never given.
    if not reads and headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise Refused(415, "cross_site", "The request is not JSON. Send it as application/json.")
