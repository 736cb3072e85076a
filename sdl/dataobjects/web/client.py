"""The requests of one web service: logged in, redirected, repeated, streamed and cancellable."""

from __future__ import annotations

import gzip
import io
import logging
import os
import re
import socket
import ssl
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from urllib.request import getproxies, proxy_bypass
from weakref import WeakSet

import httpx
import msgspec

from sdl import __version__
from sdl.config import masking
from sdl.config.model import Text
from sdl.connections.auth import HttpAuthMode, basic_authorization
from sdl.context import Context
from sdl.dataobjects.web import content, failures
from sdl.dataobjects.web.content import Body
from sdl.dataobjects.web.logins import Login
from sdl.dataobjects.web.retries import Unavailable, Unreachable, with_retries
from sdl.dataobjects.web.settings import WebService
from sdl.errors import SdlError
from sdl.logs import log, mask_record
from sdl.source import Span

MAX_REDIRECTS = 20
_CHUNK = 1 << 20
_BROKEN = (httpx.HTTPError, httpx.InvalidURL, UnicodeError, EOFError, gzip.BadGzipFile, zlib.error)
# httpx's `links` cuts a URL at a semicolon, and takes `rel="next last"` for another relation.
_NEXT_LINK = r'(?i)<([^<>]*)>[^<]*?;\s*rel\s*=\s*(?:"(?:[^"]*\s)?next["\s]|next\s*(?:[;,]|$))'
Result = TypeVar("Result")


# These log URLs with their passwords and queries, which shows once a program turns logging on.
for _name in ("httpx", "httpcore.http11"):
    logging.getLogger(_name).addFilter(mask_record)


class Upload(NamedTuple):
    path: Path
    mime_type: str


class TooLarge(Exception):
    pass


@cache
def _certificates(*places: str | None) -> ssl.SSLContext:
    """Loading them takes longer than most requests. httpx reads the `places` from the environment."""
    return httpx.create_ssl_context()


@contextmanager
def connect(context: Context, service: WebService, is_probe: bool = False) -> Iterator[Client]:
    """A probe repeats only an attempt to connect, and leaves other passing failures to exec."""
    timeouts, proxy = service.timeouts, service.proxy
    login = (proxy.user, proxy.password or "") if proxy and proxy.user else None
    with httpx.Client(
        timeout=httpx.Timeout(timeouts.read_timeout_ms / 1000, connect=timeouts.connection_timeout_ms / 1000),
        headers={"User-Agent": f"sdl/{__version__}"},
        verify=_certificates(os.getenv("SSL_CERT_FILE"), os.getenv("SSL_CERT_DIR")),
        proxy=httpx.Proxy(proxy.url, auth=login) if proxy else None,
    ) as http:
        client = Client(context, service, http, is_probe)
        with context.cancelled.breaking(client.break_off):
            yield client


