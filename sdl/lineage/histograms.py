"""How the values of each type are measured and put into bars."""

from __future__ import annotations

import math
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

import msgspec

from sdl.sql import types
from sdl.sql.types import ArrayType, DataType, MapType

BARS = 10
LONGEST_TEXT = 80
_MOST_COUNTED = 1000
"""With more distinct texts, the most frequent say little, and counting each takes memory."""
_EPOCH = datetime(1970, 1, 1)


class Bar(msgspec.Struct, frozen=True):
    label: str
    count: int


class Histogram(msgspec.Struct, frozen=True):
    of: Literal["values", "ranges", "lengths"]
    bars: list[Bar]
    others: int = 0
    """The values that no bar has: rarer ones, NaN and infinities."""


def text_sql(column: str, data_type: DataType) -> str:
    if types.is_nested(data_type):
        return f"to_json({column})"
    return f"hex({column})" if data_type == types.BINARY else f"cast({column} as string)"


def measure_sql(column: str, data_type: DataType) -> str | None:
    """Spark SQL for a finite number by which values are put into ranges."""
    if data_type in types.FLOATS:
        return f"if(abs({column}) < double('inf'), cast({column} as double), null)"
    if types.is_numeric(data_type):
        return column
    if data_type == types.DATE:
        return f"unix_date({column})"
    if data_type in types.DATETIMES:
        return f"timestampdiff(second, timestamp_ntz '{_EPOCH}', cast({column} as timestamp_ntz))"
    if isinstance(data_type, ArrayType | MapType):
        return f"if({column} is null, null, size({column}))"
    return f"length({column})" if data_type in (types.STRING, types.BINARY) else None


class Values(NamedTuple):
    """The most frequent."""

    data_type: DataType

    def key_sql(self, column: str) -> str:
        return text_sql(column, self.data_type)

    def histogram(self, counts: Mapping[str, int], total: int) -> Histogram:
        frequent = sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:BARS]
        bars = [Bar(shortened(text), count) for text, count in frequent]
        return Histogram("values", bars, total - sum(bar.count for bar in bars))


class Ranges(NamedTuple):
    """Of equal width. Whole numbers have both ends in their range; others have the lower one."""

    data_type: DataType
    low: float
    high: float

    @property
    def _is_whole(self) -> bool:
        return isinstance(self.low, int)

    @property
    def _width(self) -> float:
        # Divided first, as the difference of two doubles can overflow.
        return (self.high - self.low) // BARS + 1 if self._is_whole else self.high / BARS - self.low / BARS

    @property
    def _count(self) -> int:
        return (
            int((self.high - self.low) // self._width) + 1 if self._is_whole else BARS if self._width else 1
        )

    def key_sql(self, column: str) -> str:
        measure, width = measure_sql(column, self.data_type), self._width or 1.0
        if self._is_whole:
            fits = abs(self.low) + abs(self.high) < 2**62
            position = (
                f"(cast({measure} as {'bigint' if fits else 'decimal(21, 0)'}) - ({self.low})) div {width}"
            )
        else:
            position = f"floor(double({measure}) / {width!r}D - ({self.low / width!r}D))"
        return (
            f"if({measure} is null, null, cast(greatest(0, least({position}, {self._count - 1})) as string))"
        )

    def histogram(self, counts: Mapping[str, int], total: int) -> Histogram:
        bars = []
        for at in range(self._count):
            if self._is_whole:
                ends = self.low + at * self._width, min(self.low + (at + 1) * self._width - 1, self.high)
            else:
                ends = self._edge(at), self._edge(at + 1)
            bars.append(Bar(" to ".join(dict.fromkeys(map(self._text, ends))), counts.get(str(at), 0)))
        has_range = types.is_numeric(self.data_type) or self.data_type in types.DATETIMES
        return Histogram("ranges" if has_range else "lengths", bars, total - sum(counts.values()))

    def _edge(self, at: int) -> float:
        return self.low * (1 - at / BARS) + self.high * (at / BARS) if self._width else self.low

    def _text(self, number: float) -> str:
        with suppress(OverflowError):  # Python's calendar is shorter.
            if self.data_type == types.DATE:
                return str((_EPOCH + timedelta(days=number)).date())
            if self.data_type in types.DATETIMES:
                return str(_EPOCH + timedelta(seconds=number))
        if self._is_whole:
            return str(number)
        beyond_width = math.log10(abs(number)) - math.log10(self._width) if number and self._width else 0
        return f"{number:.{min(17, max(6, math.ceil(beyond_width) + 3))}g}"


def plan(data_type: DataType, distinct: int, low: float | None, high: float | None) -> Values | Ranges | None:
    """`low` and `high` are those of `measure_sql`."""
    if not distinct or isinstance(data_type, types.StructType):
        return None
    has_few = distinct <= (_MOST_COUNTED if data_type == types.STRING else BARS)
    if has_few and not (types.is_nested(data_type) or data_type == types.BINARY):
        return Values(data_type)
    if low is None or high is None:
        return None
    return (
        Ranges(data_type, low, high) if isinstance(low, int) else Ranges(data_type, float(low), float(high))
    )


def shortened(text: str) -> str:
    return text if len(text) <= LONGEST_TEXT else text[:LONGEST_TEXT] + "..."
