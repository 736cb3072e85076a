"""Date patterns and time zones on Arrow arrays. Beyond UTC, the SQL layer does the work, so that they
mean what they do in a query."""

from functools import lru_cache
from typing import TYPE_CHECKING

import pyarrow as pa

from sdl.engines.duckdb.session import connect
from sdl.engines.duckdb.steps import Step, translate_step
from sdl.sql import types
from sdl.sql.arrow import from_arrow, to_arrow
from sdl.sql.settings import Settings
from sdl.sql.types import DataType

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


def in_zone(moments: pa.Array, data_type: DataType, zone: str) -> pa.Array:
    """Casts instants to what the zone's clocks show, or the reverse."""
    return moments.cast(to_arrow(data_type)) if zone == "UTC" else _apply(moments, data_type, data_type, zone)


def parse(texts: pa.Array, data_type: DataType, pattern: str, zone: str) -> pa.Array:
    """Null where the text does not fit."""
    return _apply(
        texts, (f"to_{data_type}", pattern), data_type, zone if data_type == types.TIMESTAMP else "UTC"
    )


def spell(moments: pa.Array, data_type: DataType, pattern: str, zone: str) -> pa.Array:
    return _apply(
        moments, ("date_format", pattern), types.STRING, zone if data_type == types.TIMESTAMP else "UTC"
    )


def _apply(values: pa.Array, step: Step, result: DataType, zone: str) -> pa.Array:
    if values.null_count == len(values):
        return pa.nulls(len(values), to_arrow(result))
    database, sql = _prepared(from_arrow(values.type), step, zone)
    with database.cursor() as cursor:
        found = cursor.from_arrow(pa.table({"operand": values})).project(sql).to_arrow_table()
    return found.column(0).combine_chunks().cast(to_arrow(result))


@lru_cache(maxsize=16)
def _prepared(operand: DataType, step: Step, zone: str) -> tuple["DuckDBPyConnection", str]:
    translation = translate_step(operand, step, Settings(False, zone))
    database = connect(threads=1)
    for helper in translation.helpers:
        helper.install(database)
    return database, translation.sql
