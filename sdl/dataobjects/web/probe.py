"""Prepare's test of a web service, which sends no data."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sdl.context import Context
from sdl.dataobjects.web.client import Client, TooLarge, connect
from sdl.dataobjects.web.failures import Refusal
from sdl.dataobjects.web.pages import open_pages
from sdl.dataobjects.web.retries import Unavailable, Unreachable
from sdl.dataobjects.web.settings import WebService
from sdl.logs import log

_KEPT_BYTES = 4 << 20
_NO_LOGIN = (401, 407)


@contextmanager
def _probing(context: Context, service: WebService) -> Iterator[Client]:
    try:
        with connect(context, service, is_probe=True) as client:
            yield client
    except Unreachable:
        raise
    except Unavailable as error:
        log.debug("%s is up, but %s", service.label, error.message)


def _refusal_of(client: Client, method: str, url: str) -> Refusal | None:
    try:
        client.ask(method, url)
    except Refusal as refusal:
        return refusal
    return None


def probe_source(context: Context, service: WebService, url: str) -> None:
    """Many servers refuse a HEAD, as 403, 404 or 405, where a GET works, so only that can tell. A small
    response is kept for exec."""
    with _probing(context, service) as client:
        if _refusal_of(client, "HEAD", url):
            try:
                with open_pages(context, service, client) as pages, suppress(TooLarge):
                    next(pages.walk(url, _KEPT_BYTES))
            except Refusal as refusal:
                # The initial cursor may be too old by now, and exec sends the stored one.
                if not (service.incremental_cursor and refusal.status in (400, 422)):
                    raise


def probe_login(context: Context, service: WebService, url: str) -> None:
    """For a URL that the run may never ask for."""
    with _probing(context, service) as client:
        if (refusal := _refusal_of(client, "HEAD", url)) and refusal.status in _NO_LOGIN:
            raise refusal


def probe_target(context: Context, service: WebService) -> None:
    url = service.url.text
    with _probing(context, service) as client:
        refusal = _refusal_of(client, "HEAD", url)
        if refusal and refusal.status in _NO_LOGIN:
            raise refusal
        # A PUT may create the path, and some servers deny a path for any method but its own.
        if refusal and refusal.status == 404 and service.write_method == "POST":
            if (again := _refusal_of(client, "OPTIONS", url)) and again.status in (404, 501):
                log.warning("%s: the POST is likely to fail, as %s", service.label, refusal.message)
