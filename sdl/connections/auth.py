"""How a connection or a web service logs in."""

from __future__ import annotations

import re
from base64 import b64encode
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, NamedTuple, Protocol

from sdl.config import masking
from sdl.config.catalog import Catalog
from sdl.config.model import ConfigObject, Text
from sdl.errors import SdlError
from sdl.source import Span


class AuthMode(ConfigObject, frozen=True, kw_only=True):
    catalog: ClassVar[Catalog | None] = Catalog(
        "AuthMode",
        "sdl.auth_modes",
        {
            "AuthHeaderMode": "sdl.connections.auth",
            "AWSUserPwdAuthMode": "sdl.connections.auth_tokens",
            "AzureADClientGrantAuthMode": "sdl.connections.auth_tokens",
            "BasicAuthMode": "sdl.connections.auth",
            "CustomHttpAuthMode": "sdl.connections.auth_custom",
            "OAuthMode": "sdl.connections.auth_tokens",
            "PublicKeyAuthMode": "sdl.connections.auth",
            "TokenAuthMode": "sdl.connections.auth",
        },
    )


class Credentials(NamedTuple):
    headers: Mapping[str, str]
    seconds: float | None = None
    """How long they last, if that is known."""


class AskForToken(Protocol):
    def __call__(self, url: Text, headers: Mapping[str, str], body: bytes) -> Any:
        """POSTs to a login server, and gives the JSON of its answer."""


class HttpAuthMode(AuthMode, frozen=True, kw_only=True):
    is_renewable: ClassVar[bool] = False
    """Whether asking again may give other credentials."""

    def credentials(self, ask: AskForToken) -> Credentials:
        raise NotImplementedError


def header_problems(headers: Mapping[str, str], span: Span) -> Iterator[SdlError]:
    """What could not be sent, or would become another header."""
    for name, value in headers.items():
        place = value.span if isinstance(value, Text) else span
        if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
            yield SdlError(f'"{name}" is no valid name for a header', place)
        elif not re.fullmatch(r"[ -~\t]*", value.strip()):
            yield SdlError(f'the header "{name}" holds a line break or a non-ASCII character', place)


def basic_authorization(user: str, password: str) -> Mapping[str, str]:
    login = b64encode(f"{user}:{password}".encode()).decode()
    masking.remember(login)
    return {"Authorization": f"Basic {login}"}


class BasicAuthMode(HttpAuthMode, frozen=True, kw_only=True):
    """HTTP Basic authentication, or a login to a database or an SFTP server."""

    user: Text
    """The user's name."""
    password: Text
    """Best given as a secret reference."""

    def credentials(self, ask: AskForToken) -> Credentials:
        return Credentials(basic_authorization(self.user, self.password))


class TokenAuthMode(HttpAuthMode, frozen=True, kw_only=True):
    """Sends `Authorization: <tokenType> <token>`."""

    token: Text
    """Best given as a secret reference."""
    token_type: str = "Bearer"
    """The word before the token."""

    def credentials(self, ask: AskForToken) -> Credentials:
        return Credentials({"Authorization": f"{self.token_type} {self.token}"})


class AuthHeaderMode(HttpAuthMode, frozen=True, kw_only=True):
    """Sends a secret in a header, such as `X-Api-Key`."""

    header_name: Text
    """The header's name."""
    secret: Text
    """Its value, best given as a secret reference."""

    def problems(self) -> Iterator[SdlError]:
        return header_problems({self.header_name: ""}, self.header_name.span)

    def credentials(self, ask: AskForToken) -> Credentials:
        return Credentials({self.header_name: self.secret})


class PublicKeyAuthMode(AuthMode, frozen=True, kw_only=True):
    """A login to an SFTP server with an SSH key."""

    user: Text
    """The user's name."""
    private_key_file: Text | None = None
    """Otherwise `id_ed25519`, `id_ecdsa` and `id_rsa` in `~/.ssh` are tried."""
    passphrase: Text | None = None
    """Unlocks the key; best given as a secret reference."""
