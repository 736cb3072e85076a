"""Casts of Arrow data that change no value."""

import pyarrow as pa
import pyarrow.compute as pc

from sdl.sql.types import MAX_PRECISION

_KEPT_SCALE = 18


class LossyCast(Exception):
    """Its text names a value that would change, or why no value can be cast."""


def exactly(values: pa.Array, target: pa.DataType, time_zone: str = "UTC") -> pa.Array:
    """Struct fields match by name. A timestamp without a zone is in `time_zone`."""
    if values.type == target:
        return values
    if values.null_count == len(values):
        return pa.nulls(len(values), target)
    try:
        if isinstance(values, pa.ChunkedArray):
            return pa.chunked_array([exactly(chunk, target, time_zone) for chunk in values.chunks], target)
        if pa.types.is_dictionary(values.type):
            return exactly(values.dictionary_decode(), target, time_zone)
        if pa.types.is_nested(target):
            return _nested(values, target, time_zone)
        return _atomic(values, target, time_zone)
    except pa.ArrowException as error:
        raise LossyCast(str(error)) from error


def _nested(values: pa.Array, target: pa.DataType, time_zone: str) -> pa.Array:
    source = values.type
    if not pa.types.is_nested(source) or pa.types.is_struct(source) != pa.types.is_struct(target):
        raise LossyCast("the values have another shape")
    if pa.types.is_struct(target):
        parts = {field.name.lower(): part for field, part in zip(source, values.flatten(), strict=True)}
        fields = [
            exactly(parts.pop(f.name.lower(), pa.nulls(len(values))), f.type, time_zone) for f in target
        ]
        if parts:
            raise LossyCast(f'the field "{next(iter(parts))}" would be lost')
        return pa.StructArray.from_arrays(fields, fields=list(target), mask=values.is_null())
    if pa.types.is_map(source):
        values = values.cast(pa.list_(pa.struct([("key", source.key_type), ("value", source.item_type)])))
    lengths = pc.list_value_length(values).fill_null(0).cast(pa.int32())
    offsets = pa.concat_arrays([pa.array([0], pa.int32()), pc.cumulative_sum_checked(lengths)])
    if pa.types.is_map(target):
        entry = pa.struct([("key", target.key_type), ("value", target.item_type)])
        keys, items = exactly(values.flatten(), entry, time_zone).flatten()
        return pa.MapArray.from_arrays(offsets, keys, items, target, mask=values.is_null())
    elements = exactly(values.flatten(), target.value_type, time_zone)
    return pa.ListArray.from_arrays(offsets, elements, target, mask=values.is_null())


def _atomic(values: pa.Array, target: pa.DataType, time_zone: str) -> pa.Array:
    source = values.type
    if pa.types.is_timestamp(source) and source.tz:
        values = values.cast(pa.timestamp(source.unit, time_zone))
        if not getattr(target, "tz", None) and pa.types.is_temporal(target):
            return exactly(pc.local_timestamp(values), target)
    elif pa.types.is_temporal(source) and getattr(target, "tz", None):
        return pc.assume_timezone(exactly(values, pa.timestamp("us")), time_zone).cast(target)
    if pa.types.is_string(target):
        return values.cast(target)
    if pa.types.is_temporal(source) != pa.types.is_temporal(target) and not _is_text(source):
        raise LossyCast("a point in time is no number")
    cast = _cast(values, target)
    back = _cast(cast, values.type)
    changed = pc.not_equal(back, values)
    if pa.types.is_floating(source):
        changed = pc.and_not(changed, pc.and_(pc.is_nan(back), pc.is_nan(values)))
    if pc.any(changed).as_py():
        at = pc.index(changed, True).as_py()
        raise LossyCast(f"{values[at]} would become {cast[at]}")
    return cast


def _is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def _cast(values: pa.Array, target: pa.DataType) -> pa.Array:
    """Among decimals and floats it goes by the digits, so that 0.1 fits each of them."""
    kinds = (values.type, target)
    by_digits = any(map(pa.types.is_decimal, kinds)) and not pa.types.is_integer(target)
    if by_digits or all(map(pa.types.is_floating, kinds)):
        values = values.cast(pa.string())
    return values.cast(target)


def narrowed(values: pa.Array, known_scale: int) -> pa.Array:
    """A decimal256 in 38 digits. Like SQL, this rounds a long tail, but never within `known_scale`."""
    kind = values.type
    scale = min(kind.scale, max(_KEPT_SCALE, known_scale, MAX_PRECISION - kind.precision + kind.scale))
    if scale < kind.scale:
        values = pc.round(values, scale, "half_towards_infinity")
    return values.cast(pa.decimal128(min(kind.precision, MAX_PRECISION), scale))
