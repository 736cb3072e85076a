"""Spark's types as Arrow's, and back."""

import pyarrow as pa

from sdl.errors import SdlError
from sdl.sql import types
from sdl.sql.types import ArrayType, DataType, DecimalType, Field, MapType, Schema, StructType

_ARROW_TYPES: dict[DataType, pa.DataType] = {
    types.VOID: pa.null(),
    types.BOOLEAN: pa.bool_(),
    types.TINYINT: pa.int8(),
    types.SMALLINT: pa.int16(),
    types.INT: pa.int32(),
    types.BIGINT: pa.int64(),
    types.FLOAT: pa.float32(),
    types.DOUBLE: pa.float64(),
    types.STRING: pa.string(),
    types.BINARY: pa.binary(),
    types.DATE: pa.date32(),
    types.TIMESTAMP: pa.timestamp("us", "UTC"),
    types.TIMESTAMP_NTZ: pa.timestamp("us"),
    types.CALENDAR_INTERVAL: pa.month_day_nano_interval(),
}
_SPARK_TYPES: dict[pa.DataType, DataType] = {
    **{arrow: spark for spark, arrow in _ARROW_TYPES.items()},
    pa.uint8(): types.SMALLINT,
    pa.uint16(): types.INT,
    pa.uint32(): types.BIGINT,
    pa.uint64(): DecimalType(20, 0),
    pa.float16(): types.FLOAT,
    pa.large_string(): types.STRING,
    pa.string_view(): types.STRING,
    pa.large_binary(): types.BINARY,
    pa.binary_view(): types.BINARY,
    pa.date64(): types.DATE,
}
_SPARK_TYPE = b"sdl.type"
"""In a field's metadata, since Arrow's types do not say which units an interval has."""
_INTERVALS = {str(interval).encode(): interval for interval in types.INTERVALS}


def to_arrow(data_type: DataType) -> pa.DataType:
    match data_type:
        case DecimalType(precision, scale):
            return pa.decimal128(precision, scale)
        case types.IntervalType():
            return pa.month_day_nano_interval() if data_type.is_year_month else pa.duration("us")
        case ArrayType(element):
            return pa.list_(_arrow_field("item", element))
        case MapType(key, value):
            return pa.map_(_arrow_field("key", key).with_nullable(False), _arrow_field("value", value))
        case StructType():
            return pa.struct(to_arrow_schema(data_type))
    return _ARROW_TYPES[data_type]


def to_arrow_schema(schema: Schema) -> pa.Schema:
    return pa.schema([_arrow_field(field.name, field.type) for field in schema])


def _arrow_field(name: str, data_type: DataType) -> pa.Field:
    is_interval = isinstance(data_type, types.IntervalType)
    return pa.field(
        name, to_arrow(data_type), metadata={_SPARK_TYPE: str(data_type)} if is_interval else None
    )


def cast_column(column: pa.Array | pa.ChunkedArray, target: pa.DataType) -> pa.Array | pa.ChunkedArray:
    """Arrow's cast, which lacks the step from DuckDB's intervals to durations."""
    if not _needs_durations(column.type, target):
        return column.cast(target)
    array = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    if pa.types.is_duration(target):
        return _durations(array, target)
    if pa.types.is_struct(target):
        parts = [cast_column(array.field(index), field.type) for index, field in enumerate(target)]
        return pa.StructArray.from_arrays(parts, fields=list(target), mask=array.is_null())
    items = [cast_column(array.values, target.field(0).type)]
    return pa.Array.from_buffers(target, len(array), array.buffers()[:2], -1, array.offset, items)


def _needs_durations(given: pa.DataType, target: pa.DataType) -> bool:
    if given.id == target.id and given.num_fields == target.num_fields:
        return any(
            _needs_durations(given.field(i).type, target.field(i).type) for i in range(given.num_fields)
        )
    return bool(pa.types.is_interval(given) and pa.types.is_duration(target))


def _durations(spans: pa.Array, target: pa.DataType) -> pa.Array:
    import numpy as np

    layout = np.dtype([("months", "i4"), ("days", "i4"), ("nanos", "i8")])
    parts = np.frombuffer(spans.buffers()[1], layout, len(spans), spans.offset * layout.itemsize)
    durations = parts["days"].astype("m8[D]") + (parts["nanos"] // 1000).astype("m8[us]")
    return pa.array(durations, target, mask=spans.is_null().to_numpy(zero_copy_only=False))


def from_arrow(arrow_type: pa.DataType, column: str = "") -> DataType:
    """The Spark type that holds every value of an Arrow type."""
    if isinstance(arrow_type, pa.BaseExtensionType):
        return from_arrow(arrow_type.storage_type, column)
    if arrow_type in _SPARK_TYPES:
        return _SPARK_TYPES[arrow_type]
    if pa.types.is_timestamp(arrow_type):
        return types.TIMESTAMP if arrow_type.tz else types.TIMESTAMP_NTZ
    if pa.types.is_duration(arrow_type):
        return types.IntervalType("day", "second")
    if pa.types.is_decimal(arrow_type) and 0 <= arrow_type.scale <= arrow_type.precision <= 38:
        return DecimalType(arrow_type.precision, arrow_type.scale)
    if pa.types.is_fixed_size_binary(arrow_type):
        return types.BINARY
    if pa.types.is_dictionary(arrow_type):
        return from_arrow(arrow_type.value_type, column)
    if pa.types.is_map(arrow_type):
        return MapType(_field_type(arrow_type.key_field, column), _field_type(arrow_type.item_field, column))
    if isinstance(arrow_type, pa.ListType | pa.LargeListType | pa.FixedSizeListType | pa.ListViewType):
        return ArrayType(_field_type(arrow_type.value_field, column))
    if pa.types.is_struct(arrow_type):
        return StructType(tuple(Field(f.name, _field_type(f, column)) for f in arrow_type))
    raise SdlError(
        f'column "{column}" has the type {arrow_type}, which Spark SQL lacks',
        hint="convert it to a string or a number",
    )


def from_arrow_schema(schema: pa.Schema) -> Schema:
    return Schema(tuple(Field(field.name, _field_type(field, field.name)) for field in schema))


def _field_type(field: pa.Field, column: str) -> DataType:
    interval = _INTERVALS.get((field.metadata or {}).get(_SPARK_TYPE, b""))
    return interval if interval and to_arrow(interval) == field.type else from_arrow(field.type, column)
