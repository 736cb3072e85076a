"""A driver's rows as Arrow batches. A value that its column's type cannot hold is refused."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa

from sdl.context import Context
from sdl.dataobjects.databases.columns import MISFIT_HINT, Column
from sdl.engines.streams import shown
from sdl.errors import SdlError
from sdl.sql import types
from sdl.sql.arrow import to_arrow
from sdl.sql.types import DataType

_BATCH_BYTES = 4 << 20
_MISFITS = (pa.ArrowException, ValueError, TypeError, OverflowError)


def fetched(
    context: Context, cursor: Any, columns: Sequence[Column], subject: str
) -> Iterator[pa.RecordBatch]:
    size = 100
    while rows := cursor.fetchmany(size):
        context.stop_if_cancelled()
        arrays = [
            _column(values, c, subject) for values, c in zip(zip(*rows, strict=True), columns, strict=True)
        ]
        batch = pa.record_batch(arrays, [column.name for column in columns])
        yield batch
        size = max(1, min(size * 16, 100_000, size * _BATCH_BYTES // (batch.nbytes + 1)))


def _column(values: Sequence[Any], column: Column, subject: str) -> pa.Array:
    with suppress(*_MISFITS):
        return _array(values, column.carried)
    converted = []
    for value in values:  # They are of mixed kinds, or one does not fit.
        try:
            converted.append(_array([_plain(value, column.carried)], column.carried))
        except _MISFITS:
            problem = f'the column "{column.name}" of {subject} holds a value that is no {column.type}'
            raise SdlError(f"{problem}: {shown(str(value))}", hint=MISFIT_HINT) from None
    return pa.concat_arrays(converted)


def _array(values: Sequence[Any], data_type: DataType) -> pa.Array:
    target = to_arrow(data_type)
    if data_type in (types.STRING, types.BINARY):
        return pa.array(values, target)
    found = pa.array(values)
    if pa.types.is_binary(found.type):
        raise TypeError
    if data_type == types.BOOLEAN and found.type != target:  # Arrow would take 2 for true.
        found = found.cast(pa.string())
    if data_type == types.TIMESTAMP and found.type == pa.string():
        with suppress(pa.ArrowInvalid):
            found = found.cast(pa.timestamp("us"))
    return found.cast(target)


def _plain(value: Any, data_type: DataType) -> Any:
    if isinstance(value, str) and data_type == types.TIMESTAMP_NTZ:
        moment = datetime.fromisoformat(value)
        return moment.replace(tzinfo=None) if moment.tzinfo == UTC else value
    if value is None or data_type != types.STRING:
        return value
    return json.dumps(value, default=str) if isinstance(value, dict | list) else str(value)


def without_zone(values: pa.Array) -> pa.Array:
    return values.cast(pa.timestamp("us")) if pa.types.is_timestamp(values.type) else values
