"""Which of the fetched records are new, and where each partition's cursor stands after them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping

import msgspec
from msgspec.structs import replace
from sqlglot import exp

from sdl.config.model import Text
from sdl.engines.base import Engine, Frame
from sdl.engines.frames import conform, union_by_name
from sdl.errors import SdlError
from sdl.sql import build, types
from sdl.sql.ddl import parse_schema
from sdl.sql.parse import parse_query
from sdl.sql.schemas import require_column
from sdl.sql.types import DataType, DecimalType, Field, Schema, StructType

PART = Field("_sdl_part", types.STRING)
"""Names a record's partition."""
_NUMBER = DecimalType(38, 9)
_RESPELT = (types.TIMESTAMP, types.TIMESTAMP_NTZ, types.DATE, *types.FLOATS)
"""Their text is not what the service has sent."""

# `_sdl_text` is a cursor's value as the service spells it, and `_sdl_key` the same in a type that orders it.
_VALUES = """
    select _sdl_part, _sdl_text, false as is_cursor from rows
    union all select _sdl_part, _sdl_text, true from cursors
    union all select _sdl_part, below, false from cursors
"""
_KINDS = r"""
    select count(_sdl_text), count(try_cast(_sdl_text as decimal(38, 9))),
        count(try_cast(_sdl_text as timestamp)), count_if(_sdl_text rlike '^(\\w+|[\\w-]{20,})$'),
        count(distinct length(_sdl_text)), max(_sdl_text)
    from all_values
"""
_TWO_HIGHEST = """
    select * from (
        select _sdl_part, _sdl_key, max(_sdl_text) as spelt, max(is_cursor) as is_cursor,
            row_number() over (partition by _sdl_part order by _sdl_key desc) as place
        from all_values where _sdl_key is not null group by _sdl_part, _sdl_key
    ) where place <= 2
"""
_BESIDE_CURSORS = "select r.* from rows r left join cursors c on r._sdl_part = c._sdl_part"
_ABOVE = f"{_BESIDE_CURSORS} where r._sdl_key > c._sdl_key or (c._sdl_key is null and r._sdl_key is not null)"
_AT = f"{_BESIDE_CURSORS} where r._sdl_key = c._sdl_key or r._sdl_key is null"
_TIED = "select distinct _sdl_part from rows left semi join cursors using (_sdl_part, _sdl_key)"
_MARKED = """
    select *, concat(
        if(_sdl_key is null, 'n', ''), _sdl_digest,
        row_number() over (partition by _sdl_part, _sdl_digest order by _sdl_digest)
    ) as _sdl_mark from rows
"""
_UNSEEN = """
    select * from rows
    left anti join (select _sdl_part, explode(split(seen, ' ')) as _sdl_mark from cursors)
    using (_sdl_part, _sdl_mark)
"""
_MARKS = "select _sdl_part, concat_ws(' ', collect_list(_sdl_mark)) from rows group by _sdl_part"


class Position(msgspec.Struct, frozen=True, omit_defaults=True):
    """How far one partition is loaded."""

    cursor: str | None = None
    below: str | None = None
    """The next lower value."""
    leaves_out_ties: bool = False
    """The service gives no records at the value that it is sent, so it is sent the one `below`."""
    seen: str = ""
    """The marks of the loaded records that are at the cursor or, starting with `n`, have no value."""


def path_to(column: Text, schema: Schema) -> list[Field]:
    """Raises if the column is no cursor."""
    path = []
    inner: DataType = schema
    for name in [column] if schema.find(column) else column.split("."):
        fields = inner if isinstance(inner, StructType) else Schema(())
        path.append(require_column(fields, Text(name, column.span), "cursor column"))
        inner = path[-1].type
    if types.is_nested(inner) or inner == types.BOOLEAN or (inner in _RESPELT and len(path) > 1):
        hint = "declare it as a string in schema" if inner in _RESPELT else None
        raise SdlError(f'"{column}" is a {inner}, which is no cursor', column.span, hint)
    return path


def as_sent(column: Text, schema: Schema) -> Schema:
    """What the records are scanned as."""
    outer = path_to(column, schema)[0]
    return Schema((*(_retyped(schema, outer, types.STRING) if outer.type in _RESPELT else schema), PART))


def _retyped(schema: Schema, field: Field, data_type: DataType) -> Schema:
    return Schema(tuple(Field(other.name, data_type) if other == field else other for other in schema))


