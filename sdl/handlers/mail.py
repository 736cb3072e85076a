"""Email over SMTP."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

import msgspec

from sdl.config import secrets
from sdl.config.model import Positive, Text
from sdl.errors import SdlError, TransientError
from sdl.handlers.alert import TIMEOUT_SECONDS, Alert
from sdl.handlers.base import Occasion

_PORTS = {"starttls": 587, "tls": 465, "none": 25}
_BARE = r"[^\s@<>,;]+@[^\s@<>,;]+"
_ADDRESS = re.compile(rf"{_BARE}|[^<>@\r\n]*<{_BARE}>")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class EmailAlert(Alert, frozen=True, kw_only=True):
    """Sends an email in plain text."""

    host: Text
    """The SMTP server."""
    sender: Text = msgspec.field(name="from")
    """An address, or `Name <address>`."""
    to: tuple[Text, ...]
    """The addresses. They may hold parameters."""
    security: Literal["starttls", "tls", "none"] | None = None
    """Default: `tls` on the port 465, `none` on this machine, else `starttls`. Certificates are checked."""
    port: Positive | None = None
    """Default: 587 for `starttls`, 465 for `tls`, 25 for `none`."""
    user: Text | None = None
    """For a server that wants a login."""
    password: Text | None = None
    """Best given as a secret reference."""

    @property
    def templates(self) -> Sequence[Text]:
        return [*super().templates, *self.to]

    def problems(self) -> Iterator[SdlError]:
        yield from super().problems()
        if not self.to:
            yield SdlError("the list of recipients is empty", self.span_of("to"))
        if (self.user is None) != (self.password is None):
            yield SdlError("a login needs both user and password")
        if (self.port or 0) > 65535:
            yield SdlError("a port is at most 65535", self.span_of("port"))
        if "/" in self.host or self.host.count(":") == 1:
            yield SdlError(
                "the host must be a name alone", self.host.span, "give the port as port = <number>"
            )
        for address in (self.sender, *self.to):
            if "%{" not in address and not secrets.is_pending(address):
                _checked(address, address)

    def send(self, subject: str, message: str, occasion: Occasion) -> None:
        import smtplib
        import ssl
        from email.message import EmailMessage
        from email.utils import formatdate, make_msgid

        mail = EmailMessage()
        mail["Subject"], mail["From"], mail["Date"] = subject, str(self.sender), formatdate()
        mail["To"] = [_checked(self.filled(address, occasion), address) for address in self.to]
        mail["Message-ID"] = make_msgid(domain=mail["From"].addresses[0].domain)
        mail["Auto-Submitted"] = "auto-generated"
        mail.set_content(message, cte="quoted-printable")
        by_place = "none" if self.host in _LOOPBACK else "starttls"
        security = self.security or ("tls" if self.port == _PORTS["tls"] else by_place)
        host, port = str(self.host), self.port or _PORTS[security]
        try:
            with (
                smtplib.SMTP_SSL(host, port, timeout=TIMEOUT_SECONDS, context=ssl.create_default_context())
                if security == "tls"
                else smtplib.SMTP(host, port, timeout=TIMEOUT_SECONDS)
            ) as server:
                if security == "starttls":
                    server.starttls(context=ssl.create_default_context())
                if self.user and self.password:
                    server.login(self.user, self.password)
                if refused := server.send_message(mail):
                    raise SdlError(f"{host} has refused {', '.join(refused)}", self.span_of("to"))
        except smtplib.SMTPAuthenticationError as error:
            raise SdlError(f"{host} has refused the login", self.span_of("user")) from error
        except smtplib.SMTPRecipientsRefused as error:
            is_passing = all(code < 500 for code, _ in error.recipients.values())
            kind = TransientError if is_passing else SdlError
            raise kind(f"{host} has refused {', '.join(error.recipients)}", self.span_of("to")) from error
        except smtplib.SMTPResponseException as error:
            kind = TransientError if error.smtp_code < 500 else SdlError
            raise kind(f"{host} has refused the email: {error}", self.host.span) from error
        except (smtplib.SMTPNotSupportedError, ssl.SSLError) as error:
            hint = f'check that the port {port} is one for security = "{security}"'
            raise SdlError(f"cannot talk safely to {host}: {error}", self.host.span, hint) from error
        except OSError as error:
            raise TransientError(f"cannot reach {host}:{port}: {error}", self.host.span) from error


def _checked(address: str, typed: Text) -> str:
    if not _ADDRESS.fullmatch(address):
        raise SdlError(f'"{address}" is no email address', typed.span, "give each address as its own item")
    return address
