"""GET requests, streamed, with failures in words."""

import gzip
import io
import logging
import socket
import zlib
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import httpx

from sdl import __version__
from sdl.config.model import Text
from sdl.context import log
from sdl.errors import SdlError

MAX_REDIRECTS = 20
_CHUNK = 1 << 20

# httpx logs each URL with its password and query, which shows once a program turns logging on.
logging.getLogger("httpx").filters += log.filters


def check_reachable(url: Text, timeout: float) -> None:
    """Only connects: a request could cost quota or have an effect."""
    parts = urlsplit(url)
    proxies = {} if proxy_bypass(parts.hostname or "") else getproxies()
    if proxy := proxies.get(parts.scheme) or proxies.get("all"):
        parts = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
    host, port = parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)
    try:
        socket.create_connection((host, port), timeout).close()
    except (OSError, UnicodeError) as error:
        message = f"cannot connect to {'the proxy ' if proxy else ''}{host}:{port}: {error}"
        raise SdlError(message, url.span, "check the URL, and that the server is up") from error


def download(
    url: Text, headers: Mapping[str, str], timeouts: tuple[float, float], follow_redirects: bool
) -> Iterator[bytes]:
    """`timeouts` are the seconds to connect and to read."""
    timeout = httpx.Timeout(timeouts[1], connect=timeouts[0])
    try:
        with httpx.Client(timeout=timeout, headers={"User-Agent": f"sdl/{__version__}"}) as client:
            response = _get(client, url, headers, follow_redirects)
            try:
                yield from _body(response)
            finally:
                response.close()
    except httpx.TimeoutException as error:
        raise SdlError(f"GET {url} timed out", url.span, "raise the object's timeouts") from error
    except (httpx.HTTPError, httpx.InvalidURL, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise SdlError(f"GET {url} failed: {error}", url.span) from error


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


def _get(
    client: httpx.Client, url: Text, headers: Mapping[str, str], follow_redirects: bool
) -> httpx.Response:
    # httpx would drop only Authorization on a redirect to another host, and pass on an API key.
    first = target = httpx.URL(url)
    for _ in range(MAX_REDIRECTS + 1):
        trusted = _same_server(first, target)
        request = client.build_request(
            "GET", target, headers={k: v.strip() for k, v in headers.items() if trusted}
        )
        request.headers["Accept-Encoding"] = "gzip"  # A header copied from a browser offers more.
        login = (first.username, first.password) if trusted and first.userinfo else None
        response = client.send(request, stream=True, auth=login)
        is_unasked_part = response.status_code == 206 and "Range" not in request.headers
        if response.is_success and not is_unasked_part:
            return response
        response.close()
        if response.next_request is None or not follow_redirects:
            hint = "set followRedirects = true" if response.next_request else None
            status = f"HTTP {response.status_code} {response.reason_phrase}"
            raise SdlError(f"GET {url} failed: {status}", url.span, hint)
        target = response.next_request.url
    raise SdlError(f"GET {url} failed: more than {MAX_REDIRECTS} redirects", url.span)


def _same_server(first: httpx.URL, target: httpx.URL) -> bool:
    return (first.host, first.port) == (target.host, target.port) and target.scheme in (first.scheme, "https")
