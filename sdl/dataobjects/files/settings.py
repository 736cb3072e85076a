"""What the config says of a folder of files, and which files that comes to."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from datetime import datetime
from functools import cached_property, partial
from typing import cast

from sdl.config.files import DATA_MARKER
from sdl.config.model import Ref, Text
from sdl.connections.files import HadoopFileConnection
from sdl.context import Context
from sdl.dataobjects import save_modes
from sdl.dataobjects.base import SaveMode, Selection, Writable, Write, WriteRequest
from sdl.dataobjects.expected_partitions import PartitionCondition, require_partitions
from sdl.dataobjects.files import remembered, writing
from sdl.dataobjects.files.reading import FileLayout
from sdl.dataobjects.files.repartition import SparkRepartition
from sdl.dataobjects.housekeeping import HousekeepingMode
from sdl.dataobjects.increments import Partitioned, PartitionListing
from sdl.dataobjects.key_columns import repeated_columns
from sdl.dataobjects.partition_values import canonical
from sdl.dataobjects.schemas import DeclaredSchema
from sdl.engines.formats import Format
from sdl.errors import SdlError, did_you_mean
from sdl.logs import log
from sdl.sql import types
from sdl.sql.schemas import require_column, without
from sdl.sql.types import Field, Schema
from sdl.storage.commits import Commit
from sdl.storage.folder import Folder, Listing
from sdl.storage.location import Location, join_uri
from sdl.storage.partitions import restrict


class FolderObject(Writable, Partitioned, frozen=True, kw_only=True):
    path: Text
    """The folder; for reading, also one file or a glob pattern. A relative path goes under the
    connection's `pathPrefix`, or else the working directory."""
    connection_id: Ref[HadoopFileConnection] | None = None
    """Gives the prefix of `path`."""
    partitions: tuple[Text, ...] = ()
    """Columns that are stored as `column=value` folders."""
    schema: DeclaredSchema | None = None
    """The columns, as Spark DDL or from a file: `ddlFile#<path>`, `avroSchemaFile#`, `xsdFile#` or
    `jsonSchemaFile#`. Files are read with it, and written rows must have exactly these columns."""
    schema_min: DeclaredSchema | None = None
    """Columns that must be present, with these types, on read and write."""
    save_mode: SaveMode = "Overwrite"
    """What a write does to the stored files."""
    filename_column: str | None = None
    """A column that is added on read, with the URI of each row's file."""
    expected_partitions_condition: PartitionCondition | None = None
    """Over the map `elements`: whether that partition must exist when it is asked for."""
    housekeeping_mode: HousekeepingMode | None = None
    """Removes, archives or compacts partitions after each write."""
    spark_repartition: SparkRepartition | None = None
    """The order of rows in the written files, and their name."""

    @property
    def file_format(self) -> Format:
        raise NotImplementedError

    def holds(self, file_name: str) -> bool:
        """Whether a file in the folder is this object's, to be read and to be overwritten."""
        return self.file_format.reads(file_name)

    def problems(self) -> Iterator[SdlError]:
        _ = self.file_format  # Raises for a bad option.
        if not self.path.strip():
            yield SdlError('"path" is empty', self.path.span)
        yield from repeated_columns(self.partitions, self.primary_key)
        if self.schema and self.schema_min:
            self.schema_min.require_in(
                self._declared_with_partitions(self.schema), "schemaMin", exactly=False
            )
        name = self.spark_repartition and self.spark_repartition.filename
        if name and ("/" in name or name.startswith((".", "_")) or not self.holds(name)):
            yield SdlError(f'a file named "{name}" would not be read back', name.span)

    @property
    def partition_columns(self) -> Sequence[str]:
        return self.partitions

    @property
    def default_save_mode(self) -> SaveMode:
        return self.save_mode

    @cached_property
    def uri(self) -> str:
        return join_uri(self.connection_id.target.path_prefix if self.connection_id else None, self.path)

    @cached_property
    def folder(self) -> Folder:
        return Folder(self.location, self.partitions, self.holds)

    @cached_property
    def _layout(self) -> FileLayout:
        declared = self.schema.columns if self.schema else None
        return FileLayout(self.file_format, declared, self.partitions, self.filename_column)

    def _declared_with_partitions(self, declared: DeclaredSchema) -> Schema:
        added = [Field(name, types.STRING) for name in self.partitions if not declared.columns.find(name)]
        return Schema((*declared.columns, *added))

    def _partitions_last(self, schema: Schema) -> Schema:
        partitions = [Field(c, require_column(schema, c, "partition column").type) for c in self.partitions]
        return Schema((*without(schema, self.partitions), *partitions))

    def _as_read(self, schema: Schema) -> Schema:
        return self._layout.with_filename(self._partitions_last(schema))

    def _known_types(self, commit: Commit | None) -> Schema:
        return self.schema.columns if self.schema else remembered.own_schema(commit) or Schema(())

    def prepare_read(self, context: Context) -> None:
        location = self.folder.location
        location.check(self.path.span)
        may_be_absent = self.schema or self.schema_min  # Then it is a delivery that has not come yet.
        if may_be_absent and not location.is_local:  # On a store, that is how any empty folder looks.
            return
        if location.filesystem.exists(location.path) or self.folder.is_pattern:
            return
        if not may_be_absent:
            hint = _closest_name(location) or "correct the path, or also select the action that writes it"
            raise SdlError(f"{location} does not exist", self.path.span, hint)
        hint = _closest_name(location) or "check the path"
        log.warning("%s: %s does not exist, and counts as empty - %s", self.label, location, hint)

    def prepare_write(self, context: Context) -> None:
        location = self.folder.location
        location.check(self.path.span)
        if "*" in location.path and self.folder.is_pattern:
            raise SdlError(f"{location} is a pattern, which cannot be written", self.path.span)
        if location.filesystem.isfile(location.path):
            hint = "path names a folder; name the file with sparkRepartition.filename"
            raise SdlError(f"{location} is a file", self.path.span, hint)
        if problem := location.write_problem():
            raise SdlError(problem, self.path.span)

    def _list(self, context: Context, selection: Selection) -> Listing:
        if selection.files is not None:
            return Listing(list(selection.files), [], self.folder.log.last())
        if not selection.partitions:
            return self.folder.list()
        spell = partial(canonical, schema=self._known_types(self.folder.log.last()))
        listing = self.folder.list(selection.partitions, spell)
        wanted, found = (
            restrict(map(spell, p), self.partitions) for p in (selection.partitions, listing.partitions)
        )
        require_partitions(context, self.folder, wanted, found, self.expected_partitions_condition)
        return listing

    def _kept_by(self, context: Context, request: WriteRequest) -> Listing:
        """The stored files that are sure to outlast a write; raises if the save mode forbids it."""
        save_modes.check_overwrite_all(context, self, request)
        if request.save_mode.startswith("Overwrite"):
            return Listing([], [], None)
        stored = self.folder.list()
        writing.check_save_mode(self.folder, request, stored)
        return stored

    def list_partitions(self, context: Context) -> PartitionListing:
        files, partitions, commit = self.folder.list()
        return PartitionListing(partitions, files, self._known_types(commit))

    def last_change(self, context: Context) -> datetime | None:
        return self.folder.last_change()

    @property
    def commit_domain(self) -> Hashable:
        return self.label

    @property
    def bookkeeping_folder(self) -> Location:
        return self.folder.location / DATA_MARKER

    def finish_write(self, write: Write, request: WriteRequest) -> None:
        cast(writing.FolderWrite, write).arrange_folders(request, ())


def _closest_name(location: Location) -> str | None:
    parent, _, name = location.path.rpartition("/")
    siblings = location._replace(path=parent).names() if parent else []
    return did_you_mean(name, siblings)
