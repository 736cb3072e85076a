"""Turns a function of single values into one of Arrow arrays."""

from collections.abc import Callable
from typing import Any

import pyarrow as pa

from sdl.sql.errors import Unsupported

Function = Callable[..., Any]


def by_row(result: pa.DataType) -> Callable[[Function], Function]:
    """A row with a null gives null. A `ValueError` fails the query with its message."""

    def decorate(function: Function) -> Function:
        def over_arrays(*columns: pa.ChunkedArray) -> pa.Array:
            rows = zip(*(column.to_pylist() for column in columns), strict=True)
            return pa.array([None if None in row else function(*row) for row in rows], result)

        return over_arrays

    return decorate


def refused(what: str) -> ValueError:
    return ValueError(Unsupported(what).message)
