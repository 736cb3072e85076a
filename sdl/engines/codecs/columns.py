"""Rebuilds nested Arrow columns leaf by leaf, and knows the row of each value that does not fit."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sdl.engines.streams import shown
from sdl.sql.arrow import to_arrow, to_arrow_schema
from sdl.sql.types import ArrayType, DataType, MapType, Schema, StructType

Rows = NDArray[np.int64]


class Misfit(Exception):
    """The codec that catches it knows where in the file the row is."""

    def __init__(self, row: int, column: tuple[str, ...], problem: str, hint: str | None) -> None:
        self.row = row
        """Within the batch."""
        self.column = column
        self.problem = f'column "{".".join(column)}": {problem}'
        self.hint = hint


class Place(NamedTuple):
    """Where in a batch the values of an array are."""

    column: tuple[str, ...]
    rows: Rows
    """For each value."""
    tolerated: list[Rows] | None = None
    """Under a lenient mode, this collects the rows of misfits."""

    @classmethod
    def of_batch(cls, size: int, mode: str = "FAILFAST") -> "Place":
        return cls((), np.arange(size), None if mode == "FAILFAST" else [])

    def inside(self, name: str) -> "Place":
        return self._replace(column=(*self.column, name))

    def refuse(self, bad: pa.Array, values: pa.Array, why: str, hint: str | None = None) -> None:
        """`why` follows the value in the message."""
        if not pc.any(bad).as_py():
            return
        positions = pc.indices_nonzero(bad).to_numpy()
        if self.tolerated is None:
            value = values.slice(positions[0], 1)
            text = (value.cast(pa.string()) if pa.types.is_temporal(value.type) else value)[0].as_py()
            raise Misfit(int(self.rows[positions[0]]), self.column, f"{shown(str(text))} {why}", hint)
        self.tolerated.append(self.rows[positions])

    def batch(self, columns: Sequence[pa.Array], schema: Schema, mode: str = "FAILFAST") -> pa.RecordBatch:
        batch = pa.RecordBatch.from_arrays(list(columns), schema=to_arrow_schema(schema))
        if mode == "DROPMALFORMED" and self.tolerated:
            return batch.filter(pa.array(~np.isin(self.rows, np.concatenate(self.tolerated))))
        return batch


Leaf = Callable[[pa.Array, DataType, Place], pa.Array]


def rebuilt(array: pa.Array, data_type: DataType, place: Place, leaf: Leaf) -> pa.Array:
    """The array in the type's shape, with fields matched by name. `leaf` makes all that is not nested, and
    also gets what has another shape, or nulls for a missing field."""
    match data_type:
        case StructType() if pa.types.is_struct(array.type):
            members = rebuilt_fields(array, data_type, place, leaf)
            return pa.StructArray.from_arrays(members, data_type.names, mask=array.is_null())
        case ArrayType(element) if pa.types.is_list(array.type):
            offsets, values, inner = unnested(array, place)
            return pa.ListArray.from_arrays(
                offsets, rebuilt(values, element, inner, leaf), mask=array.is_null()
            )
        case MapType(key, value) if pa.types.is_map(array.type):
            offsets, entries, inner = unnested(array, place)
            keys = rebuilt(entries.field(0), key, inner._replace(tolerated=None), leaf)
            values = rebuilt(entries.field(1), value, inner, leaf)
            return pa.MapArray.from_arrays(offsets, keys, values, mask=array.is_null())
    return leaf(array, data_type, place)


def rebuilt_fields(array: pa.StructArray, struct: StructType, place: Place, leaf: Leaf) -> list[pa.Array]:
    members = {field.name.lower(): member for field, member in zip(array.type, array.flatten(), strict=True)}
    missing = pa.nulls(len(array))
    return [rebuilt(members.get(f.name.lower(), missing), f.type, place.inside(f.name), leaf) for f in struct]


def unnested(array: pa.Array, place: Place) -> tuple[pa.Array, pa.Array, Place]:
    """The offsets, the elements and their place, for lists or maps."""
    if pa.types.is_map(array.type):
        array = array.view(pa.list_(array.type.field(0)))
    lengths = pc.list_value_length(array).fill_null(0).to_numpy()
    offsets = pa.array(np.concatenate(([0], np.cumsum(lengths))), pa.int32())
    return offsets, array.flatten(), place._replace(rows=np.repeat(place.rows, lengths))


def nulls(length: int, data_type: DataType) -> pa.Array:
    return pa.nulls(length, to_arrow(data_type))


def where(condition: pa.Array, values: pa.Array) -> pa.Array:
    """Null elsewhere."""
    return pc.if_else(condition, values, pa.scalar(None, values.type))


def lost(before: pa.Array, after: pa.Array) -> pa.Array:
    return pc.and_(before.is_valid(), after.is_null())


def try_cast(array: pa.Array, target: pa.DataType) -> pa.Array:
    """Null where Arrow's cast fails."""
    try:
        return array.cast(target)
    except pa.ArrowInvalid:
        if len(array) == 1:
            return pa.nulls(1, target)
        middle = len(array) // 2
        return pa.concat_arrays([try_cast(array[:middle], target), try_cast(array[middle:], target)])


def joined(*parts: pa.Array | str) -> pa.Array:
    """Null where any part is."""
    return pc.binary_join_element_wise(*parts, "")


def matches(texts: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(texts, f"^(?:{pattern})$")


def text_of(texts: pa.Array) -> bytes:
    """All of them in a row, as UTF-8."""
    whole = pa.ListArray.from_arrays([0, len(texts)], texts)
    data: bytes = pc.binary_join(whole, pa.scalar("", texts.type))[0].as_buffer().to_pybytes()
    return data