class CursorRows:
    def __init__(
        self, engine: Engine, column: Text, rows: Frame, schema: Schema, positions: Mapping[str, Position]
    ) -> None:
        """`rows` have the columns of `as_sent`."""
        self._engine, self._schema, self._positions = engine, schema, positions
        self._outer, *inner = path_to(column, schema)
        value: exp.Expr = exp.Paren(this=build.column(self._outer.name))
        for field in inner:
            value = exp.Dot(this=value, expression=build.identifier(field.name))
        text = build.call("nullif", build.cast(value, types.STRING), build.literal(""))
        rows = self._with(rows, "_sdl_text", text)
        cursors = engine.from_rows(
            [
                {
                    PART.name: part,
                    "_sdl_text": position.cursor,
                    "below": position.below,
                    "seen": position.seen,
                }
                for part, position in positions.items()
            ],
            parse_schema("_sdl_part string, _sdl_text string, below string, seen string"),
        )
        values = self._query(_VALUES, rows=rows, cursors=cursors)
        self._type = self._compared_as(column, values)
        self._rows, self._cursors, self._values = (
            self._with(frame, "_sdl_key", build.cast(build.column("_sdl_text"), self._type))
            for frame in (rows, cursors, values)
        )

    def _query(self, text: str, **views: Frame) -> Frame:
        return self._engine.query(parse_query(text), views)

    def _with(self, rows: Frame, name: str, value: exp.Expr) -> Frame:
        query = build.select([build.star(), build.alias(value, name)], "rows")
        return self._engine.query(query, {"rows": rows})

    def _compared_as(self, column: Text, values: Frame) -> DataType:
        """As text, 10 comes before 9, and 10:00:00.5Z before 10:00:00Z."""
        [(count, numbers, times, ids, lengths, example)] = self._engine.rows(
            self._query(_KINDS, all_values=values)
        )
        if count in (numbers, times):
            return _NUMBER if count == numbers else types.TIMESTAMP
        if count == ids and lengths == 1:
            return types.STRING
        message = f'the order of the values of "{column}", such as "{example[:60]}", is unclear'
        raise SdlError(message, column.span, "a cursor has numbers, ISO 8601 times or IDs of one length")

    def _marked_at(self, cursors: Frame) -> Frame:
        """Equal records are told apart by their number. A column of nulls does not change a digest."""
        record = build.call("struct", *(build.column(name) for name in self._schema.names))
        digest = build.call("sha2", build.call("to_json", record), build.literal(256))
        near = self._query(_AT, rows=self._rows, cursors=cursors)
        return self._query(
            _MARKED, rows=self._with(near, "_sdl_digest", build.call("left", digest, build.literal(20)))
        )

    def parts_with_ties(self) -> set[str]:
        tied = self._query(_TIED, rows=self._rows, cursors=self._cursors)
        return {part for (part,) in self._engine.rows(tied)}

    def new(self) -> Frame:
        above = self._query(_ABOVE, rows=self._rows, cursors=self._cursors)
        ties = self._query(_UNSEEN, rows=self._marked_at(self._cursors), cursors=self._cursors)
        return union_by_name(self._engine, [self._as_declared(above), self._as_declared(ties)])

    def _as_declared(self, rows: Frame) -> Frame:
        if self._outer.type == types.TIMESTAMP and self._type == _NUMBER:  # Seconds since 1970.
            rows = conform(self._engine, rows, _retyped(self._schema, self._outer, _NUMBER))
        return conform(self._engine, rows, self._schema)

    def next_positions(self) -> dict[str, Position]:
        highest, _ = self._engine.materialize(self._query(_TWO_HIGHEST, all_values=self._values))
        positions = defaultdict(Position, self._positions)
        for part, _, spelt, is_cursor, place in self._engine.rows(highest):
            position = positions[part]
            if place == 2:
                positions[part] = replace(position, below=spelt)
            elif not is_cursor:
                valueless = " ".join(mark for mark in position.seen.split() if mark.startswith("n"))
                positions[part] = replace(position, cursor=spelt, seen=valueless)
        marked = self._marked_at(self._query("select * from highest where place = 1", highest=highest))
        for part, marks in self._engine.rows(self._query(_MARKS, rows=marked)):
            seen = sorted({*positions[part].seen.split(), *marks.split()})
            positions[part] = replace(positions[part], seen=" ".join(seen))
        return dict(positions)
