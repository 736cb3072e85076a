"""Turns a folder's files into a frame: which columns they have, and of which types."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote

from sdl.context import Context
from sdl.dataobjects.files import remembered
from sdl.engines.base import DataFile, FileSet, Frame
from sdl.engines.formats import Format
from sdl.sql import types
from sdl.sql.schemas import by_name, unite, without
from sdl.sql.types import Field, Schema
from sdl.storage.commits import Commit
from sdl.storage.folder import StoredFile


class FileLayout(NamedTuple):
    """What the config says of an object's files."""

    format: Format
    declared: Schema | None
    partition_columns: Sequence[str]
    filename_column: str | None

    def schema_of(self, context: Context, files: Sequence[StoredFile], commit: Commit | None) -> Schema:
        """The columns in the files, then the partition columns. Needs a file, or an empty result."""
        known = self.declared or self._found(context, files, commit)
        # A folder that is laid out in partitions gives these columns even if the config names none.
        partitions = dict.fromkeys([*self.partition_columns, *(c for file in files for c in file.partition)])
        typed = by_name(known)
        return Schema(
            without(known, partitions).fields
            + tuple(
                Field(c, typed[c.lower()].type if c.lower() in typed else types.STRING) for c in partitions
            )
        )

    def _found(self, context: Context, files: Sequence[StoredFile], commit: Commit | None) -> Schema:
        foreign = [file for file in files if not remembered.is_described(file, commit)]
        own = remembered.own_schema(commit) if len(foreign) < len(files) or not files else None
        if not foreign:
            assert own is not None
            return own
        found = self._inferred(context, foreign)
        if own is None and commit is None and (left := remembered.sdlb_schema(foreign[0].location)):
            present = {*by_name(found), *(column.lower() for column in foreign[0].partition)}
            own = Schema(tuple(field for field in left if field.name.lower() in present))
        return unite(own, found, keep_old_types=not self.format.keeps_types) if own else found

    def _inferred(self, context: Context, files: Sequence[StoredFile]) -> Schema:
        key = (self.format, tuple((file.path, file.size, file.modified, file.tag) for file in files))
        if key not in context.memo:
            context.memo[key] = context.engine.infer_schema(self._file_set(files, Schema(())))
        schema: Schema = context.memo[key]
        return schema

    def with_filename(self, schema: Schema) -> Schema:
        if self.filename_column is None:
            return schema
        return Schema((*without(schema, [self.filename_column]), Field(self.filename_column, types.STRING)))

    def scan(self, context: Context, files: Sequence[StoredFile], schema: Schema) -> Frame:
        """`schema` is that of `schema_of`."""
        schema = self.with_filename(schema)
        constant = {*self.partition_columns, *(column for file in files for column in file.partition)}
        constant |= {self.filename_column} if self.filename_column else set()
        constants = Schema(tuple(field for field in schema if field.name in constant))
        file_set = self._file_set(files, constants)
        return context.engine.scan(file_set, without(schema, constant), declared=self.declared is not None)

    def _file_set(self, files: Sequence[StoredFile], constants: Schema) -> FileSet:
        names = constants.names

        def data_file(file: StoredFile) -> DataFile:
            values = (
                _uri(file) if name == self.filename_column else file.partition.get(name) for name in names
            )
            return file.for_engine(values)

        filesystem = files[0].location.remote_filesystem if files else None
        return FileSet(self.format, tuple(map(data_file, files)), constants, filesystem)


def _uri(file: StoredFile) -> str:
    name = file.location.full_name(file.path)
    return "file://" + quote(name, safe="/=:", errors="surrogateescape") if file.location.is_local else name
