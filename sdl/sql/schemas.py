"""Looks up, checks and unites the columns of schemas. Letter case does not count."""

from collections.abc import Iterable

from sdl.config.model import Text
from sdl.errors import MissingColumn, SdlError, did_you_mean
from sdl.sql import types
from sdl.sql.types import ArrayType, DataType, DecimalType, Field, MapType, Schema, StructType

_WHOLE_NUMBERS = [types.TINYINT, types.SMALLINT, types.INT, types.BIGINT]


def by_name(schema: Schema) -> dict[str, Field]:
    return {field.name.lower(): field for field in schema}


def without(schema: Schema, names: Iterable[str]) -> Schema:
    dropped = {name.lower() for name in names}
    return Schema(tuple(field for field in schema if field.name.lower() not in dropped))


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
    if old in _WHOLE_NUMBERS and new in _WHOLE_NUMBERS:
        return max(old, new, key=_WHOLE_NUMBERS.index)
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
            if precision <= 38:
                return DecimalType(precision, scale)
    if keep_old_types:
        return old
    raise SdlError(
        f'the column "{column}" is stored as {old}, but the new rows have it as {new}',
        hint=f"cast it to {old}, or rewrite the stored data with Overwrite",
    )
