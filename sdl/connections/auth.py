"""How a connection or a web service logs in."""

from typing import ClassVar

from sdl.config.catalog import Catalog
from sdl.config.model import ConfigObject, Text


class AuthMode(ConfigObject, frozen=True, kw_only=True):
    catalog: ClassVar[Catalog | None] = Catalog(
        "AuthMode",
        "sdl.auth_modes",
        {
            "BasicAuthMode": "sdl.connections.auth",
        },
    )


class BasicAuthMode(AuthMode, frozen=True, kw_only=True):
    """HTTP Basic authentication, or a login to a database or an SFTP server."""

    user: Text
    """The user's name."""
    password: Text
    """Best given as a secret reference."""
