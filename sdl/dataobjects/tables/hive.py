"""Hive's tables without a metastore: folders of Parquet files."""

from __future__ import annotations

from functools import cached_property
from typing import ClassVar

from sdl.config.model import Ref
from sdl.connections.tables import HiveTableConnection
from sdl.dataobjects.tables.base import ParquetTable
from sdl.dataobjects.tables.folders import FolderStore
from sdl.dataobjects.tables.store import Store
from sdl.errors import SdlError


class HiveTableDataObject(ParquetTable, frozen=True, kw_only=True):
    """A folder of Parquet files with one schema, which any Parquet reader can open."""

    overwrite_replaces_schema: ClassVar[bool] = True

    connection_id: Ref[HiveTableConnection] | None = None
    """Gives the database and the prefix of `path`."""

    @cached_property
    def store(self) -> Store:
        return FolderStore(self.location, self.partitions)


class TickTockHiveTableDataObject(HiveTableDataObject, frozen=True, kw_only=True):
    """As HiveTableDataObject. It also takes over the `tick` or `tock` folder that SDLB left."""

    allow_schema_evolution: bool = True
    """Lets a write add columns, leave some out and widen types. Otherwise it must have the table's."""

    @cached_property
    def store(self) -> Store:
        root = self.location
        halves = [FolderStore(root / name, self.partitions) for name in ("tick", "tock")]
        used = [half for half in halves if (found := half.folder.list()).files or found.commit]
        if len(used) > 1:
            hint = "add the name of the current one to path"
            raise SdlError(f"both tick and tock in {root} hold data", self.span_of("path"), hint)
        return used[0] if used else FolderStore(root, self.partitions)
