"""Increments by a cursor that is sent as a request parameter."""

from __future__ import annotations

from collections.abc import Sequence

import msgspec
from msgspec.structs import replace
from sqlglot import exp

from sdl.config.model import Text
from sdl.context import Context
from sdl.dataobjects.base import Reading
from sdl.dataobjects.increments import Increment
from sdl.dataobjects.web.partitions import Request, with_parameter
from sdl.dataobjects.web.records import Records
from sdl.dataobjects.web.settings import IncrementalCursor, WebService
from sdl.engines.base import Engine, Frame
from sdl.engines.frames import conform, count_rows, union_by_name
from sdl.errors import SdlError
from sdl.sql import build, types
from sdl.sql.ddl import parse_schema, to_ddl
from sdl.sql.parse import parse_query
from sdl.sql.schemas import require_column
from sdl.sql.types import DataType, DecimalType, Field, Schema, StructType
from sdl.storage.folder import StoredFile
from sdl.storage.partitions import folder_path

FORMAT_VERSION = 1
_NUMBER = DecimalType(38, 9)
_RESPELT = (types.TIMESTAMP, types.TIMESTAMP_NTZ, types.DATE, *types.FLOATS)
"""Their text is not what the service has sent."""


class Position(msgspec.Struct, frozen=True, omit_defaults=True):
    """How far one partition is loaded."""

    cursor: str | None = None
    below: str | None = None
    """The next lower value."""
    leaves_out_ties: bool = False
    """The service gives no records at the value that it is sent, so it is sent the one `below`."""
    seen: str = ""
    """The marks of the loaded records that are at the cursor, or have none."""


class State(msgspec.Struct, frozen=True):
    version: int
    column: str
    columns: str = ""
    """As DDL, if they were inferred."""
    positions: dict[str, Position] = {}

    @property
    def schema(self) -> Schema | None:
        return parse_schema(self.columns) if self.columns else None


class Cursor:
    def __init__(self, context: Context, service: WebService, settings: IncrementalCursor, state: str | None):
        self._engine, self._service, self._settings = context.engine, service, settings
        self._records = Records(context, service)
        column = settings.column.lower()
        self._state = msgspec.json.decode(state, type=State) if state else State(FORMAT_VERSION, column)
        if self._state.version > FORMAT_VERSION:
            raise SdlError("the stored cursor was written by a newer sdl", hint="upgrade sdl")
        if self._state.column != column:
            message = f'the stored cursor is one of "{self._state.column}"'
            raise SdlError(message, settings.column.span, "load everything anew with --full-refresh")

    def _position(self, request: Request) -> Position:
        return self._state.positions.get(folder_path(request.partition), Position())

    def _asking(self, request: Request, position: Position) -> Request:
        value = (
            position.below if position.leaves_out_ties else position.cursor
        ) or self._settings.initial_value
        if value is None:
            return request
        return request._replace(url=with_parameter(request.url, self._settings.parameter, value))

    def asking(self, request: Request) -> Request:
        return self._asking(request, self._position(request))

    def schema_of(self, files: Sequence[StoredFile]) -> Schema | None:
        schema = self._records.schema_of(files, self._state.schema)
        if schema:
            _path_to(self._settings, schema)
        return schema

    def increment(self, requests: Sequence[Request]) -> Increment:
        fetched = [(request, *self._fetch(request)) for request in requests]
        schema = self.schema_of([file for _, _, files in fetched for file in files])
        frames, positions = [], dict(self._state.positions)
        for request, position, files in fetched:
            if schema and files:
                rows = self._rows(files, schema, position)
                if count_rows(self._engine, new := rows.new()):
                    frames.append(new)
                    positions[folder_path(request.partition)] = rows.next_position()
        columns = to_ddl(schema) if schema and not self._service.schema else ""
        state = msgspec.json.encode(replace(self._state, columns=columns, positions=positions)).decode()
        return Increment(Reading(union_by_name(self._engine, frames)) if frames else None, state)

    def _fetch(self, request: Request) -> tuple[Position, list[StoredFile]]:
        """A service that gives only what is above the cursor would hide records that arrive late at it."""
        position = self._position(request)
        files = self._records.fetch([self._asking(request, position)])
        if position.cursor is None or position.leaves_out_ties or self._has_ties(files, position):
            return position, files
        wider = replace(position, leaves_out_ties=True)
        more = self._records.fetch([self._asking(request, wider)])
        return (wider, more) if self._has_ties(more, position) else (position, files)

    def _has_ties(self, files: Sequence[StoredFile], position: Position) -> bool:
        schema = self.schema_of(files) if files else None
        return schema is not None and self._rows(files, schema, position).has_ties()

    def _rows(self, files: Sequence[StoredFile], schema: Schema, position: Position) -> _Rows:
        path = _path_to(self._settings, schema)
        as_sent = [Field(f.name, types.STRING) if f == path[-1] and f.type in _RESPELT else f for f in schema]
        rows = self._records.scan(files, Schema(tuple(as_sent)))
        return _Rows(self._engine, self._settings, rows, schema, position)


def _path_to(settings: IncrementalCursor, schema: Schema) -> list[Field]:
    text, path = settings.column, []
    inner: DataType = schema
    for name in [text] if schema.find(text) else text.split("."):
        fields = inner if isinstance(inner, StructType) else Schema(())
        path.append(require_column(fields, Text(name, text.span), "cursor column"))
        inner = path[-1].type
    if types.is_nested(inner) or inner == types.BOOLEAN or (inner in _RESPELT and len(path) > 1):
        hint = None if types.is_nested(inner) else "declare it as a string in schema"
        raise SdlError(f'"{text}" is a {inner}, which is no cursor', text.span, hint)
    return path


