"""The addresses that edge-web answers."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from prometheus_client.exposition import choose_encoder
from pydantic import BaseModel, Field, ValidationError
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, RedirectResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from limeline.config.load import Config
from limeline.errors import Fault, LimelineError
from limeline.messages import Verdict
from limeline.process.watchdog import Watchdog
from limeline.state.live_requests import WATCHING
from limeline_app.web import belt, fruit, live, reports
from limeline_app.web.change import Answer, Change, Line
from limeline_app.web.changes import CHANGES
from limeline_app.web.guard import Refused, client_of, cookie_name
from limeline_app.web.login import COOKIE_S, Login
from limeline_app.web.metrics import make_registry
from limeline_app.web.model_changes import WhatIfQuery
from limeline_app.web.monitor import Monitor
from limeline_app.web.pages import FOLDER, Pages
from limeline_app.web.teaching import Teaching

log = logging.getLogger(__name__)


class _Listing(BaseModel):
    count: int = Field(default=8, ge=1, le=100)
    verdict: Verdict | None = None


class _Password(BaseModel):
    password: str


class Site:
    def __init__(self, config: Config, monitor: Monitor, login: Login | None) -> None:
        self._config, self._monitor, self._login = config, monitor, login
        web = config.web
        self._pages, self._teaching, self._registry = Pages(web), Teaching(), make_registry(monitor)
        # One thread for each kind of heavy work, so that more pages take no more memory and no more cores.
        self._workers = {kind: ThreadPoolExecutor(1) for kind in ("change", "picture", "password")}
        routes = [
            Route("/", self._line),
            Route("/health", self._health),
            Route("/metrics", self._metrics),
            Route("/preview.jpg", lambda _: _jpeg(live.preview())),
            Route("/belt.jpg", lambda _: _jpeg(belt.picture())),
            Route("/fruit/{number:int}.jpg", self._picture),
            Route("/api/state", self._state),
            Route("/api/model", lambda _: JSONResponse(live.model_state(monitor.reading))),
            Route("/api/fruit", _stored_fruit),
            Route("/api/scatter", lambda _: JSONResponse(fruit.scatter())),
            Route("/api/{name}", self._change, methods=["POST"]),
            Route("/reports", lambda r: self._pages.render(r, "reports.html", **reports.overview(web.shifts))),
            Route("/report", lambda r: self._pages.render(r, "report.html", **reports.report(_span(r)))),
            Route("/report.csv", lambda request: _download(reports.summary_csv(_span(request)), "report.csv")),
            Route("/fruit.csv", lambda request: _download(reports.fruit_csv(_span(request)), "fruit.csv")),
            Route("/login", self._log_in, methods=["GET", "POST"]),
            Route("/logout", _log_out, methods=["POST"]),
            Mount("/static", StaticFiles(directory=FOLDER / "static")),
        ]
        handlers = dict.fromkeys((Refused, LimelineError, ValidationError, ClientDisconnect), _explain)
        self.app = Starlette(routes=routes, exception_handlers=handlers, lifespan=self._lifespan)

    def close(self) -> None:
        self._teaching.close()
        for worker in self._workers.values():
            worker.shutdown(cancel_futures=True)

    @contextlib.asynccontextmanager
    async def _lifespan(self, _: Starlette) -> AsyncIterator[None]:
        async def feed(watchdog: Watchdog) -> None:
            """On the server's loop, and only while the listener turns, so that systemd notices if either stops."""
            while True:
                await asyncio.sleep(0.2)
                if self._monitor.alive:
                    watchdog.feed()

        feeding = asyncio.create_task(feed(Watchdog()))
        yield
        feeding.cancel()

    async def _on(self, worker: str, work: Callable[..., Any], *arguments: object) -> Any:
        return await asyncio.wrap_future(self._workers[worker].submit(work, *arguments))

    def _line(self, request: Request) -> Response:
        WATCHING.ask()  # so that the first picture is drawn while the page loads
        return self._pages.render(request, "line.html")

    async def _health(self, _: Request) -> Response:
        reading = self._monitor.reading
        health = {"state": reading.state, "reason": reading.reason}
        return JSONResponse(health, 200 if reading.state == "running" else 503)

    def _metrics(self, request: Request) -> Response:
        encode, content_type = choose_encoder(request.headers.get("accept", ""))
        return Response(encode(self._registry), headers={"content-type": content_type})

    def _state(self, _: Request) -> Response:
        state = live.line_state(self._monitor.reading, self._config)
        return JSONResponse(state | {"teaching": self._teaching.progress})

    async def _picture(self, request: Request) -> Response:
        session = request.query_params.get("session", "")[:40]
        content = await self._on("picture", fruit.picture, request.path_params["number"], session)
        return Response(content, media_type="image/jpeg", headers={"cache-control": "private, max-age=3600"})

    async def _change(self, request: Request) -> Response:
        if (name := request.path_params["name"]) not in CHANGES:
            raise Refused(404, "bad_request", f"There is no such change. Choose from {', '.join(CHANGES)}.")
        change, client = CHANGES[name].model_validate_json(await request.body()), client_of(request)
        outcome = "failed"
        try:
            answer = await self._on("change", self._make, change)
            outcome = "done"
        except (Refused, LimelineError) as error:
            outcome = f"refused: {error}"
            raise
        finally:
            if not isinstance(change, WhatIfQuery):
                fields = {"change": name, "asked": change.model_dump(), "client": client, "outcome": outcome}
                log.info("Change from %s: %s %a: %s", client, name, fields["asked"], outcome, extra={"fields": fields})
        return JSONResponse(answer or {})

    def _make(self, change: Change) -> Answer:
        return change.make(Line(self._monitor.reading, self._teaching, self._config))

    async def _log_in(self, request: Request) -> Response:
        if not (login := self._login):
            return RedirectResponse("/", 303)
        if request.method != "POST":
            return self._pages.render(request, "login.html")
        password, client = _Password.model_validate_json(await request.body()).password, client_of(request)
        if not login.may_try(client):
            raise Refused(429, "too_many_tries", "There have been too many wrong passwords. Wait a minute.")
        if not await self._on("password", login.knows_password, password):
            log.warning("Wrong password from %s.", client, extra={"fields": {"client": client}})
            raise Refused(403, "wrong_password", "That is not the password. Try again.")
        login.forgive(client)
        log.info("Login from %s.", client, extra={"fields": {"client": client}})
        response, secure = JSONResponse({}), request.headers.get("origin", request.url.scheme).startswith("https")
        response.set_cookie(cookie_name(request), login.cookie(), COOKIE_S, secure=secure, httponly=True)
        return response


def _log_out(request: Request) -> Response:
    response = JSONResponse({})
    response.delete_cookie(cookie_name(request))
    return response


def _jpeg(content: bytes | None) -> Response:
    return Response(content, media_type="image/jpeg") if content else Response(status_code=204)


def _stored_fruit(request: Request) -> Response:
    return JSONResponse(fruit.stored_fruit(**dict(_Listing.model_validate(dict(request.query_params)))))


def _span(request: Request) -> reports.Span:
    return reports.Span.model_validate(dict(request.query_params))


def _download(lines: Iterator[str], name: str) -> Response:
    return StreamingResponse(lines, 200, {"content-disposition": f'attachment; filename="{name}"'}, "text/csv")


def _explain(_: Request, error: Exception) -> Response:
    if isinstance(error, Refused):
        return error.response
    if isinstance(error, ValidationError):  # its own text would quote the input, which may be a password
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"])) or "The request"
        return Refused(400, "bad_request", f"{key}: {problem['msg']}. See docs/web.md.").response
    return Refused(500 if isinstance(error, Fault) else 400, "not_done", str(error)).response
