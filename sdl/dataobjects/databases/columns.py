"""The columns of a database's table or query, and how values are stored that it has no type for."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from sdl.engines.base import Engine, Frame
from sdl.sql import types
from sdl.sql.ddl import parse_type, type_ddl
from sdl.sql.types import ArrayType, DataType, DecimalType, Field, MapType, Schema, StructType

if TYPE_CHECKING:
    from sqlglot import exp

ANY_DECIMAL = DecimalType(38, 18)
"""What a NUMERIC without precision is read as."""
MISFIT_HINT = "convert it in table.query, or name another type for it in jdbcOptions.customSchema"
USUAL_UUID = "^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$"
_NOTE = "sdl-v1:"
_JSON_OPTIONS = {
    "ignoreNullFields": "false",
    "timestampFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX",
    "timeZone": "UTC",
}


class Harm(NamedTuple):
    """What a column does to some values without a word."""

    verb: str
    condition: str
    """Spark SQL over `value`."""


class Respelling(NamedTuple):
    """A column gives a text back in a spelling of its own, as one of UUIDs does."""

    declared: str
    """The type of another column that does the same."""
    function: str = "string"
    """Of Spark SQL; it does a part of that."""
    spared: str | None = None
    """A pattern of texts that the column is known to keep."""


AS_UUID = Respelling("uuid", "lower", USUAL_UUID)


class Column(NamedTuple):
    name: str
    type: DataType
    declared: str = ""
    """Its type as the database spells it."""
    selected: str = "{}"
    """SQL that gives the value, from SQL for the column."""
    compared: str | None = "{}"
    """Likewise, a value that compares as it does in `sdl`. None if there is none."""
    nullness: str = "{}"
    """Likewise, a value that is null just when the column is."""
    is_json: bool = False
    """It holds nested values as JSON text."""
    is_unbounded: bool = False
    """It can hold numbers that `type` cannot."""
    harm: Harm | None = None
    respelling: Respelling | None = None
    is_nullable: bool = True
    has_default: bool = False
    is_computed: bool = False
    key_position: int = 0
    """In the table's own primary key, from 1."""

    @property
    def carried(self) -> DataType:
        """The type in which its values travel."""
        return types.STRING if self.is_json else self.type

    def read_as(self, data_type: DataType) -> Column:
        return self._replace(
            type=data_type, compared=None, is_json=False, is_unbounded=True, harm=None, respelling=None
        )

    def noted(self, note: str | None) -> Column:
        """With the type that `sdl` has written beside the column, if it has."""
        if not (note and note.startswith(_NOTE)):
            return self
        data_type = parse_type(note.removeprefix(_NOTE))
        is_json = types.is_nested(data_type)
        return self._replace(type=data_type, is_json=is_json, compared=None if is_json else self.compared)


def rounding_seconds(name: str, data_type: DataType, digits: int) -> Harm | None:
    """Of a timestamp, or of the text of a time, with that many digits of fraction."""
    # A history's own times are a millisecond apart, and stay so when they are rounded.
    if not 0 <= digits < (3 if name.lower().startswith("dl_ts_") else 6):
        return None
    if data_type == types.STRING:
        return Harm("round", f"value RLIKE ':[0-9]+[.][0-9]{{{digits}}}0*[1-9]'")
    return Harm("round", f"pmod(unix_micros(timestamp(value)), {10 ** (6 - digits)}) > 0")


def unpadding(declared: str) -> Respelling:
    return Respelling(declared, "rtrim", "^")


def cutting_blanks(longest: int) -> Harm:
    """Any other text that is too long, the database refuses."""
    return Harm("cut", f"endswith(value, ' ') AND length(value) > {longest}")


def note_of(data_type: DataType) -> str:
    return _NOTE + type_ddl(data_type)


def decimal_column(name: str, precision: int | None, scale: int) -> Column:
    if precision is None:
        return Column(name, ANY_DECIMAL, is_unbounded=True)
    precision, scale = max(precision - min(scale, 0), scale), max(scale, 0)
    if precision > types.MAX_PRECISION:
        return Column(
            name, DecimalType(types.MAX_PRECISION, min(scale, ANY_DECIMAL.scale)), is_unbounded=True
        )
    return Column(name, DecimalType(precision, scale))


def schema_of(columns: Iterable[Column]) -> Schema:
    return Schema(tuple(Field(column.name, column.type) for column in columns))


def carried_schema(columns: Iterable[Column]) -> Schema:
    return Schema(tuple(Field(column.name, column.carried) for column in columns))


def find(columns: Iterable[Column], name: str) -> Column | None:
    return next((column for column in columns if column.name.lower() == name.lower()), None)


def encoded(engine: Engine, frame: Frame, columns: Sequence[Column]) -> Frame:
    """From the columns' types to those in which they travel."""
    from sdl.sql import build

    def spelled(column: Column) -> exp.Expr:
        value = build.cast(build.column(column.name), _with_texts(column.type, [types.TIMESTAMP_NTZ]))
        options = (build.literal(text) for option in _JSON_OPTIONS.items() for text in option)
        return build.call("to_json", value, build.call("map", *options))

    return _with_json(engine, frame, columns, spelled)


def decoded(engine: Engine, frame: Frame, columns: Sequence[Column]) -> Frame:
    from sdl.sql import build

    def parsed(column: Column) -> exp.Expr:
        ddl = build.literal(type_ddl(_with_texts(column.type, types.DATETIMES)))
        return build.cast(build.call("from_json", build.column(column.name), ddl), column.type)

    return _with_json(engine, frame, columns, parsed)


def _with_texts(data_type: DataType, times: Sequence[DataType]) -> DataType:
    """Strings in place of these times and of a map's keys, for which a cast is more exact than JSON."""
    match data_type:
        case ArrayType(element):
            return ArrayType(_with_texts(element, times))
        case MapType(_, value):
            return MapType(types.STRING, _with_texts(value, times))
        case StructType(fields):
            return StructType(tuple(Field(field.name, _with_texts(field.type, times)) for field in fields))
    return types.STRING if data_type in times else data_type


def _with_json(
    engine: Engine, frame: Frame, columns: Sequence[Column], converted: Callable[[Column], exp.Expr]
) -> Frame:
    from sdl.sql import build

    if not any(column.is_json for column in columns):
        return frame
    values = [build.alias(converted(c) if c.is_json else build.column(c.name), c.name) for c in columns]
    return engine.query(build.select(values, "rows"), {"rows": frame})
