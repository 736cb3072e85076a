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
_MOST_TEXTS = 1000
"""With more distinct texts, the most frequent say little."""
_EPOCH = datetime(1970, 1, 1)


class Bar(msgspec.Struct, frozen=True):
    label: str
    count: int


class Histogram(msgspec.Struct, frozen=True):
    of: Literal["values", "ranges", "lengths"]
    bars: list[Bar]
    others: int = 0
    """The values that no bar has: rarer ones, NaN and infinities."""


class Tally(msgspec.Struct):
    """What a scan has counted in one column."""

    distinct: int = 0
    frequent: list[tuple[str, int]] = []
    """The most frequent values are among these."""
    by_bar: dict[int | None, int] = {}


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

    def bar_sql(self, column: str) -> str:
        measure, width = measure_sql(column, self.data_type), self._width or 1.0
        if self._is_whole:
            fits = abs(self.low) + abs(self.high) < 2**62
            position = (
                f"(cast({measure} as {'bigint' if fits else 'decimal(21, 0)'}) - ({self.low})) div {width}"
            )
        else:
            position = f"floor(double({measure}) / {width!r}D - ({self.low / width!r}D))"
        return f"if({measure} is null, null, int(greatest(0, least({position}, {self._count - 1}))))"

    def histogram(self, counts: Mapping[int | None, int]) -> Histogram:
        bars = []
        for at in range(self._count):
            if self._is_whole:
                ends = self.low + at * self._width, min(self.low + (at + 1) * self._width - 1, self.high)
            else:
                ends = self._edge(at), self._edge(at + 1)
            bars.append(Bar(" to ".join(dict.fromkeys(map(self._text, ends))), counts.get(at, 0)))
        has_range = types.is_numeric(self.data_type) or self.data_type in types.DATETIMES
        return Histogram("ranges" if has_range else "lengths", bars, counts.get(None, 0))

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


def ranges_of(data_type: DataType, low: float | None, high: float | None) -> Ranges | None:
    """`low` and `high` are those of `measure_sql`."""
    if low is None or high is None:
        return None
    return (
        Ranges(data_type, low, high) if isinstance(low, int) else Ranges(data_type, float(low), float(high))
    )


def histogram_of(data_type: DataType, tally: Tally, ranges: Ranges | None, total: int) -> Histogram | None:
    """`total` is without nulls."""
    is_plain = types.is_numeric(data_type) or data_type in (types.STRING, types.BOOLEAN, types.DATE)
    if is_plain and 0 < tally.distinct <= (_MOST_TEXTS if data_type == types.STRING else BARS):
        frequent = sorted(tally.frequent, key=lambda item: (-item[1], item[0]))[:BARS]
        bars = [Bar(shortened(text), count) for text, count in frequent]
        return Histogram("values", bars, total - sum(bar.count for bar in bars))
    return ranges.histogram(tally.by_bar) if ranges else None


def shortened(text: str) -> str:
    return text if len(text) <= LONGEST_TEXT else text[:LONGEST_TEXT] + "..."
