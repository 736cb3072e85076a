"""How a table's columns may change, so that no stored value is lost."""

from sdl.dataobjects.schemas import differences
from sdl.errors import SdlError
from sdl.source import Span
from sdl.sql import types
from sdl.sql.schemas import by_name
from sdl.sql.types import ArrayType, DataType, DecimalType, Field, MapType, Schema, StructType

_EXACT_DIGITS = {
    types.TINYINT: 2,
    types.SMALLINT: 4,
    types.INT: 9,
    types.BIGINT: 18,
    types.FLOAT: 7,
    types.DOUBLE: 15,
}
"""A decimal of up to so many digits keeps its value in that type."""


def evolve_if_allowed(stored: Schema, wanted: Schema, is_allowed: bool, span: Span) -> Schema:
    if not is_allowed and (details := differences(stored, wanted, exactly=True)):
        hint = "set allowSchemaEvolution = true to let the table follow"
        if "wrongTypes" in details:
            hint = f"cast the new rows' columns, or {hint}"
        raise SdlError(f"the columns differ from those of the table: {details}", span, hint)
    return evolve(stored, wanted)


def evolve(stored: Schema, wanted: Schema, prefix: str = "") -> Schema:
    """The stored columns in their wanted types, then the new ones. Vanished columns and fields stay."""
    fields = by_name(stored)
    for field in wanted:
        known = fields.get(field.name.lower(), field)
        fields[field.name.lower()] = Field(known.name, _evolve(known.type, field.type, prefix + known.name))
    return Schema(tuple(fields.values()))


def _evolve(old: DataType, new: DataType, column: str) -> DataType:
    match old, new:
        case StructType(), StructType():
            return evolve(old, new, f"{column}.")
        case ArrayType(), ArrayType():
            return ArrayType(_evolve(old.element, new.element, column))
        case MapType(), MapType():
            return MapType(_evolve(old.key, new.key, column), _evolve(old.value, new.value, column))
    if new in (old, types.VOID):
        return old
    if holds_all(new, old):
        return new
    raise SdlError(
        f'the column "{column}" is stored as {old}, and changing it to {new} could lose values',
        hint=f"cast the new rows' column to {old}",
    )


def holds_all(new: DataType, old: DataType) -> bool:
    if new == types.STRING:
        return types.is_numeric(old) or old == types.BOOLEAN
    if not isinstance(old, DecimalType):
        families = (types.INTEGRALS, types.FLOATS)
        return any(old in family and new in family[family.index(old) :] for family in families)
    if isinstance(new, DecimalType):
        return new.scale >= old.scale and new.precision - new.scale >= old.precision - old.scale
    return old.precision <= _EXACT_DIGITS.get(new, 0) and (old.scale == 0 or new in types.FLOATS)  # type: ignore[call-overload]


def only_adds(old: DataType, new: DataType) -> bool:
    """Whether each old column and field is still there, with its type."""
    match old, new:
        case StructType(), StructType():
            found = by_name(new)
            return all(f.name.lower() in found and only_adds(f.type, found[f.name.lower()].type) for f in old)
        case ArrayType(), ArrayType():
            return only_adds(old.element, new.element)
        case MapType(), MapType():
            return old.key == new.key and only_adds(old.value, new.value)
    return old == new
