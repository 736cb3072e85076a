"""What went wrong with a request, in words, and whether it may pass."""

from __future__ import annotations

import ssl
import time
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import Any
from urllib.parse import unquote

import httpx
import msgspec

from sdl.config import masking
from sdl.dataobjects.web.retries import Unavailable, Unreachable
from sdl.engines.streams import shown
from sdl.errors import SdlError
from sdl.source import Span

_PASSING = {408, 425, 429, 500, 502, 503, 504, 520, 521, 522, 523, 524}
_MEANINGS = {
    401: ("the login was refused", "check authMode and its secrets"),
    403: ("access was refused", "check authMode, and the rights of its user"),
    404: ("there is nothing at this path", "check the URL"),
    407: ("the proxy refused the login", "check proxy.user and proxy.password"),
    410: ("there is nothing at this path", "check the URL"),
}
_LOGIN_STATUSES = (401, 403, 407)
_CODES = ("error", "__type", "code")
_EXPLANATIONS = ("message", "detail", "title", "error_description", "errors", *_CODES)


class Refusal(SdlError):
    """The server has answered, and would answer the same again."""

    status: int


def of_status(what: str, response: httpx.Response, body: bytes, span: Span, is_login: bool) -> SdlError:
    """`is_login` says that a token was asked for."""
    status = response.status_code
    meaning, hint = _MEANINGS.get(401 if is_login and status == 400 else status, ("", None))
    # The text of a refused login may quote a part of the secret.
    said = _explanation(body, _CODES if is_login or status in _LOGIN_STATUSES else _EXPLANATIONS)
    message = f"{what} failed: HTTP {status} {httpx.codes.get_reason_phrase(status)}".rstrip()
    message += f", {meaning}" if meaning else ""
    message += f": {shown(_without_secrets(said, response.request.url), 200)}" if said else ""
    if status not in _PASSING:
        refusal = Refusal(message, span, hint)
        refusal.status = status
        return refusal
    error, asked = Unavailable(message, span), response.headers.get("Retry-After")
    error.retry_after = _seconds(asked or "")
    error.may_have_arrived = not (status in (408, 425, 429) or (status == 503 and asked))
    return error


def _explanation(body: bytes, keys: tuple[str, ...]) -> str:
    value: Any = None
    with suppress(ValueError, msgspec.DecodeError, RecursionError):
        value = msgspec.json.decode(body)
    while value and isinstance(value, dict | list):
        value = value[0] if isinstance(value, list) else next(filter(None, map(value.get, keys)), None)
    return value if isinstance(value, str) else ""


def _without_secrets(text: str, url: httpx.URL) -> str:
    """A server may quote a value of the query, outside a URL."""
    spelt = [pair.rpartition("=")[2] for pair in url.query.decode().split("&")]
    values = {*spelt, *map(unquote, spelt), *(value for _, value in url.params.multi_items())}
    text = masking.mask(text)
    for value in sorted(values, key=len, reverse=True):
        text = text.replace(value, masking.MASK) if len(value) > 3 else text
    return text


def _seconds(retry_after: str) -> float:
    with suppress(ValueError, OverflowError):
        date = parsedate_tz(retry_after)
        return max(0.0, mktime_tz(date) - time.time() if date else float(retry_after))
    return 0.0


def of_transport(what: str, error: Exception, server: str, span: Span) -> SdlError:
    """`server` is the one that the connection went to."""
    if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
        message = f"cannot connect to {server}: {error or 'timed out'}"
        cause: BaseException | None = error
        while cause and not isinstance(cause, ssl.SSLError):
            cause = cause.__cause__ or cause.__context__
        if isinstance(cause, ssl.SSLCertVerificationError):
            return SdlError(message, span, "name the file with the issuer's certificate in SSL_CERT_FILE")
        if type(cause) is ssl.SSLError:  # Its other subclasses are about a lost connection.
            return SdlError(message, span, "check that this port speaks HTTPS")
        return Unreachable(message, span, "check the URL, and that the server is up")
    if isinstance(error, httpx.ProxyError):
        message = f"{what} failed: {server} answered {error}"
        if str(error).startswith("5"):
            return Unreachable(message, span, "check the URL, and that the server is up")
        return SdlError(message, span, _MEANINGS[407][1])
    if isinstance(error, httpx.TimeoutException):
        return Unavailable(f"{what} timed out", span, "raise the object's timeouts")
    is_ours = isinstance(error, httpx.InvalidURL | httpx.UnsupportedProtocol | httpx.LocalProtocolError)
    return (SdlError if is_ours or isinstance(error, UnicodeError) else Unavailable)(
        f"{what} failed: {error}", span
    )
