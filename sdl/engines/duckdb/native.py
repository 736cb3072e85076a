"""A query in DuckDB's own SQL, as a frame."""

import json
from collections.abc import Mapping
from typing import Any

import duckdb

from sdl.engines.duckdb.frame import DuckFrame
from sdl.engines.duckdb.native_syntax import error_place, parse_native
from sdl.engines.duckdb.session import Session
from sdl.errors import MissingColumn, SdlError, did_you_mean
from sdl.source import Locator, Span
from sdl.sql import types
from sdl.sql.duckdb_names import column_names, duckdb_type, quote_name
from sdl.sql.types import ArrayType, DataType, DecimalType, Field, MapType, Schema, StructType

_SPARK_TYPES: dict[str, DataType] = {
    "null": types.VOID,
    "boolean": types.BOOLEAN,
    "tinyint": types.TINYINT,
    **dict.fromkeys(("smallint", "utinyint"), types.SMALLINT),
    **dict.fromkeys(("integer", "usmallint"), types.INT),
    **dict.fromkeys(("bigint", "uinteger"), types.BIGINT),
    "ubigint": DecimalType(20, 0),
    # Sums of integers have these types. The cast fails for a value of 39 digits.
    **dict.fromkeys(("hugeint", "uhugeint"), DecimalType(38, 0)),
    "float": types.FLOAT,
    "double": types.DOUBLE,
    **dict.fromkeys(("varchar", "enum", "uuid"), types.STRING),
    "blob": types.BINARY,
    "date": types.DATE,
    **dict.fromkeys(("timestamp", "timestamp_s", "timestamp_ms"), types.TIMESTAMP_NTZ),
    "timestamp with time zone": types.TIMESTAMP,
}
_DESCRIBE = "DESCRIBE "


def native_frame(session: Session, text: str, locate: Locator, views: Mapping[str, DuckFrame]) -> DuckFrame:
    query = parse_native(text, locate)
    inputs: dict[bytes, tuple[str, DuckFrame]] = {}
    for name, span in query.tables:
        if name.lower() not in views:
            raise MissingColumn(f'"{name}" is no input of this query', span, did_you_mean(name, views))
        inputs[name.encode().lower()] = name, views[name.lower()]
    schema = _bound(session, query.text, locate, dict(inputs.values()))
    steps = ", ".join(f"{quote_name(name)} AS (FROM {frame.name})" for name, frame in inputs.values())
    casts = ", ".join(
        f"CAST(#{position} AS {duckdb_type(field.type)}) AS {quote_name(name)}"
        for position, (field, name) in enumerate(zip(schema, column_names(schema), strict=True), 1)
    )
    sql = f"{f'WITH {steps} ' if steps else ''}SELECT {casts} FROM (\n{query.text}\n)"
    return DuckFrame(sql, schema, [frame for _, frame in inputs.values()], ordered=query.ordered)


def _bound(session: Session, text: str, locate: Locator, inputs: Mapping[str, DuckFrame]) -> Schema:
    """Checks names and types against empty stand-ins, which live as long as the cursor."""
    with session.cursor() as cursor:
        for name, frame in inputs.items():
            named = zip(column_names(frame.schema), frame.schema, strict=True)
            columns = ", ".join(f"NULL::{duckdb_type(f.type)} AS {quote_name(n)}" for n, f in named)
            cursor.execute(f"CREATE TEMP VIEW {quote_name(name)} AS SELECT {columns} WHERE false").fetchall()
        cursor.execute("SET SESSION errors_as_json = true").fetchall()
        try:
            cursor.execute(_DESCRIBE + text).fetchall()  # Only this way does an error have a position.
            relation = cursor.sql(text)
            found = list(zip(relation.columns, relation.types, strict=True))
        except duckdb.Error as error:
            session.stop_if_interrupted()
            raise _explained(error, text, locate, inputs) from error
    whole = locate(0, len(text))
    return Schema(tuple(Field(name, _spark_type(kind, name, whole)) for name, kind in found))


def _explained(error: Exception, text: str, locate: Locator, inputs: Mapping[str, DuckFrame]) -> SdlError:
    _, brace, rest = str(error).partition("{")
    report = json.loads(brace + rest) if rest.startswith('"exception_') else {"exception_message": str(error)}
    message, _, advice = report["exception_message"].partition("\n")
    span = error_place(text, locate, report, len(_DESCRIBE))
    if report.get("error_subtype") == "COLUMN_NOT_FOUND" or "does not have a column named" in message:
        columns = [name for frame in inputs.values() for name in frame.schema.names]
        return MissingColumn(
            message, span, did_you_mean(report.get("name") or message.split('"')[-2], columns)
        )
    return SdlError(message, span, advice.partition("\n")[0] if advice.startswith("Did you") else None)


def _spark_type(kind: Any, column: str, span: Span) -> DataType:
    if kind.id in _SPARK_TYPES:
        return _SPARK_TYPES[kind.id]
    if kind.id == "decimal":
        return DecimalType(*(value for _, value in kind.children))
    if kind.id in ("list", "array"):
        return ArrayType(_spark_type(kind.children[0][1], column, span))
    if kind.id == "map":
        return MapType(*(_spark_type(part, column, span) for _, part in kind.children))
    if kind.id == "struct":
        return StructType(tuple(Field(name, _spark_type(part, column, span)) for name, part in kind.children))
    message = f'the column "{column}" has the type {kind}, which cannot be stored'
    raise SdlError(message, span, "cast it, for example to VARCHAR or TIMESTAMP")
