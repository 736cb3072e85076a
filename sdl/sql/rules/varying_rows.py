"""Runs a call once for each distinct pattern among its rows, in an empty database of its own."""

from functools import lru_cache

import duckdb
import msgspec
import numpy as np
import pyarrow as pa

from sdl.sql import types as t
from sdl.sql.arrow import to_arrow
from sdl.sql.ddl import parse_type
from sdl.sql.duckdb_names import duckdb_type
from sdl.sql.errors import SqlError
from sdl.sql.failures import reworded
from sdl.sql.rules.call import Call, apply
from sdl.sql.rules.helpers import Helper, helpers_in
from sdl.sql.rules.value import Value, constant, null
from sdl.sql.rules.varying import PatternCall
from sdl.sql.settings import Settings


class _Database:
    def __init__(self) -> None:
        self._connection = duckdb.connect(
            config={"threads": 1, "enable_external_access": False, "autoload_known_extensions": False}
        )
        self._connection.execute("SET TimeZone = 'UTC'")
        self._helpers: set[Helper] = set()

    def evaluate(self, sql: str, rows: pa.Table) -> pa.Array:
        for helper in helpers_in(sql) - self._helpers:
            helper.install(self._connection)
            self._helpers.add(helper)
        try:
            return self._connection.from_arrow(rows).project(sql).to_arrow_table()[0].combine_chunks()
        except duckdb.Error as error:
            raise ValueError(reworded(str(error).partition("Error: ")[2])) from error


_IDLE: list[_Database] = []
"""Each serves one of the query's threads at a time."""


def by_pattern(calls: pa.ChunkedArray, *columns: pa.ChunkedArray) -> pa.Array:
    call = msgspec.json.decode(calls[0].as_py(), type=PatternCall)
    rows = pa.table({f"a{index}": column for index, column in enumerate(columns)})
    patterns = columns[call.position].combine_chunks().dictionary_encode(null_encoding="encode")
    codes, target = patterns.indices.to_numpy(), to_arrow(parse_type(call.result))
    try:
        database = _IDLE.pop()
    except IndexError:
        database = _Database()
    parts = []
    for code, pattern in enumerate(patterns.dictionary.to_pylist()):
        own = rows.filter(pa.array(codes == code))
        try:
            parts.append(database.evaluate(_translated(call, pattern), own).cast(target))
        except SqlError as error:
            # Spark does not look at the pattern of a null.
            if len(columns) == 1 or own[0 if call.position else 1].null_count < len(own):
                raise ValueError(error.message) from error
            parts.append(pa.nulls(len(own), target))
    _IDLE.append(database)
    return pa.concat_arrays(parts).take(np.argsort(np.argsort(codes, kind="stable")))


@lru_cache(maxsize=1024)
def _translated(call: PatternCall, pattern: str | None) -> str:
    args = [
        null() if kind == t.VOID else Value(f"CAST(a{index} AS {duckdb_type(kind)})", kind)
        for index, kind in enumerate(map(parse_type, call.argument_types))
    ]
    args[call.position] = constant(pattern, t.STRING)
    return apply(Call(call.name, args, Settings(ansi=call.ansi, time_zone=call.time_zone))).sql
