"""Spark's options for using several connections at once."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from itertools import pairwise
from typing import Any, NamedTuple

from sdl.config.model import Text
from sdl.dataobjects.databases import conditions
from sdl.dataobjects.databases.columns import Column, find
from sdl.dataobjects.databases.dialects.base import Database
from sdl.errors import SdlError
from sdl.sql import types

_MOST_CONNECTIONS = 10_000


class Split(NamedTuple):
    key: Column
    parts: Sequence[str]
    """Conditions on it, of which each row meets just one."""


def most_connections(tuning: Mapping[str, Text]) -> int | None:
    given = tuning.get("numpartitions")
    if given is not None and not (given.isdecimal() and 0 < int(given) <= _MOST_CONNECTIONS):
        raise SdlError(f"numPartitions must be a whole number from 1 to {_MOST_CONNECTIONS:,}", given.span)
    return int(given) if given else None


def split(
    database: Database, tuning: Mapping[str, Text], select: str, columns: Sequence[Column]
) -> Split | None:
    """None where the query is to be read in one piece."""
    name = tuning.get("partitioncolumn")
    if not (name and (key := find(columns, name)) and key.compared) or re.search(r"\sLIMIT \d+$", select):
        return None
    if not (types.is_numeric(key.type) or key.type in types.DATETIMES):
        raise SdlError(f"the partitionColumn is a {key.type}, and no number, date or timestamp", name.span)
    count = most_connections(tuning)
    if not (count and "lowerbound" in tuning and "upperbound" in tuning):
        raise SdlError("partitionColumn needs lowerBound, upperBound and numPartitions", name.span)
    low, high = (_bound(tuning[option], key) for option in ("lowerbound", "upperbound"))
    cuts = sorted({low + (high - low) * at // count for at in range(1, count)})
    if not cuts:
        return None
    value, ends = database.quoted(key.name), [database.literal(cut, key) for cut in cuts]
    inner = (f"{value} >= {start} AND {value} < {end}" for start, end in pairwise(ends))
    return Split(key, [f"{value} < {ends[0]} OR {value} IS NULL", *inner, f"{value} >= {ends[-1]}"])


def _bound(text: Text, key: Column) -> Any:
    try:
        value = conditions.value_of(text, key.type)
        return int(value) if isinstance(value, Decimal) else value
    except (ValueError, ArithmeticError):
        raise SdlError(f'"{text}" is no {key.type}, as the partitionColumn is', text.span) from None
