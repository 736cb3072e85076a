"""Which types Spark converts without being asked."""

from collections.abc import Callable, Iterable

from sdl.sql import types as t
from sdl.sql.types import ArrayType, DataType, DecimalType, Field, IntervalType, MapType, StructType

_DECIMAL_OF: dict[DataType, DecimalType] = {
    t.TINYINT: DecimalType(3, 0),
    t.SMALLINT: DecimalType(5, 0),
    t.INT: DecimalType(10, 0),
    t.BIGINT: DecimalType(20, 0),
    t.FLOAT: DecimalType(14, 7),
    t.DOUBLE: DecimalType(30, 15),
}
_NUMBERS = (*t.INTEGRALS, *t.FLOATS)
_INTERVAL_FIELDS = ("year", "month", "day", "hour", "minute", "second")


def decimal_of(number: DataType) -> DecimalType:
    """The decimal that Spark takes a numeric type for."""
    return number if isinstance(number, DecimalType) else _DECIMAL_OF[number]


def common_type(data_types: Iterable[DataType], ansi: bool) -> DataType | None:
    """The type of a CASE, a UNION or an array that mixes these."""
    distinct = list(dict.fromkeys(data_types))
    if not ansi:
        distinct.sort(key=lambda data_type: not _holds_strings(data_type))
    common: DataType | None = t.VOID
    for data_type in distinct:
        common = None if common is None else wider_type(common, data_type, ansi)
    return common


def _holds_strings(data_type: DataType) -> bool:
    return _holds_strings(data_type.element) if isinstance(data_type, ArrayType) else data_type == t.STRING


def wider_type(left: DataType, right: DataType, ansi: bool, *, strings: bool = True) -> DataType | None:
    """Without `strings`, a string mixes with no other type."""
    if left == right or right == t.VOID:
        return left
    if left == t.VOID:
        return right
    if t.is_numeric(left) and t.is_numeric(right):
        return _wider_number(left, right, ansi)
    if left in t.DATETIMES and right in t.DATETIMES:
        return max(left, right, key=t.DATETIMES.index)
    if isinstance(left, IntervalType) and isinstance(right, IntervalType):
        fields = sorted([left.start, left.end, right.start, right.end], key=_INTERVAL_FIELDS.index)
        return IntervalType(fields[0], fields[-1]) if left.is_year_month == right.is_year_month else None
    if t.STRING in (left, right):
        return _with_string(right if left == t.STRING else left, ansi) if strings else None
    return _wider_nested(left, right, lambda one, other: wider_type(one, other, ansi, strings=strings))


def _wider_number(left: DataType, right: DataType, ansi: bool) -> DataType:
    if left in _NUMBERS and right in _NUMBERS:
        wider = max(left, right, key=_NUMBERS.index)
        return t.DOUBLE if ansi and wider == t.FLOAT else wider
    if left in t.FLOATS or right in t.FLOATS:
        return t.DOUBLE
    one, other = decimal_of(left), decimal_of(right)
    whole = max(one.precision - one.scale, other.precision - other.scale)
    scale = min(max(one.scale, other.scale), t.MAX_PRECISION - whole)
    return DecimalType(whole + scale, scale)


def _with_string(other: DataType, ansi: bool) -> DataType | None:
    if t.is_nested(other) or other == t.CALENDAR_INTERVAL:
        return None
    if not ansi:
        return None if other in (t.BOOLEAN, t.BINARY) else t.STRING
    if t.is_numeric(other):
        return t.BIGINT if other in t.INTEGRALS else t.DOUBLE
    return None if t.is_interval(other) else other


def _wider_nested(
    left: DataType, right: DataType, wider: Callable[[DataType, DataType], DataType | None]
) -> DataType | None:
    if isinstance(left, ArrayType) and isinstance(right, ArrayType):
        element = wider(left.element, right.element)
        return None if element is None else ArrayType(element)
    if isinstance(left, MapType) and isinstance(right, MapType):
        key, value = wider(left.key, right.key), wider(left.value, right.value)
        may_give_null_key = t.STRING in (left.key, right.key) and key != t.STRING
        return None if key is None or value is None or may_give_null_key else MapType(key, value)
    if not (isinstance(left, StructType) and isinstance(right, StructType)):
        return None
    if [name.lower() for name in left.names] != [name.lower() for name in right.names]:
        return None
    fields = []
    for one, other in zip(left, right, strict=True):
        if (field_type := wider(one.type, other.type)) is None:
            return None
        fields.append(Field(one.name, field_type))
    return StructType(tuple(fields))


def comparison_type(left: DataType, right: DataType, ansi: bool) -> DataType | None:
    """The type in which two values are compared."""
    if left != right and t.STRING in (left, right) and t.VOID not in (left, right):
        other = right if left == t.STRING else left
        if ansi:
            return _with_string(other, ansi)
        return None if t.is_nested(other) else t.DOUBLE if isinstance(other, DecimalType) else other
    if t.is_nested(left) and without_names(left) == without_names(right):
        return left
    return wider_type(left, right, ansi, strings=False)


def without_names(data_type: DataType) -> DataType:
    if isinstance(data_type, ArrayType):
        return ArrayType(without_names(data_type.element))
    if isinstance(data_type, StructType):
        return StructType(tuple(Field("", without_names(field.type)) for field in data_type))
    return data_type


def converts_implicitly(source: DataType, target: DataType, ansi: bool) -> bool:
    """Whether a function that wants `target` takes `source`."""
    if source in (target, t.VOID):
        return True
    if isinstance(source, ArrayType) and isinstance(target, ArrayType):
        return converts_implicitly(source.element, target.element, ansi)
    if t.is_nested(source) or t.is_nested(target):
        return False
    if source == t.STRING:
        return ansi or not (target == t.BOOLEAN or t.is_interval(target))
    if target == t.STRING:
        return source != t.CALENDAR_INTERVAL
    both_datetimes = source in t.DATETIMES and target in t.DATETIMES
    return both_datetimes or (t.is_numeric(source) and t.is_numeric(target))