_VALUES = "(select _sdl_text, false as is_stored from rows union all select *, true from stored)"
_KINDS = f"""
    select count(_sdl_text), count(try_cast(_sdl_text as decimal(38, 9))),
        count(try_cast(_sdl_text as timestamp)), count_if(_sdl_text rlike '^(\\\\w+|[\\\\w-]{{20,}})$'),
        count(distinct length(_sdl_text)), max(_sdl_text)
    from {_VALUES}
"""
_HIGHEST = """
    select max(_sdl_text), max(is_stored) from all_values where _sdl_key is not null
    group by _sdl_key order by _sdl_key desc limit 2
"""
_MARKED = """
    select *, concat(
        if(_sdl_key is null, 'n', ''), _sdl_digest, row_number() over (partition by _sdl_digest order by 1)
    ) as _sdl_mark
    from (select *, left(sha2(to_json(struct(*)), 256), 20) as _sdl_digest from rows)
"""
_UNSEEN = (
    "select * from rows left anti join (select explode(split(marks, ' ')) as m from seen) on _sdl_mark = m"
)


class _Rows:
    """Those that one partition's request gave. Equal ones are told apart by their number."""

    def __init__(
        self, engine: Engine, settings: IncrementalCursor, rows: Frame, schema: Schema, position: Position
    ) -> None:
        self._engine, self._schema, self._position = engine, schema, position
        self._path = _path_to(settings, schema)
        value: exp.Expr = exp.Paren(this=build.column(self._path[0].name))
        for field in self._path[1:]:
            value = exp.Dot(this=value, expression=build.identifier(field.name))
        text = build.call("nullif", build.cast(value, types.STRING), build.literal(""))
        self._views = {
            "rows": self._with(rows, "_sdl_text", text),
            "stored": self._texts("_sdl_text", position.cursor, position.below),
        }
        self._type = self._compared_as(settings)
        self._rows = self._keyed(self._views["rows"])

    def _texts(self, column: str, *values: str | None) -> Frame:
        return self._engine.from_rows([{column: v} for v in values], Schema((Field(column, types.STRING),)))

    def _query(self, text: str, **views: Frame) -> Frame:
        return self._engine.query(parse_query(text), views)

    def _with(self, rows: Frame, name: str, value: exp.Expr) -> Frame:
        return self._engine.query(
            build.select([build.star(), build.alias(value, name)], "rows"), {"rows": rows}
        )

    def _keyed(self, rows: Frame) -> Frame:
        return self._with(rows, "_sdl_key", build.cast(build.column("_sdl_text"), self._type))

    def _compared_as(self, settings: IncrementalCursor) -> DataType:
        """As text, 10 comes before 9, and 10:00:00.5Z before 10:00:00Z."""
        [(values, numbers, times, ids, lengths, example)] = self._engine.rows(
            self._query(_KINDS, **self._views)
        )
        if values in (numbers, times):
            return _NUMBER if values == numbers else types.TIMESTAMP
        if values == ids and lengths == 1:
            return types.STRING
        message = f'the order of the values of "{settings.column}", such as "{example[:60]}", is unclear'
        raise SdlError(
            message, settings.column.span, "a cursor has numbers, ISO 8601 times or IDs of one length"
        )

    def _where(self, comparison: type[exp.Binary], value: str | None, or_null: bool = False) -> Frame:
        key = build.column("_sdl_key")
        condition: exp.Expr = comparison(this=key, expression=build.literal(value, self._type))
        condition = exp.or_(condition, build.call("isnull", key.copy())) if or_null else condition
        return self._engine.query(build.select([build.star()], "rows", condition), {"rows": self._rows})

    def _marked_at(self, value: str | None) -> Frame:
        return self._query(_MARKED, rows=self._where(exp.EQ, value, or_null=True))

    def has_ties(self) -> bool:
        return count_rows(self._engine, self._where(exp.EQ, self._position.cursor)) > 0

    def new(self) -> Frame:
        cursor = self._position.cursor
        above = self._where(exp.NullSafeNEQ if cursor is None else exp.GT, cursor)
        ties = self._query(
            _UNSEEN, rows=self._marked_at(cursor), seen=self._texts("marks", self._position.seen)
        )
        return union_by_name(self._engine, [self._as_declared(above), self._as_declared(ties)])

    def _as_declared(self, rows: Frame) -> Frame:
        if self._path[-1].type == types.TIMESTAMP and self._type == _NUMBER:  # Seconds since 1970.
            numeric = (Field(f.name, _NUMBER) if f == self._path[-1] else f for f in self._schema)
            rows = conform(self._engine, rows, Schema(tuple(numeric)))
        return conform(self._engine, rows, self._schema)

    def next_position(self) -> Position:
        values = self._keyed(self._query(f"select * from {_VALUES}", **self._views))
        highest = self._engine.rows(self._query(_HIGHEST, all_values=values))
        (cursor, is_same), (below, _) = [*highest, (None, True), (None, True)][:2]
        marks = self._query(
            "select concat_ws(' ', collect_list(_sdl_mark)) from m", m=self._marked_at(cursor)
        )
        [(found,)] = self._engine.rows(marks)
        kept = [mark for mark in self._position.seen.split() if is_same or mark.startswith("n")]
        return replace(
            self._position, cursor=cursor, below=below, seen=" ".join(sorted({*kept, *found.split()}))
        )
