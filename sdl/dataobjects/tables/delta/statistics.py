"""The statistics of an added file, by which other readers skip it."""

import json
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from math import isfinite
from struct import pack, unpack

import msgspec

from sdl.dataobjects.tables.store import TableFile
from sdl.sql import types
from sdl.sql.types import DataType, DecimalType, Schema

_LONGEST_TEXT = 64
_encode: Callable[[object], bytes] = msgspec.json.Encoder(decimal_format="number").encode


def statistics(file: TableFile, schema: Schema) -> str:
    bounds: dict[str, dict[str, object]] = {"min": {}, "max": {}}
    nulls = {}
    for field in schema:
        found = file.statistics.get(field.name, {})
        if "null_count" in found and not types.is_nested(field.type):
            nulls[field.name] = int(found["null_count"])
        for end in bounds.keys() & found.keys():
            # A bound that JSON or Python cannot spell is left out, and then skips nothing.
            with suppress(ValueError, OverflowError):
                bounds[end][field.name] = _bound(found[end], field.type, end == "max")
    described = {"minValues": bounds["min"], "maxValues": bounds["max"], "nullCount": nulls}
    return _encode({"numRecords": file.rows, **described}).decode()


def _bound(text: str, data_type: DataType, upper: bool) -> object:
    if data_type in types.INTEGRALS:
        return int(text)
    if isinstance(data_type, DecimalType) and data_type.precision <= 15:  # Readers go through a double.
        return Decimal(text)
    if data_type in types.FLOATS and isfinite(number := float(text)):
        return unpack("f", pack("f", number))[0] if data_type == types.FLOAT else number
    if data_type == types.BOOLEAN:
        return bool(json.loads(text))
    if data_type == types.DATE:
        return date.fromisoformat(text)
    if data_type in (types.TIMESTAMP, types.TIMESTAMP_NTZ):
        moment = datetime.fromisoformat(text) + timedelta(microseconds=999 if upper else 0)
        return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
    if data_type == types.STRING and not (upper and len(text) > _LONGEST_TEXT):
        return text[:_LONGEST_TEXT]
    raise ValueError(text)
