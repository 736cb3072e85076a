"""The catalog of a table on an object store, where SQLite cannot live: its numbered metadata files.

A commit creates `v<N>.metadata.json` on condition that it is absent. The layout is that of Iceberg's
Hadoop tables, so other tools open the table by its path.
"""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any

from pyiceberg.catalog import MetastoreCatalog
from pyiceberg.catalog.noop import NoopCatalog
from pyiceberg.exceptions import CommitFailedException, NoSuchTableError
from pyiceberg.serializers import FromInputFile
from pyiceberg.table import CommitTableResponse, CreateTableTransaction, Table
from pyiceberg.table.metadata import TableMetadata
from pyiceberg.table.snapshots import MetadataLogEntry
from pyiceberg.table.update import TableRequirement, TableUpdate
from pyiceberg.typedef import Identifier

from sdl.dataobjects.tables.iceberg.file_io import Files
from sdl.errors import SdlError
from sdl.storage.location import Location

_VERSION = re.compile(r"v(\d+)(?:\.gz)?\.metadata\.json")


def _number(name: str) -> int:
    found = _VERSION.fullmatch(name.rpartition("/")[2])
    return int(found[1]) if found else 0


class FolderCatalog(NoopCatalog, MetastoreCatalog):
    def __init__(self, location: Location) -> None:
        super().__init__("default", **Files.properties_for(location.access))
        self._folder = location / "metadata"
        self._files = Files(self.properties)

    def _newest(self) -> str | None:
        return max(filter(_number, self._folder.names()), key=_number, default=None)

    def namespace_exists(self, namespace: str | Identifier) -> bool:
        return True

    def table_exists(self, identifier: str | Identifier) -> bool:
        return self._newest() is not None

    def load_table(self, identifier: str | Identifier) -> Table:
        if not (newest := self._newest()):
            raise NoSuchTableError(str(self._folder))
        name = str(self._folder / newest)
        metadata = FromInputFile.table_metadata(self._files.new_input(name))
        return Table(self.identifier_to_tuple(identifier), metadata, name, self._files, self)

    def create_table_transaction(self, *arguments: Any, **options: Any) -> CreateTableTransaction:
        return CreateTableTransaction(self._create_staged_table(*arguments, **options))

    def commit_table(
        self, table: Table, requirements: tuple[TableRequirement, ...], updates: tuple[TableUpdate, ...]
    ) -> CommitTableResponse:
        current = None
        with suppress(NoSuchTableError):
            current = self.load_table(table.name())
        metadata = self._update_and_stage_table(current, table.name(), requirements, updates).metadata
        name = self._add_version(current, metadata)
        return CommitTableResponse.model_validate({"metadata": metadata, "metadata-location": name})

    def adopt(self, identifier: Identifier, current: Table | None, version: Table) -> Table:
        """Makes a version that another catalog has written the next one."""
        source = MetadataLogEntry.model_validate(
            {"metadata-file": version.metadata_location, "timestamp-ms": version.metadata.last_updated_ms}
        )
        metadata = version.metadata.model_copy(
            update={"metadata_log": [*version.metadata.metadata_log, source]}
        )
        return Table(identifier, metadata, self._add_version(current, metadata), self._files, self)

    def _add_version(self, current: Table | None, metadata: TableMetadata) -> str:
        number = _number(current.metadata_location) + 1 if current else 1
        file = self._folder / f"v{number}.metadata.json"
        if not file.create_new(metadata.model_dump_json().encode()):
            raise CommitFailedException(f"another writer has made version {number}")
        with suppress(SdlError):  # Readers look beyond it.
            (self._folder / "version-hint.text").replace(str(number).encode())
        return str(file)
