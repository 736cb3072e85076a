"""Filters and partition values as the WHERE clause of a database."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal

from sdl.dataobjects.databases.columns import Column, find
from sdl.dataobjects.databases.dialects.base import Database
from sdl.dataobjects.partition_values import is_spelled
from sdl.engines.demand import Comparison, Condition, Junction, Value
from sdl.sql import types
from sdl.sql.types import DataType, DecimalType
from sdl.storage.partitions import Partition

_LONGEST_LIST = 1000


def where(database: Database, columns: Sequence[Column], condition: Condition) -> str | None:
    """Admits at least the rows that meet the condition. None admits all."""
    if isinstance(condition, Junction):
        parts = [where(database, columns, part) for part in condition.parts]
        known = [part for part in parts if part]
        if not known or (condition.operator == "OR" and len(known) < len(parts)):
            return None
        return joined(condition.operator, known)
    if condition is None or not (column := find(columns, condition.column)):
        return None
    if not condition.values:
        return f"{column.nullness.format(database.quoted(column.name))} {condition.operator}"
    # The order of texts depends on a collation.
    if column.compared is None or (column.type == types.STRING and condition.operator != "IN"):
        return None
    values = condition.values
    if any(isinstance(value, str) and "\0" in value for value in values):
        return None
    lists = (values[at : at + _LONGEST_LIST] for at in range(0, len(values), _LONGEST_LIST))
    return joined("OR", [database.comparison(column, condition._replace(values=part)) for part in lists])


def joined(operator: str, parts: Sequence[str]) -> str:
    """As a balanced tree, since databases limit the depth of an expression."""
    if len(parts) == 1:
        return parts[0]
    half = len(parts) // 2
    return f"({joined(operator, parts[:half])} {operator} {joined(operator, parts[half:])})"


def can_partition_by(column: Column) -> bool:
    is_exact = column.type in (types.STRING, types.BOOLEAN, *types.INTEGRALS, *types.DATETIMES)
    return column.compared is not None and (is_exact or isinstance(column.type, DecimalType))


def in_partitions(database: Database, columns: Sequence[Column], partitions: Sequence[Partition]) -> str:
    """Exactly their rows. The values are canonical; one that its column cannot hold matches nothing."""
    by_name = {column.name.lower(): column for column in columns}
    last_values: dict[tuple[tuple[Comparison, ...], str], list[Value]] = defaultdict(list)
    cases = []
    for partition in partitions:
        named = [(by_name[name.lower()], text) for name, text in partition.items()]
        if all(is_spelled(text, column.type) and "\0" not in (text or "") for column, text in named):
            *leading, last = (_equal(column, text) for column, text in named)
            if last.values:
                last_values[tuple(leading), last.column] += last.values
            else:
                cases.append(Junction("AND", (*leading, last)))
    for (first, name), values in last_values.items():
        cases.append(Junction("AND", (*first, Comparison(name, "IN", tuple(values)))))
    if not cases:
        return "1 = 0"
    sql = where(database, columns, Junction("OR", tuple(cases)))
    assert sql
    return sql


def _equal(column: Column, text: str | None) -> Comparison:
    if text is None:
        return Comparison(column.name, "IS NULL")
    return Comparison(column.name, "IN", (value_of(text, column.type),))


def value_of(text: str, data_type: DataType) -> Value:
    if data_type in types.DATETIMES:
        moment = datetime.fromisoformat(text).replace(tzinfo=None)
        return moment.date() if data_type == types.DATE else moment
    if data_type == types.BOOLEAN:
        return text == "true"
    return text if data_type == types.STRING else Decimal(text)
