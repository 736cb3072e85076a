"""A database, named by a JDBC or a SQLAlchemy URL."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import ClassVar, NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from sdl.config import masking, secrets
from sdl.config.model import Text
from sdl.connections import Connection
from sdl.connections.auth import AuthMode, BasicAuthMode
from sdl.errors import SdlError

_DIALECTS = {
    "mariadb": "mariadb",
    "mysql": "mariadb",
    "postgres": "postgres",
    "postgresql": "postgres",
    "sqlite": "sqlite",
}
_PORTS = {"mariadb": 3306, "postgres": 5432}
_URL = re.compile(r"(?P<jdbc>jdbc:)?(?P<scheme>[a-z]\w*)(?:\+\w+)?:(?P<rest>.*)", re.DOTALL)
_EXAMPLES = "jdbc:postgresql://host:5432/shop, jdbc:mariadb://host/shop or jdbc:sqlite:shop.db"


class Address(NamedTuple):
    dialect: str
    """`postgres`, `mariadb`, `sqlite`, or `generic` for one that SQLAlchemy reaches."""
    database: str
    """For SQLite, the file."""
    host: str = ""
    port: int | None = None
    user: str | None = None
    password: str | None = None
    options: Mapping[str, str] = {}

    @property
    def is_on_network(self) -> bool:
        """Otherwise it is a file or a Unix socket, or its host is left to the driver."""
        host = self.options.get("host", self.host)
        return host[:1] not in ("", "/") and not self.options.keys() & {"unix_socket", "localSocket"}

    def __str__(self) -> str:
        server = f"{self.host}:{self.port}" if self.port else self.host
        return f"{server}/{self.database}" if server else self.database


class JdbcTableConnection(Connection, frozen=True, kw_only=True):
    """A database: PostgreSQL, MariaDB, MySQL, SQLite, or another that SQLAlchemy has a dialect for."""

    capability: ClassVar[str] = "a JdbcTableConnection"

    url: Text
    """A JDBC URL such as `jdbc:postgresql://host:5432/shop`, or a SQLAlchemy URL."""
    driver: str | None = None
    """The Java class of the JDBC driver. Only Spark uses one, for PostgreSQL, if it has its jar."""
    auth_mode: AuthMode | None = None
    """A BasicAuthMode. It takes the place of a login in the URL."""
    db: Text | None = None
    """The SQL schema of the tables that name none; otherwise the login's default."""
    connection_init_sql: Text | None = None
    """Run on each new connection."""
    direct_table_overwrite: bool = False
    """Lets an Overwrite of all rows drop and recreate a table whose columns differ."""

    def problems(self) -> Iterator[SdlError]:
        if self.auth_mode and not isinstance(self.auth_mode, BasicAuthMode):
            yield SdlError("a database takes only a BasicAuthMode", self.span_of("auth_mode"))
        if not secrets.is_pending(self.url):
            try:
                _address(self.url)
            except SdlError as error:
                yield error

    @cached_property
    def address(self) -> Address:
        address = _address(self.url)
        if isinstance(self.auth_mode, BasicAuthMode):
            address = address._replace(user=self.auth_mode.user, password=self.auth_mode.password)
        masking.remember(address.password or "")
        return address

    @property
    def login(self) -> tuple[str | None, ...]:
        """Connections for which it is equal can share a session."""
        user = self.auth_mode.user if isinstance(self.auth_mode, BasicAuthMode) else None
        return self.url, user, self.connection_init_sql


def _address(url: Text) -> Address:
    parts = _URL.fullmatch(url)
    dialect = _DIALECTS.get(parts["scheme"], "generic") if parts else ""
    if parts and dialect == "sqlite":
        return _file_address(url, parts["rest"] if parts["jdbc"] else parts["rest"].removeprefix("//")[1:])
    if parts and parts["jdbc"] and dialect == "generic":
        hint = "write SQLAlchemy's URL for it, such as mssql+pyodbc://host/shop, and install that driver"
        raise SdlError(f'there is no JVM to run the JDBC driver for "{parts["scheme"]}"', url.span, hint)
    if not (parts and parts["rest"].startswith("//")):
        raise SdlError("this is no URL of a database", url.span, f"write it as {_EXAMPLES}")
    try:
        split = urlsplit(parts["rest"], allow_fragments=False)
        port = split.port or _PORTS.get(dialect)
    except ValueError:
        hint = "name one host, and put the login in authMode"
        raise SdlError("the URL has no valid host and port", url.span, hint) from None
    options = dict(parse_qsl(split.query, keep_blank_values=True))
    if re.search("[@;]", split.path) or any("@" in key for key in options):  # It may be part of a password.
        hint = "put the login in authMode, and options after a ?"
        raise SdlError("the URL has an @ or a ; after its host", url.span, hint)
    user, password = (text and unquote(text) for text in (split.username, split.password))
    user, password = options.pop("user", user), options.pop("password", password)
    host = unquote(split.hostname or "")
    return Address(dialect, unquote(split.path[1:]), host, port, user, password, options)


def _file_address(url: Text, path: str) -> Address:
    if not path or ":memory:" in path or path.startswith("file:") or "?" in path:
        raise SdlError(
            "a SQLite URL is the path of a file, without options", url.span, "write jdbc:sqlite:shop.db"
        )
    return Address("sqlite", path)
