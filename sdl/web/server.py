"""Serves the API, and runs the jobs, until a signal comes."""

import socket
from contextlib import closing, suppress

import uvicorn

from sdl.errors import SdlError
from sdl.jobs.service import Service
from sdl.jobs.site import Site
from sdl.logs import log
from sdl.web.access import tokens_for
from sdl.web.app import build_app

_LOOPBACK = ("127.0.0.1", "::1")


def serve(site: Site, host: str, port: int) -> None:
    with closing(Service(site)) as service, _listener(host, port) as listener:
        app = build_app(service, tokens_for(service.settings_at_start, site.folder))
        config = uvicorn.Config(app, log_level="warning", lifespan="off", timeout_graceful_shutdown=2)
        address, port = listener.getsockname()[:2]
        shown = f"[{address}]" if ":" in address else address
        log.info(
            "Serving %d jobs at http://%s:%d; sdl jobs token prints the token",
            len(service.config.jobs),
            shown,
            port,
        )
        if address not in _LOOPBACK:
            log.warning("Tokens travel in the clear, so let other machines in only through a proxy with TLS")
        service.start()
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])
        log.info("Stopping; running jobs go back into the queue")


def _listener(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise SdlError(
            f"cannot listen on {host}:{port}: {error.strerror}", hint="give another --port"
        ) from error
    # Accepted connections inherit it. Otherwise a reply's body waits for the answer to its head.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
