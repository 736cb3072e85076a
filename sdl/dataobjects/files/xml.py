"""XML files."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import ClassVar

from sdl.config.model import Text
from sdl.context import Context
from sdl.dataobjects.base import Reading
from sdl.dataobjects.files.formats import Options, format_of
from sdl.dataobjects.files.packed import PackedFileDataObject
from sdl.engines.formats import Format, OptionError
from sdl.engines.formats.xml import XmlFormat
from sdl.sql import types
from sdl.sql.types import ArrayType, DataType, Field, Schema, StructType
from sdl.storage.commits import Commit
from sdl.storage.folder import StoredFile


class XmlFileDataObject(PackedFileDataObject, frozen=True, kw_only=True):
    """XML files, with a row for each element of one name. Needs the extra `xml`."""

    default_pattern: ClassVar[str] = "*.xml*"

    xml_options: Options = {}
    """Spark's XML options, such as `rowTag` and `rootTag`."""
    row_tag: Text | None = None
    """Overrides the option of that name."""
    flatten: bool = False
    """On read, the innermost fields of structs become columns, and arrays are joined with `, `."""

    @cached_property
    def file_format(self) -> Format:
        options = dict(self.xml_options)
        if self.row_tag is not None:
            options = {key: value for key, value in options.items() if key.lower() != "rowtag"}
            options["rowTag"] = self.row_tag
        try:
            return format_of(XmlFormat, options)
        except OptionError as error:
            error.span = error.span or self.span_of("row_tag")
            raise

    def reads_back(self, schema: Schema) -> bool:
        return super().reads_back(schema) and not self._flattens(schema)

    def _flattens(self, schema: Schema) -> bool:
        return self.flatten and any(isinstance(field.type, StructType | ArrayType) for field in schema)

    def _as_read(self, schema: Schema) -> Schema:
        schema = super()._as_read(schema)
        if not self._flattens(schema):
            return schema
        leaves = _named_leaves(schema)
        return Schema(
            tuple(Field(name, types.STRING if isinstance(t, ArrayType) else t) for name, _, t in leaves)
        )

    def _reading(
        self,
        context: Context,
        files: Sequence[StoredFile],
        described: Sequence[StoredFile],
        commit: Commit | None,
    ) -> Reading:
        reading = super()._reading(context, files, described, commit)
        if not self._flattens(reading.frame.schema):
            return reading
        from sqlglot import exp

        from sdl.sql import build

        columns = []
        for name, (column, *members), data_type in _named_leaves(reading.frame.schema):
            value: exp.Expr = build.column(column, "rows")
            for member in members:
                value = exp.Dot(this=value, expression=build.identifier(member))
            if isinstance(data_type, ArrayType):
                value = build.call(
                    "array_join", build.cast(value, ArrayType(types.STRING)), build.literal(", ")
                )
            columns.append(build.alias(value, name))
        return reading._replace(
            frame=context.engine.query(build.select(columns, "rows"), {"rows": reading.frame})
        )


def _leaves(struct: StructType, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], DataType]]:
    for field in struct:
        if isinstance(field.type, StructType):
            yield from _leaves(field.type, (*path, field.name))
        else:
            yield (*path, field.name), field.type


def _named_leaves(schema: Schema) -> list[tuple[str, tuple[str, ...], DataType]]:
    """Each under its own name or, where that is not unique, under its whole path."""
    leaves = list(_leaves(schema))
    uses = Counter(path[-1].lower() for path, _ in leaves)
    return [(path[-1] if uses[path[-1].lower()] == 1 else "_".join(path), path, t) for path, t in leaves]
