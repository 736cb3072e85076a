"""A POST of JSON."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec

from sdl.config import masking, secrets
from sdl.config.model import Text
from sdl.errors import SdlError, TransientError
from sdl.handlers.alert import TIMEOUT_SECONDS, Alert
from sdl.handlers.base import Occasion


class WebhookAlert(Alert, frozen=True, kw_only=True):
    """Posts JSON to a URL: the facts, the run, the `parameters`, `subject`, and the message as `text`."""

    url: Text
    """Masked wherever it shows, as its path is often the secret."""
    headers: Mapping[str, Text] = {}
    """Sent with the request."""
    body: Mapping[str, Text] = {}
    """Templates to post in place of all that. A key with dots gives nested objects."""

    @property
    def templates(self) -> Sequence[Text]:
        return [*super().templates, *self.body.values()]

    def problems(self) -> Iterator[SdlError]:
        yield from super().problems()
        if not (secrets.is_pending(self.url) or re.fullmatch(r"https?://[^\s/?#]+\S*", self.url)):
            yield SdlError("the url must start with http:// or https://, and hold no space", self.url.span)

    def send(self, subject: str, message: str, occasion: Occasion) -> None:
        import httpx

        masking.remember(self.url)
        content = self._own_body(occasion) or {
            **msgspec.to_builtins(occasion.run, enc_hook=str),
            **msgspec.to_builtins(occasion.facts, enc_hook=str),
            "parameters": occasion.parameters,
            "subject": subject,
            "text": message,
        }
        try:
            response = httpx.post(self.url, json=content, headers=self.headers, timeout=TIMEOUT_SECONDS)
        except (httpx.TimeoutException, httpx.NetworkError, httpx.RemoteProtocolError) as error:
            raise TransientError(f"cannot reach the webhook: {error}", self.url.span) from error
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            # The library's own words would quote a header's value.
            raise SdlError(f"the url or a header is invalid: {type(error).__name__}", self.url.span) from None
        if not response.is_success:
            kind = TransientError if response.status_code in (408, 429, 500, 502, 503, 504) else SdlError
            raise kind(f"the webhook answered {response.status_code} {response.reason_phrase}", self.url.span)

    def _own_body(self, occasion: Occasion) -> dict[str, Any]:
        body: dict[str, Any] = {}
        for path, template in self.body.items():
            *parents, key = path.split(".")
            inner = body
            for parent in parents:
                inner = inner.setdefault(parent, {})
            inner[key] = self.filled(template, occasion)
        return body
