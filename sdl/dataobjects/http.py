"""GET requests, streamed, with failures in words."""

import socket
from collections.abc import Iterator, Mapping
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import httpx

from sdl import __version__
from sdl.config.model import Text
from sdl.errors import SdlError

MAX_REDIRECTS = 20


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
                yield from response.iter_bytes()
            finally:
                response.close()
    except httpx.TimeoutException as error:
        raise SdlError(f"GET {url} timed out", url.span, "raise the object's timeouts") from error
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise SdlError(f"GET {url} failed: {error}", url.span) from error


def _get(
    client: httpx.Client, url: Text, headers: Mapping[str, str], follow_redirects: bool
) -> httpx.Response:
    # httpx would drop only Authorization on a redirect to another host, and pass on an API key.
    first = target = httpx.URL(url)
    for _ in range(MAX_REDIRECTS):
        trusted = _same_server(first, target)
        request = client.build_request(
            "GET", target, headers={k: v.strip() for k, v in headers.items() if trusted}
        )
        login = (first.username, first.password) if trusted and first.userinfo else None
        response = client.send(request, stream=True, auth=login)
        if response.is_success:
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
