"""Finds the latest version of an Iceberg table: in its catalog, or else in its folder."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

import sqlalchemy
from pyiceberg.catalog import Catalog, MetastoreCatalog, load_catalog
from pyiceberg.catalog.sql import IcebergTables, SqlCatalog
from pyiceberg.exceptions import NoSuchNamespaceError, NoSuchTableError
from pyiceberg.table import StaticTable, Table

from sdl.dataobjects.tables.iceberg.file_io import Files
from sdl.dataobjects.tables.iceberg.folder_catalog import FolderCatalog
from sdl.dataobjects.tables.iceberg.metadata_files import MetadataFiles
from sdl.errors import SdlError
from sdl.storage.location import Location, StorageError, canonical

EMBEDDED_CATALOG = "metadata/catalog.db"


def logged_name(location: Location, path: str) -> str:
    """How the metadata names a file. Readers unescape nothing, but end a URI at `#` and `?`."""
    return f"file://{path}" if location.is_local and not {"#", "?"} & set(path) else location.full_name(path)


@contextmanager
def library_errors(subject: str) -> Iterator[None]:
    try:
        yield
    except SdlError:
        raise
    except Exception as error:  # The library's errors and those of its catalogs have no common root.
        cause = str(error).partition("\n")[0]
        raise StorageError(f"{subject}: {type(error).__name__}: {cause}") from error


class CatalogEntry:
    """One table's entry. Without properties, the catalog is in the table's own folder."""

    def __init__(
        self, location: Location, catalog: str, db: str, name: str, properties: Mapping[str, str]
    ) -> None:
        self.location = location
        self.is_embedded = not properties
        self.subject = f"the Iceberg table {db}.{name}"
        self._catalog, self._db, self._name = catalog, db, name
        database = sqlalchemy.URL.create("sqlite", database=f"{location.path}/{EMBEDDED_CATALOG}")
        embedded = {"uri": database.render_as_string()} if location.is_local else {}
        self.io = Files(Files.properties_for(location.access))
        self._properties = {**self.io.properties, **(properties or embedded)}
        self.files = MetadataFiles(location)

    @property
    def _sqlite_file(self) -> str | None:
        uri = self._properties.get("uri", "")
        return sqlalchemy.make_url(uri).database if uri.startswith("sqlite") else None

    def _open(self, create: bool) -> Catalog:
        if self.is_embedded and not self.location.is_local:
            return FolderCatalog(self.location)
        properties = {"init_catalog_tables": str(create), **self._properties}
        if self.is_embedded:  # `load_catalog` would mix in the library's own config files.
            return SqlCatalog("default", **properties)
        return load_catalog(self._catalog, **properties)

    def identifier(self, catalog: Catalog) -> tuple[str, ...]:
        if isinstance(catalog, SqlCatalog) and self.is_embedded:
            # Its one table may have got its name from another config.
            with catalog.engine.connect() as connection:
                names = sqlalchemy.select(IcebergTables.table_namespace, IcebergTables.table_name)
                if found := connection.execute(names).first():
                    return tuple(found)
        levels = [self._db] if isinstance(catalog, MetastoreCatalog) else self._db.split(".")
        return (*levels, self._name)

    def registered(self) -> Table | None:
        """Creates nothing."""
        with library_errors(self.subject):
            if (file := self._sqlite_file) and not os.path.exists(file):
                return None
            with self._open(create=False) as catalog:
                if isinstance(catalog, SqlCatalog):
                    if not sqlalchemy.inspect(catalog.engine).has_table(IcebergTables.__tablename__):
                        return None
                return self.load(catalog)

    def load(self, catalog: Catalog) -> Table | None:
        try:
            return catalog.load_table(self.identifier(catalog))
        except (NoSuchTableError, NoSuchNamespaceError):
            return None
        except FileNotFoundError as error:
            missing = str(error.filename)
            if canonical(missing).startswith(canonical(str(self.location))) and not self.files.paths():
                return None  # Its folder was deleted.
            hint = "Iceberg names its files in full, so a table that was moved has to be moved back"
            raise StorageError(f"the catalog names {missing}, which is gone", hint=hint) from error

    def forget(self, catalog: Catalog) -> None:
        """Drops the entry of a table whose folder was deleted."""
        with suppress(FileNotFoundError):
            catalog.table_exists(self.identifier(catalog))
            return
        catalog.drop_table(self.identifier(catalog))

    def latest(self) -> Table | None:
        table = self.registered()
        if table and not self.is_embedded:
            return table
        with library_errors(self.subject):
            if found := self.files.successor(self._in_place(table)) if table else self.files.newest():
                name = logged_name(self.location, found)
                return self._in_place(StaticTable.from_metadata(name, self.io.properties))
        return table

    def _in_place(self, table: Table) -> Table:
        if not self.is_at(table.location()):
            raise StorageError(
                f"the table at {self.location} is a copy, which names the files in {table.location()}",
                hint="set path to the original, or delete the copy",
            )
        return table

    def is_at(self, uri: str) -> bool:
        return canonical(str(self.location.at(uri))) == canonical(str(self.location))

    def claim(self, catalog: Catalog, version: Table) -> Table | None:
        """Enters a version that was found in the folder. None if the catalog has another one by now."""
        table, name = self.load(catalog), version.metadata_location
        last = table and table.metadata_location
        builds_on_it = any(earlier.metadata_file == last for earlier in version.metadata.metadata_log)
        if isinstance(catalog, FolderCatalog) and isinstance(version, StaticTable):
            if table is None or builds_on_it:
                return catalog.adopt(self.identifier(catalog), table, version)
        if table is None and isinstance(version, StaticTable):
            return catalog.register_table(self.identifier(catalog), name)
        if self.is_embedded and isinstance(catalog, SqlCatalog):
            if builds_on_it:
                swap = sqlalchemy.update(IcebergTables).where(IcebergTables.metadata_location == last)
                with catalog.engine.begin() as connection:
                    connection.execute(swap.values(metadata_location=name, previous_metadata_location=last))
                table = self.load(catalog)
        return table if table and table.metadata_location == name else None

    def open_for_commit(self) -> Catalog:
        if file := self._sqlite_file:
            os.makedirs(os.path.dirname(os.path.abspath(file)), exist_ok=True)
        # The writers of other tables may be setting up the same catalog: two tables, then the namespace.
        for _ in range(3):
            with suppress(sqlalchemy.exc.DBAPIError):
                return self._set_up()
        return self._set_up()

    def _set_up(self) -> Catalog:
        catalog = self._open(create=True)
        if not catalog.namespace_exists(namespace := self.identifier(catalog)[:-1]):
            catalog.create_namespace_if_not_exists(namespace)
        return catalog
