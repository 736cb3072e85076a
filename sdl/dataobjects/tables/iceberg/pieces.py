"""A file from before a column became a partition column holds several partitions.

It counts as one piece for each of them, so that reads, overwrites and housekeeping need not know.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlglot import exp

from sdl.context import Context
from sdl.dataobjects.tables.store import FILE_NUMBER
from sdl.engines.base import Frame
from sdl.sql import build, types
from sdl.sql.types import Field, Schema


class Piece(NamedTuple):
    file_number: int
    values: tuple[str | None, ...]
    """Of the partition columns, cast to string."""
    rows: int


def _keys(columns: Sequence[str]) -> list[exp.Expr]:
    texts = (build.cast(build.column(column, "rows"), types.STRING) for column in columns)
    return [build.column(FILE_NUMBER, "rows"), *texts]


def find_pieces(context: Context, located: Frame, columns: Sequence[str]) -> list[Piece]:
    query = build.select([*_keys(columns), build.count_all()], "rows")
    found = context.engine.rows(context.engine.query(query.group_by(*_keys(columns)), {"rows": located}))
    return sorted((Piece(number, tuple(values), rows) for number, *values, rows in found), key=repr)


def rows_of_pieces(
    context: Context, located: Frame, columns: Sequence[str], pieces: Mapping[int, Piece]
) -> Frame:
    """The locator then has the number of each row's piece, in place of that of its file."""
    keys = [Field("file", types.INT), *(Field(f"value{at}", types.STRING) for at in range(len(columns)))]
    schema = Schema((Field("piece", types.INT), *keys))
    wanted = context.engine.from_rows(
        [
            dict(zip(schema.names, (number, piece.file_number, *piece.values), strict=True))
            for number, piece in pieces.items()
        ],
        schema,
    )
    same = [
        exp.NullSafeEQ(this=value, expression=build.column(key.name, "pieces"))
        for value, key in zip(_keys(columns), keys, strict=True)
    ]
    selected = [
        build.alias(
            build.column("piece", "pieces") if name == FILE_NUMBER else build.column(name, "rows"), name
        )
        for name in located.schema.names
    ]
    query = build.select(selected, "rows").join(build.table("pieces"), on=exp.and_(*same))
    return context.engine.query(query, {"rows": located, "pieces": wanted})
