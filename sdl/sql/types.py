"""Spark SQL's data types. Every schema in `sdl` is made of these; `str` gives Spark's spelling."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import msgspec


class DataType(msgspec.Struct, frozen=True):
    pass


class Atomic(DataType, frozen=True):
    name: str

    def __str__(self) -> str:
        return self.name


class DecimalType(DataType, frozen=True):
    precision: int
    scale: int

    def __str__(self) -> str:
        return f"decimal({self.precision},{self.scale})"


class ArrayType(DataType, frozen=True):
    element: DataType

    def __str__(self) -> str:
        return f"array<{self.element}>"


class MapType(DataType, frozen=True):
    key: DataType
    value: DataType

    def __str__(self) -> str:
        return f"map<{self.key},{self.value}>"


class Field(msgspec.Struct, frozen=True):
    name: str
    type: DataType


class StructType(DataType, frozen=True, dict=True):
    fields: tuple[Field, ...]

    def __str__(self) -> str:
        return "struct<" + ",".join(f"{field.name}:{field.type}" for field in self.fields) + ">"

    def __iter__(self) -> Iterator[Field]:
        return iter(self.fields)

    @property
    def names(self) -> list[str]:
        return [field.name for field in self.fields]

    def find(self, name: str) -> Field | None:
        """The first field of that name, in any letter case."""
        found = self.positions(name)
        return self.fields[found[0]] if found else None

    def positions(self, name: str) -> Sequence[int]:
        """Of all fields of that name, in any letter case."""
        return self._positions.get(name.lower(), ())

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for at, field in enumerate(self.fields):
            positions.setdefault(field.name.lower(), []).append(at)
        return positions


Schema = StructType

VOID = Atomic("void")
BOOLEAN = Atomic("boolean")
TINYINT = Atomic("tinyint")
SMALLINT = Atomic("smallint")
INT = Atomic("int")
BIGINT = Atomic("bigint")
FLOAT = Atomic("float")
DOUBLE = Atomic("double")
STRING = Atomic("string")
BINARY = Atomic("binary")
DATE = Atomic("date")
TIMESTAMP = Atomic("timestamp")
TIMESTAMP_NTZ = Atomic("timestamp_ntz")

CALENDAR_INTERVAL = Atomic("interval")
VARIANT = Atomic("variant")
"""Only within a query."""

INTEGRALS = (TINYINT, SMALLINT, INT, BIGINT)
"""From narrow to wide."""
FLOATS = (FLOAT, DOUBLE)
DATETIMES = (DATE, TIMESTAMP_NTZ, TIMESTAMP)
"""From narrow to wide."""
MAX_PRECISION = 38


class IntervalType(DataType, frozen=True):
    """A span of years and months, or of days to seconds. The fields are lower-case and singular."""

    start: str
    end: str

    def __str__(self) -> str:
        return f"interval {self.start}" + (f" to {self.end}" if self.end != self.start else "")

    @property
    def is_year_month(self) -> bool:
        return self.start in ("year", "month")


INTERVALS = tuple(
    IntervalType(start, end)
    for fields in (("year", "month"), ("day", "hour", "minute", "second"))
    for index, start in enumerate(fields)
    for end in fields[index:]
)


def is_numeric(data_type: DataType) -> bool:
    return isinstance(data_type, DecimalType) or data_type in INTEGRALS or data_type in FLOATS


def is_interval(data_type: DataType) -> bool:
    return isinstance(data_type, IntervalType) or data_type == CALENDAR_INTERVAL


def is_temporal(data_type: DataType) -> bool:
    return data_type in DATETIMES or is_interval(data_type)


def is_nested(data_type: DataType) -> bool:
    return isinstance(data_type, ArrayType | MapType | StructType)


def has_map(data_type: DataType) -> bool:
    """Such values cannot be compared or sorted."""
    if isinstance(data_type, ArrayType):
        return has_map(data_type.element)
    if isinstance(data_type, StructType):
        return any(has_map(field.type) for field in data_type)
    return isinstance(data_type, MapType) or data_type == VARIANT
