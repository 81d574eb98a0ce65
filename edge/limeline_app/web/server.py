"""Opens the port, and runs the site on it until a signal comes."""

import ipaddress
import logging
import os
import socket
import ssl
from contextlib import closing

import uvicorn

from limeline.config.address import split_address
from limeline.config.load import Config
from limeline.config.web import WebConfig
from limeline.errors import InputError, first_line
from limeline_app.terminal.command import stop_on_signals
from limeline_app.web.guard import Guard
from limeline_app.web.login import Login
from limeline_app.web.monitor import Monitor
from limeline_app.web.site import Site

log = logging.getLogger(__name__)
_MOST_CONNECTIONS, _MOST_HEADER_BYTES = 200, 16_384
_NICENESS = 5  # when the cores are short, sorting comes first


def serve(config: Config) -> None:
    web = config.web
    login = Login(web.password_file, web.token_file) if web.password_file else None
    if web.token_file and not login:
        raise InputError("web.token_file alone would protect nothing. Set web.password_file too.")
    _check_tls(web)
    with closing(_bind(web.listen)) as listener:
        local = ipaddress.ip_address(listener.getsockname()[0]).is_loopback
        # A further host name means that a proxy brings the network to the loopback.
        if not login and (web.hosts or not local):
            raise InputError(
                f"With {'web.hosts set' if local else web.listen} others can reach the page, so it needs a login. "
                "Run edge-web --set-password FILE, and set web.password_file in --config."
            )
        if not (local or web.tls_certificate_file):
            log.warning("The password crosses the network unencrypted. Set web.tls_certificate_file to prevent that.")
        if hasattr(os, "nice"):
            os.nice(_NICENESS)
        with closing(Monitor(config.bus)) as monitor, closing(Site(config, monitor, login)) as site:
            stop_on_signals()  # uvicorn raises the signal again once it has stopped, and this makes that harmless
            log.info("Serving on %s://%s/", "https" if web.tls_certificate_file else "http", web.listen)
            _server(Guard(site.app, web, local, login), web).run([listener])


def _server(app: Guard, web: WebConfig) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        http="h11",  # the parser whose limit on headers can be set
        h11_max_incomplete_event_size=_MOST_HEADER_BYTES,
        ws="none",
        lifespan="on",
        log_config=None,
        access_log=False,
        proxy_headers=False,  # or a client on this box could choose the address that is logged and throttled
        server_header=False,
        limit_concurrency=_MOST_CONNECTIONS,
        timeout_graceful_shutdown=3,
        ssl_certfile=web.tls_certificate_file and str(web.tls_certificate_file),
        ssl_keyfile=web.tls_key_file and str(web.tls_key_file),
    )
    return uvicorn.Server(config)


def _bind(address: str) -> socket.socket:
    """Bound, but not yet listening."""
    try:
        family, kind, protocol, _, place = socket.getaddrinfo(*split_address(address), type=socket.SOCK_STREAM)[0]
        listener = socket.socket(family, kind, protocol)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(place)
    except OSError as error:
        raise InputError(f"Cannot listen on {address}: {first_line(error)}. Choose another with --listen.") from error
    return listener


def _check_tls(web: WebConfig) -> None:
    if not web.tls_certificate_file:
        if web.tls_key_file:
            raise InputError("web.tls_key_file needs its certificate. Set web.tls_certificate_file too.")
        return
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(web.tls_certificate_file, web.tls_key_file, "")
    except OSError as error:
        raise InputError(
            f"Cannot use the certificate {web.tls_certificate_file}: {first_line(error)}. "
            "Give it and its key as PEM files, with no passphrase."
        ) from error
