"""One spelling for each value of a table's partition column, whoever wrote or typed it."""

from contextlib import suppress
from datetime import datetime
from decimal import Decimal, InvalidOperation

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


def _respelled(text: str, data_type: DataType) -> str:
    if data_type in types.INTEGRALS:
        return str(int(text))
    if data_type in types.FLOATS:
        return _NOT_FINITE.get(repr(float(text)), repr(float(text)))
    if data_type == types.BOOLEAN:
        return text.lower()
    if isinstance(data_type, DecimalType):
        padded = f"{Decimal(text):.{data_type.scale}f}"
        return padded if Decimal(padded) == Decimal(text) else text
    if data_type in (types.TIMESTAMP, types.TIMESTAMP_NTZ):
        moment = datetime.fromisoformat(text)
        spelled = moment.isoformat(" ")
        return spelled.rstrip("0") if moment.microsecond and not moment.tzinfo else spelled
    return text