class Client:
    def __init__(self, context: Context, service: WebService, http: httpx.Client, is_probe: bool) -> None:
        self._context, self._service, self._http, self._is_probe = context, service, http, is_probe
        self._span = service.url.text.span
        self._sockets: WeakSet[socket.socket] = WeakSet()
        mode = service.auth_mode
        self._login = Login.of(context, mode) if isinstance(mode, HttpAuthMode) else None
        for value in service.additional_headers.values():
            masking.remember(value)

    def break_off(self) -> None:
        for connection in list(self._sockets):
            with suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)  # Beneath TLS, which is in use.

    def _note_socket(self, event: str, info: Mapping[str, Any]) -> None:
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            self._sockets.add(info["return_value"].get_extra_info("socket"))
            if self._context.cancelled.is_set():
                self.break_off()

    def ask(self, method: str, url: str) -> None:
        """Raises for any status but 2xx, and reads no body."""
        self._request(method, url, lambda response: None)

    def download(self, url: str, path: Path, limit: int | None = None) -> Body:
        """Raises `TooLarge` as soon as the body is longer than the `limit`."""

        def store(response: httpx.Response) -> Body:
            with path.open("wb") as file:
                for chunk in _body(response):
                    file.write(chunk)
                    if limit is not None and file.tell() > limit:
                        raise TooLarge
            self._context.stop_if_cancelled()  # Breaking off looks like the end of a body of unknown length.
            stored = path.rename(f"{path}{content.compression_ending(path)}")
            if not _tells_its_end(response) and content.is_cut_off(stored):
                raise EOFError("the body breaks off")
            link = re.search(_NEXT_LINK, response.headers.get("Link", ""))
            return Body(stored, str(response.url), link[1] if link else None)

        return self._request("GET", url, store)

    def upload(self, url: str, path: Path, mime_type: str) -> None:
        self._request(self._service.write_method, url, lambda response: None, Upload(path, mime_type))

    def _request(
        self, method: str, url: str, take: Callable[[httpx.Response], Result], upload: Upload | None = None
    ) -> Result:
        def repeats(error: Unavailable) -> bool:
            if self._is_probe:
                return isinstance(error, Unreachable)
            return method != "POST" or self._service.retry.repeat_post or not error.may_have_arrived

        attempt = partial(self._attempt, method, url, take, upload)
        return with_retries(self._context, self._service.retry, (method, url), attempt, repeats)

    def _attempt(
        self, method: str, url: str, take: Callable[[httpx.Response], Result], upload: Upload | None
    ) -> Result:
        what, redirects, may_renew = f"{method} {url}", 0, True
        with self._translating(what, self._span):
            home, target = httpx.URL(self._service.url.text), httpx.URL(url)
            while True:
                # httpx would drop only Authorization on the way to another host, and pass on an API key.
                is_home = _same_server(home, target)
                login = (
                    self._login.headers(self._context, self._ask_for_token) if self._login and is_home else {}
                )
                headers = self._headers(home, login) if is_home else {}
                with self._send(method, target, headers, upload) as response:
                    status, following = response.status_code, response.next_request
                    if response.is_success and (status != 206 or "Range" in response.request.headers):
                        return take(response)
                    if status == 401 and may_renew and login and self._login and self._login.forget(login):
                        may_renew = False
                        continue
                    # A 301 or 302 would turn the upload into a GET, whose success says nothing.
                    if following is None or (upload and status in (301, 302)):
                        raise failures.of_status(what, response, _start(response), self._span, False)
                if not self._service.follow_redirects:
                    raise SdlError(f"{what} failed: HTTP {status}", self._span, "set followRedirects = true")
                if (redirects := redirects + 1) > MAX_REDIRECTS:
                    raise SdlError(f"{what} failed: more than {MAX_REDIRECTS} redirects", self._span)
                if upload and status == 303:  # It was taken, and the link only shows the outcome.
                    return take(response)
                target = following.url

    def _headers(self, home: httpx.URL, login: Mapping[str, str]) -> Mapping[str, str]:
        in_url = basic_authorization(home.username, home.password) if home.userinfo else {}
        headers = (*in_url.items(), *self._service.additional_headers.items(), *login.items())
        return dict({name.lower(): (name, value.strip()) for name, value in headers}.values())

    @contextmanager
    def _send(
        self, method: str, url: httpx.URL, headers: Mapping[str, str], body: Upload | bytes | None
    ) -> Iterator[httpx.Response]:
        self._context.stop_if_cancelled()
        with ExitStack() as stack:
            sent = stack.enter_context(body.path.open("rb")) if isinstance(body, Upload) else body
            request = self._http.build_request(
                method, url, headers=headers, content=sent, extensions={"trace": self._note_socket}
            )
            request.headers["Accept-Encoding"] = "gzip"  # A header copied from a browser offers more.
            if isinstance(body, Upload):
                request.headers.setdefault("Content-Type", body.mime_type)
            # With an Auth of its own, a login in the URL does not replace the headers' one.
            auth = httpx.Auth() if "Authorization" in request.headers else None
            response = stack.enter_context(closing(self._http.send(request, stream=True, auth=auth)))
            log.debug("%s %s gave HTTP %d", method, url, response.status_code)
            yield response

    def _ask_for_token(self, url: Text, headers: Mapping[str, str], body: bytes) -> Any:
        what = f"the login at {url}"
        try:
            with (
                self._translating(what, url.span),
                self._send("POST", httpx.URL(url), headers, body) as response,
            ):
                if not response.is_success:
                    refusal = failures.of_status(what, response, _start(response), url.span, True)
                    if isinstance(refusal, Unavailable):
                        raise refusal
                    raise SdlError(refusal.message, url.span, refusal.hint)
                return msgspec.json.decode(_start(response))
        except Unavailable as error:
            error.may_have_arrived = False  # The request that needs the token has not been sent.
            raise
        except msgspec.DecodeError as error:
            raise SdlError(f"{what} gave no JSON", url.span, "name the token endpoint") from error

    @contextmanager
    def _translating(self, what: str, span: Span) -> Iterator[None]:
        try:
            yield
        except _BROKEN as error:
            self._context.stop_if_cancelled()
            server = self._server(error.request.url) if isinstance(error, httpx.TransportError) else ""
            # Its message may quote a header, so it is no cause to show in a traceback.
            raise failures.of_transport(what, error, server, span) from None

    def _server(self, url: httpx.URL) -> str:
        proxies = {} if proxy_bypass(url.host) else getproxies()
        own = self._service.proxy and self._service.proxy.url
        if proxy := own or proxies.get(url.scheme) or proxies.get("all"):
            url = httpx.URL(proxy if "://" in proxy else f"http://{proxy}")
        return (
            f"{'the proxy ' if proxy else ''}{url.host}:{url.port or (443 if url.scheme == 'https' else 80)}"
        )


def _same_server(home: httpx.URL, target: httpx.URL) -> bool:
    return (home.host, home.port) == (target.host, target.port) and target.scheme in (home.scheme, "https")


def _tells_its_end(response: httpx.Response) -> bool:
    framing = ("Content-Length", "Transfer-Encoding", "Content-Encoding")
    return response.status_code == 204 or any(name in response.headers for name in framing)


class _RawBody(io.RawIOBase):
    def __init__(self, response: httpx.Response) -> None:
        self._chunks = response.iter_raw()
        self._rest = b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        chunk = self._rest or next(self._chunks, b"")
        size = min(len(chunk), len(buffer))
        buffer[:size], self._rest = chunk[:size], chunk[size:]
        return size


def _body(response: httpx.Response) -> Iterator[bytes]:
    if response.headers.get("Content-Encoding", "").lower() != "gzip":
        return response.iter_bytes()
    # httpx takes a gzip stream that breaks off for a whole one.
    unpacked = gzip.GzipFile(fileobj=io.BufferedReader(_RawBody(response), _CHUNK))
    return iter(lambda: unpacked.read(_CHUNK), b"")


def _start(response: httpx.Response) -> bytes:
    """Enough for a token or an error's text. A body that breaks off does not hide the status."""
    try:
        return b"".join(islice(_body(response), 64))
    except _BROKEN:
        if response.is_success:
            raise
        return b""
