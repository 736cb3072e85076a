"""What one query needs of rows that lie elsewhere, such as in a database."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import date
from decimal import Decimal
from typing import Literal, NamedTuple

Value = bool | int | Decimal | str | date
"""A `datetime` has no zone; for a timestamp column it is in UTC."""
Operator = Literal["IN", "<", "<=", ">", ">=", "IS NULL", "IS NOT NULL"]


class Comparison(NamedTuple):
    column: str
    operator: Operator
    values: tuple[Value, ...] = ()


class Junction(NamedTuple):
    operator: Literal["AND", "OR"]
    parts: tuple[Comparison | Junction, ...]


Condition = Comparison | Junction | None
"""None admits every row."""


def all_of(conditions: Iterable[Condition]) -> Condition:
    parts = tuple(dict.fromkeys(filter(None, conditions)))
    return Junction("AND", parts) if len(parts) > 1 else next(iter(parts), None)


def any_of(conditions: Iterable[Condition]) -> Condition:
    parts = dict.fromkeys(conditions)
    if None in parts:
        return None
    return next(iter(parts)) if len(parts) == 1 else Junction("OR", tuple(filter(None, parts)))


class Demand(NamedTuple):
    """It may be answered with more columns and rows: the query still applies its own filters."""

    columns: tuple[str, ...]
    condition: Condition = None
    limit: int | None = None

    def covers(self, other: Demand) -> bool:
        has_rows = self.condition in (None, other.condition)
        has_rows &= self.limit is None or (other.limit is not None and other.limit <= self.limit)
        return has_rows and set(other.columns) <= set(self.columns)
