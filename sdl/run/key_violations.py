"""A data object with the rows that break the primary keys of a config's tables."""

from __future__ import annotations

from collections.abc import Iterable

from sqlglot import exp

from sdl.config import masking
from sdl.context import Context
from sdl.dataobjects.base import DataObject, FrameSource, Reading, Selection
from sdl.engines.base import Frame
from sdl.engines.frames import union_by_name
from sdl.run.config_objects import ConfigSource, table_name
from sdl.run.session import with_secrets
from sdl.sql import build, types
from sdl.sql.convert import comparable
from sdl.sql.ddl import to_ddl
from sdl.sql.schemas import require_column, without
from sdl.sql.types import ArrayType, Field, Schema

_VALUES = ArrayType(Schema((Field("column_name", types.STRING), Field("column_value", types.STRING))))


class PKViolatorsDataObject(ConfigSource, frozen=True, kw_only=True):
    """Each row whose primary key is repeated or holds a null, from all tables of a config that have one."""

    flatten_output: bool = False
    """Gives `key` and `data` as strings, not as arrays of `column_name` and `column_value`."""

    def assumed_schema(self) -> Schema:
        values = types.STRING if self.flatten_output else _VALUES
        texts = (Field(name, types.STRING) for name in ("data_object_id", "db", "table", "schema"))
        return Schema((*texts, Field("key", values), Field("data", values)))

    def shows_rows_of(self, other: DataObject) -> bool:
        return bool(other.primary_key and table_name(other))

    def read(self, context: Context, selection: Selection) -> Reading | None:
        pipeline = self.described(context)
        keyed = [found for found in pipeline.data_objects.values() if self.shows_rows_of(found)]
        revealed = with_secrets(pipeline, keyed)
        frames = []
        for table in (revealed.data_object(found.id) for found in keyed):
            with table.blamed():
                if isinstance(table, FrameSource) and (reading := table.read(context, Selection())):
                    frames.append(self._violations(context, table, reading.frame))
        return Reading(union_by_name(context.engine, frames)) if frames else None

    def _violations(self, context: Context, table: FrameSource, rows: Frame) -> Frame:
        key = [require_column(rows.schema, column, "primary key column") for column in table.primary_key]

        def key_values() -> list[exp.Expr]:
            return [comparable(build.column(field.name, "rows"), field.type) for field in key]

        named = [build.alias(value, f"key{at}") for at, value in enumerate(key_values())]
        repeated = build.select(named, "rows").group_by(*key_values())
        repeated = repeated.having(build.count_all() > 1)
        same = [value.eq(build.column(f"key{at}", "repeated")) for at, value in enumerate(key_values())]
        nulls = (build.call("isnull", build.column(field.name, "rows")) for field in key)
        broken = exp.or_(build.call("isnotnull", build.column("key0", "repeated")), *nulls)
        texts = (table.id, *(table_name(table) or ()), to_ddl(rows.schema))
        values = [build.literal(text and masking.mask(text), types.STRING) for text in texts]
        values += [self._listed(key), self._listed(without(rows.schema, table.primary_key))]
        query = build.select(map(build.alias, values, self.assumed_schema().names), "rows", broken)
        query = query.join(build.table("repeated"), on=exp.and_(*same), join_type="left")
        views = {"rows": rows, "repeated": context.engine.query(repeated, {"rows": rows})}
        return context.engine.query(query, views)

    def _listed(self, fields: Iterable[Field]) -> exp.Expr:
        pairs = (
            build.call(
                "struct", build.literal(f.name), build.cast(build.column(f.name, "rows"), types.STRING)
            )
            for f in fields
        )
        listed = build.cast(build.call("array", *pairs), _VALUES)
        return build.cast(listed, types.STRING) if self.flatten_output else listed
