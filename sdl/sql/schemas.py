"""Looks up, checks and unites the columns of schemas. Letter case does not count."""

import re
from collections.abc import Iterable

from sdl.config.model import Text
from sdl.errors import MissingColumn, SdlError, did_you_mean
from sdl.sql import types
from sdl.sql.types import ArrayType, DataType, DecimalType, Field, MapType, Schema, StructType

_DIGITS = {types.TINYINT: 3, types.SMALLINT: 5, types.INT: 10, types.BIGINT: 19}


def by_name(schema: Schema) -> dict[str, Field]:
    return {field.name.lower(): field for field in schema}


def without(schema: Schema, names: Iterable[str]) -> Schema:
    dropped = {name.lower() for name in names}
    return Schema(tuple(field for field in schema if field.name.lower() not in dropped))


def snake_case(name: str) -> str:
    """Puts `_` before each run of capitals."""
    leading = name[: len(name) - len(name.lstrip("_"))]
    return leading + "_".join(filter(None, re.split(r"_|(?<![A-Z])(?=[A-Z])", name))).lower()


def require_column(schema: Schema, name: Text, role: str) -> Field:
    field = schema.find(name)
    if field is None:
        hint = did_you_mean(name, schema.names) or f"the columns are {', '.join(schema.names)}"
        raise MissingColumn(f'the {role} "{name}" is not among the columns', name.span, hint)
    return field


def require_distinct_names(schema: Schema) -> None:
    seen = set()
    for name in schema.names:
        if name.lower() in seen:
            raise MissingColumn(
                f'two columns are named "{name}"', hint="give one of them another name with AS"
            )
        seen.add(name.lower())


def unite(old: Schema, new: Schema, keep_old_types: bool = False, prefix: str = "") -> Schema:
    """The old columns, then the new ones, in types that hold the values of both."""
    fields = by_name(old)
    for field in new:
        known = fields.setdefault(field.name.lower(), field)
        if known.type != field.type:
            united = _unite_types(known.type, field.type, keep_old_types, prefix + field.name)
            fields[field.name.lower()] = Field(known.name, united)
    return Schema(tuple(fields.values()))


def _unite_types(old: DataType, new: DataType, keep_old_types: bool, column: str) -> DataType:
    if old == new or types.VOID in (old, new):
        return new if old == types.VOID else old
    if old in types.INTEGRALS and new in types.INTEGRALS:
        return max(old, new, key=types.INTEGRALS.index)
    match old, new:
        case StructType(), StructType():
            return unite(old, new, keep_old_types, f"{column}.")
        case ArrayType(), ArrayType():
            return ArrayType(_unite_types(old.element, new.element, keep_old_types, column))
        case MapType(), MapType() if old.key == new.key:
            return MapType(old.key, _unite_types(old.value, new.value, keep_old_types, column))
        case DecimalType(), DecimalType():
            scale = max(old.scale, new.scale)
            precision = max(old.precision - old.scale, new.precision - new.scale) + scale
            if precision <= types.MAX_PRECISION:
                return DecimalType(precision, scale)
    if keep_old_types:
        return old
    raise SdlError(
        f'the column "{column}" is stored as {old}, but the new rows have it as {new}',
        hint=f"cast it to {old}, or rewrite the stored data with Overwrite",
    )


def united(first: DataType, second: DataType) -> DataType | None:
    """The type that holds the values of both, if there is one."""
    if first == second or types.VOID in (first, second):
        return second if first == types.VOID else first
    match first, second:
        case ArrayType(one), ArrayType(other):
            element = united(one, other)
            return element and ArrayType(element)
        case MapType(), MapType():
            key, value = united(first.key, second.key), united(first.value, second.value)
            return key and value and MapType(key, value)
        case StructType(), StructType():
            fields = {field.name.lower(): field for field in first}
            for field in second:
                known = fields.get(field.name.lower(), field)
                if not (both := united(known.type, field.type)):
                    return None
                fields[field.name.lower()] = Field(known.name, both)
            return StructType(tuple(fields.values()))
    for family in (types.INTEGRALS, types.FLOATS, (types.TIMESTAMP_NTZ, types.TIMESTAMP)):
        if first in family and second in family:
            return family[max(family.index(first), family.index(second))]
    sizes = [size for size in map(_digits_and_places, (first, second)) if size]
    if len(sizes) == 2:
        digits, places = map(max, *sizes)
        return DecimalType(digits + places, places) if digits + places <= types.MAX_PRECISION else None
    # As pandas writes whole numbers with gaps. A value that a double would round fails when it is read.
    return types.DOUBLE if types.is_numeric(first) and types.is_numeric(second) else None


def _digits_and_places(data_type: DataType) -> tuple[int, int] | None:
    if isinstance(data_type, DecimalType):
        return data_type.precision - data_type.scale, data_type.scale
    return (_DIGITS[data_type], 0) if data_type in _DIGITS else None
