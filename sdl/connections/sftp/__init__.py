"""An SFTP server, and how to reach it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from typing import TYPE_CHECKING, ClassVar, Literal

from sdl.config import secrets
from sdl.config.extras import needing_extra
from sdl.config.model import ConfigObject, Positive, Text
from sdl.connections import Connection
from sdl.connections.auth import AuthMode, BasicAuthMode, PublicKeyAuthMode
from sdl.context import Context
from sdl.errors import SdlError

if TYPE_CHECKING:
    from sdl.connections.sftp.filesystem import SftpFileSystem

_HIGHEST_PORT = 65_535


def _address_problems(block: ConfigObject, host: Text, port: int) -> Iterator[SdlError]:
    is_name = host and host.isprintable() and not set(host) & set("/@ ") and host.count(":") != 1
    if not (is_name or secrets.is_pending(host)):
        yield SdlError("this is no host name", host.span, "give the name alone, without scheme, user or port")
    if port > _HIGHEST_PORT:
        yield SdlError(f"a port is at most {_HIGHEST_PORT}", block.span_of("port"))


class SftpProxy(ConfigObject, frozen=True, kw_only=True):
    """A proxy between `sdl` and an SFTP server."""

    host: Text
    """Its name or address."""
    port: Positive
    """Its port."""
    proxy_type: Literal["HTTP", "SOCKS"] = "HTTP"
    """HTTP uses `CONNECT`; SOCKS is version 5. The proxy resolves the server's name."""

    def problems(self) -> Iterator[SdlError]:
        return _address_problems(self, self.host, self.port)


class SFtpFileRefConnection(Connection, frozen=True, kw_only=True):
    """An SFTP server. A run logs in once, and its actions share that connection."""

    capability: ClassVar[str] = "an SFtpFileRefConnection"

    host: Text
    """The server's name or address."""
    port: Positive = 22
    """Its port."""
    auth_mode: AuthMode
    """A BasicAuthMode or a PublicKeyAuthMode."""
    known_hosts_file: Text | None = None
    """Holds the server's key, in OpenSSH's format. Otherwise `~/.ssh/known_hosts` and
    `/etc/ssh/ssh_known_hosts` do."""
    ignore_host_key_verification: bool = False
    """Trusts whichever machine answers, and so gives it the password and the files."""
    proxy: SftpProxy | None = None
    """For a server that cannot be reached directly."""
    timeout_sec: Positive = 60
    """How long to wait for the connection, and for each answer."""

    def problems(self) -> Iterator[SdlError]:
        yield from _address_problems(self, self.host, self.port)
        if not isinstance(self.auth_mode, BasicAuthMode | PublicKeyAuthMode):
            message = f"an SFTP server takes no {type(self.auth_mode).__name__}"
            yield SdlError(message, self.auth_mode.origin.span, "use a BasicAuthMode or a PublicKeyAuthMode")
        if self.known_hosts_file and self.ignore_host_key_verification:
            message = "with ignoreHostKeyVerification, this file would not be read"
            yield SdlError(message, self.known_hosts_file.span, "remove ignoreHostKeyVerification")

    @property
    def login(self) -> BasicAuthMode | PublicKeyAuthMode:
        assert isinstance(self.auth_mode, BasicAuthMode | PublicKeyAuthMode)
        return self.auth_mode

    @property
    def address(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def uri_of(self, path: str, user: str = "") -> str:
        """A relative path starts in the login's folder, which is written as `~`."""
        absolute = path if path.startswith("/") else f"/~/{path}".replace("/~/./", "/~/").removesuffix("/.")
        return f"sftp://{user and f'{user}@'}{self.address}{absolute}"

    def filesystem(self, context: Context) -> SftpFileSystem:
        """It connects when it is first used."""
        with needing_extra("sftp", self.origin.span):
            from sdl.connections.sftp.filesystem import SftpFileSystem
            from sdl.connections.sftp.session import Session

        session = context.resources.shared(self.label, lambda: closing(Session(self)))
        return SftpFileSystem(session, context.cancelled)
