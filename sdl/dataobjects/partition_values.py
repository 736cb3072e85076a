"""One spelling for each value of a typed partition column, whoever wrote or typed it."""

from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal, InvalidOperation

from sdl.errors import SdlError
from sdl.sql import types
from sdl.sql.types import DataType, DecimalType, Schema
from sdl.storage.partitions import Partition

_NOT_FINITE = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}


def canonical(partition: Partition, schema: Schema) -> Partition:
    """Text that is no value of its column's type stays as it is, and so matches no file."""
    spelled = {}
    for column, text in partition.items():
        field = schema.find(column)
        if field and text is not None:
            with suppress(ValueError, InvalidOperation):
                text = _respelled(text, field.type)
        spelled[field.name if field else column] = text
    return spelled


def check_storable(partition: Partition, schema: Schema) -> None:
    """Of canonical values. A year past 9999 would leave a table whose files cannot be listed."""
    for column, text in partition.items():
        if (field := schema.find(column)) and not is_spelled(text, field.type):
            raise SdlError(f'the value {text} is out of range for the partition column "{column}"')


def is_spelled(text: str | None, data_type: DataType) -> bool:
    """Whether the text is a value of the type, in the one spelling."""
    try:
        return text is None or _respelled(text, data_type) == text
    except (ValueError, InvalidOperation):
        return False


def _shortest_single(number: float) -> float:
    """Of the doubles that round to the same 32-bit float, the one with the fewest digits."""
    from ctypes import c_float

    candidates = (float(f"{number:.{digits}g}") for digits in range(1, 10))
    return next((c for c in candidates if c_float(c).value == c_float(number).value), number)


def _respelled(text: str, data_type: DataType) -> str:
    if data_type in types.INTEGRALS:
        return str(int(text))
    if data_type in types.FLOATS:
        number = _shortest_single(float(text)) if data_type == types.FLOAT else float(text)
        return _NOT_FINITE.get(repr(number), repr(number))
    if data_type == types.BOOLEAN:
        return str(bool(("false", "true").index(text.lower()))).lower()
    if data_type == types.DATE:
        return date.fromisoformat(text).isoformat()
    if isinstance(data_type, DecimalType):
        padded = f"{Decimal(text):.{data_type.scale}f}"
        if Decimal(padded) != Decimal(text):
            raise ValueError(text)
        return padded
    if data_type in (types.TIMESTAMP, types.TIMESTAMP_NTZ):
        moment = datetime.fromisoformat(text)
        spelled = moment.isoformat(" ")
        return spelled.rstrip("0") if moment.microsecond and not moment.tzinfo else spelled
    return text
