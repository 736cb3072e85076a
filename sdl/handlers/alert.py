"""What all alerts share: a subject and a message, and trying again."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

from sdl.config.model import Text
from sdl.errors import SdlError, TransientError
from sdl.handlers import templates
from sdl.handlers.base import Handler, Occasion

TIMEOUT_SECONDS = 10
_TRIES = 3
_MOST_SUBJECT = 200
_MOST_MESSAGE = 50_000
"""Characters. At four bytes each they still fit into a message of SNS."""

_MESSAGE = """%{component} %{status} in %{phase}

%{message}

%{summary}

"""
_OF_RUN = " of %{application}, at %{completedAt}\nLog: %{logFile}\n"


class Alert(Handler, frozen=True, kw_only=True):
    capability: ClassVar[str] = "an alert"

    subject: Text | None = None
    """A template, in which `%{name}` is a fact or a parameter. Default: `sdl: %{component} %{status}`."""
    message: Text | None = None
    """A template. Default: the outcome, the error, each action's status and the place of the log."""

    @property
    def templates(self) -> Sequence[Text]:
        return [template for template in (self.subject, self.message) if template]

    def problems(self) -> Iterator[SdlError]:
        yield from super().problems()
        for template in self.templates:
            yield from templates.token_problems(template, self.parameters)

    def handle(self, occasion: Occasion) -> None:
        import tenacity

        subject = " ".join(self.filled(self.subject or "sdl: %{component} %{status}", occasion).split())
        run = "Run %{runId}, attempt %{attemptId}" if occasion.run.run_id else "A run"
        message = self.filled(self.message or _MESSAGE + run + _OF_RUN, occasion)
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(TransientError),
            # An interrupted run has to end promptly.
            stop=tenacity.stop_after_attempt(1 if occasion.facts.status == "CANCELLED" else _TRIES),
            wait=tenacity.wait_exponential(0.5),
            reraise=True,
        )
        retrying(self.send, shortened(subject, _MOST_SUBJECT), shortened(message, _MOST_MESSAGE), occasion)

    @staticmethod
    def filled(template: str, occasion: Occasion) -> str:
        # A file name that is no UTF-8 must not stop the alert about it.
        return templates.fill(template, occasion).encode(errors="replace").decode()

    def send(self, subject: str, message: str, occasion: Occasion) -> None:
        """The subject is one line."""
        raise NotImplementedError


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 3]}..."
