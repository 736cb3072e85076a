"""Serves the API, and runs the jobs, until a signal comes."""

import socket
import sys
from contextlib import closing, suppress

import uvicorn

from sdl.errors import SdlError
from sdl.jobs.service import Service
from sdl.jobs.site import Site
from sdl.logs import log
from sdl.run.watch.history import History
from sdl.web.access import Tokens, note_address, sign_in_link, tokens_for
from sdl.web.app import build_app
from sdl.web.explorers import Explorers

_LOOPBACK = ("127.0.0.1", "::1")
_OWN_ADDRESSES = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, explorers: Explorers) -> None:
        super().__init__(config)
        self._explorers = explorers

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._explorers.closing.set()  # Or it would wait for a slow preview.
        await super().shutdown(sockets)


def serve(site: Site, host: str, port: int) -> None:
    with (
        closing(Service(site)) as service,
        _listener(host, port) as listener,
        closing(History(site.state_folder)) as history,
        closing(Explorers()) as explorers,
    ):
        tokens = tokens_for(service.settings_at_start, site.folder)
        app = build_app(service, tokens, history, explorers)
        config = uvicorn.Config(app, log_level="warning", lifespan="off", timeout_graceful_shutdown=5)
        server = _Server(config, explorers)
        # A signal that comes right after the announcement gives the same tidy end as a later one.
        with suppress(KeyboardInterrupt), server.capture_signals():
            _announce(service, tokens, *listener.getsockname()[:2])
            service.start()
            server.run([listener])
        log.info("Stopping; running jobs go back into the queue")


def _announce(service: Service, tokens: Tokens, address: str, port: int) -> None:
    folder = service.config.site.folder
    note_address(folder, _url(_OWN_ADDRESSES.get(address, address), port))
    log.info(
        "Serving %d jobs at %s; sdl jobs token --url prints a link that signs in",
        len(service.config.jobs),
        _url(address, port),
    )
    if sys.stdout.isatty() and sys.stderr.isatty():  # Anything else may be a log.
        print(f"\n    Open {sign_in_link(folder, tokens.operator)}\n", flush=True)
    if address not in _LOOPBACK:
        log.warning("Tokens travel in the clear, so let other machines in only through a proxy with TLS")


def _url(address: str, port: int) -> str:
    return f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"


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
