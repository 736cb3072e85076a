"""One JSON form for the values of both engines, and for the rows of test tables.

Dates and timestamps are ISO text (timestamps in UTC), decimals are text, binary is hex, NaN and the
infinities are text, a struct is a list of its fields, a map a list of pairs, and an interval its
months or microseconds.
"""

import math
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa

from sdl.sql import types as t
from sdl.sql.arrow import to_arrow_schema
from sdl.sql.ddl import parse_schema

MICROS_PER_DAY = 86_400_000_000


def plain_atom(value, kind):
    """`kind` is the name of the Spark type. Dates come as days and timestamps as microseconds."""
    if kind == "date":
        return str(np.datetime64(value, "D"))
    if kind.startswith("timestamp"):
        return str(np.datetime64(value, "us")).removesuffix(".000000")
    if isinstance(value, float) and not math.isfinite(value):
        return {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}[str(value)]
    if isinstance(value, Decimal):
        return format(value, "f")
    if isinstance(value, bytes | bytearray):
        return value.hex()
    return value


def plain(scalar, data_type):
    """The JSON form of an Arrow scalar."""
    if not scalar.is_valid:
        return None
    if isinstance(data_type, t.ArrayType):
        return [plain(item, data_type.element) for item in scalar.values]
    if isinstance(data_type, t.MapType):
        return [[plain(pair[0], data_type.key), plain(pair[1], data_type.value)] for pair in scalar.values]
    if isinstance(data_type, t.StructType):
        return [plain(scalar[index], field.type) for index, field in enumerate(data_type)]
    if isinstance(data_type, t.IntervalType):
        months, days, nanoseconds = scalar.as_py()
        return months if data_type.is_year_month else days * MICROS_PER_DAY + nanoseconds // 1000
    return plain_atom(scalar.value if data_type in t.DATETIMES else scalar.as_py(), str(data_type))


def plain_rows(table, data_types):
    columns = [
        [plain(cell, kind) for cell in column] for column, kind in zip(table.columns, data_types, strict=True)
    ]
    return [list(row) for row in zip(*columns, strict=True)]


def from_plain(value, data_type):
    """The Python value of a JSON form. Structs and maps may also be written as objects."""
    if value is None:
        return None
    if isinstance(data_type, t.ArrayType):
        return [from_plain(item, data_type.element) for item in value]
    if isinstance(data_type, t.MapType):
        pairs = value.items() if isinstance(value, dict) else value
        return [(from_plain(key, data_type.key), from_plain(item, data_type.value)) for key, item in pairs]
    if isinstance(data_type, t.StructType):
        items = value.values() if isinstance(value, dict) else value
        return {
            field.name: from_plain(item, field.type) for field, item in zip(data_type, items, strict=True)
        }
    if isinstance(data_type, t.DecimalType):
        return Decimal(value)
    readers = {
        t.FLOAT: float,
        t.DOUBLE: float,
        t.BINARY: bytes.fromhex,
        t.DATE: date.fromisoformat,
        t.TIMESTAMP: datetime.fromisoformat,
        t.TIMESTAMP_NTZ: datetime.fromisoformat,
    }
    return readers[data_type](value) if data_type in readers else value


def arrow_table(table):
    """`table` has a DDL `schema` and `rows` in JSON form."""
    schema = parse_schema(table["schema"])
    return pa.Table.from_pylist([from_plain(row, schema) for row in table["rows"]], to_arrow_schema(schema))


def same(left, right):
    """Equality of JSON forms, where doubles may differ in their last digits."""
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same, left, right))
    if isinstance(left, float) and isinstance(right, float):
        return math.isclose(left, right, rel_tol=1e-12)
    return type(left) is type(right) and left == right
