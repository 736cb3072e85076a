"""Connections that give tables a database and a folder. There is no metastore to connect to."""

from typing import ClassVar

from msgspec import field

from sdl.connections import Connection
from sdl.connections.storage import StorageOptions


class TableConnection(Connection, frozen=True, kw_only=True):
    capability: ClassVar[str] = "a table connection"

    db: str
    """The database of the tables that name none."""
    path_prefix: str | None = None
    """The folder under which the tables lie."""
    storage_options: StorageOptions = StorageOptions()
    """The server and login of the object store."""


class HiveTableConnection(TableConnection, frozen=True, kw_only=True):
    """A database of tables that are Parquet folders."""

    capability: ClassVar[str] = "a HiveTableConnection"


class DeltaLakeTableConnection(TableConnection, frozen=True, kw_only=True):
    """A database of Delta Lake tables."""

    capability: ClassVar[str] = "a DeltaLakeTableConnection"

    catalog_name: str | None = field(default=None, name="catalog")
    """Describes the tables; it has no part in finding them."""
