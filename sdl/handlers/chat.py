"""Slack, Teams, Discord and the other services that apprise knows."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from importlib.util import find_spec
from typing import TYPE_CHECKING

from sdl.config import masking, secrets
from sdl.config.extras import needing_extra
from sdl.config.model import Text
from sdl.errors import SdlError, TransientError
from sdl.handlers.alert import Alert
from sdl.handlers.base import Occasion

if TYPE_CHECKING:
    from apprise import Apprise


class ChatAlert(Alert, frozen=True, kw_only=True):
    """Writes to a chat service, through apprise. Needs the extra `alerts`."""

    url: Text
    """As apprise spells it, such as `slack://<a>/<b>/<c>`, or the service's own webhook URL. Masked
    wherever it shows."""

    def problems(self) -> Iterator[SdlError]:
        yield from super().problems()
        if not secrets.is_pending(self.url) and find_spec("apprise"):
            self._service()

    def prepare(self) -> None:
        self._service()

    def _service(self) -> Apprise:
        with needing_extra("alerts", self.origin.span):
            import apprise

        masking.remember(self.url)
        # Its records would show parts of the URL, and reach a program's root logger.
        logging.getLogger("apprise").propagate = False
        service = apprise.Apprise()
        if not service.add(str(self.url)):
            hint = "apprise --details lists the services and the form of their URLs"
            raise SdlError("apprise knows no service with such a url", self.url.span, hint)
        return service

    def send(self, subject: str, message: str, occasion: Occasion) -> None:
        kind = "success" if occasion.facts.status == "SUCCEEDED" else "failure"
        result = self._service().notify(message or subject, subject, kind, body_format="text")
        if not result:
            reasons = "; ".join(dict.fromkeys(entry.message for entry in result.logs()))
            raise TransientError(f"the chat service did not take the alert: {reasons}", self.url.span)
