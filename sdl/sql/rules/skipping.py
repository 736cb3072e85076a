"""Once an argument is null, Spark evaluates no later one for most functions, so those cannot fail."""

import re
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from sdl.sql import types as t
from sdl.sql.rules.templates import failing_only_if, let, without_texts
from sdl.sql.rules.value import Value

_DIVISIONS = "/ % div mod pmod"
_NULL_GIVES_NULL = frozenset(
    f"""{_DIVISIONS} + - * & | ^ << >> >>> atan2 conv hypot log pow power shiftleft shiftright
    shiftrightunsigned width_bucket bit_get getbit
    contains endswith find_in_set format_number ilike instr left levenshtein like lpad overlay regexp
    regexp_count regexp_extract regexp_extract_all regexp_instr regexp_like regexp_replace regexp_substr
    repeat replace right rlike rpad split split_part startswith substr substring substring_index translate
    add_months convert_timezone date_add date_diff date_sub dateadd datediff from_utc_timestamp make_date
    make_dt_interval make_interval make_timestamp make_timestamp_ltz make_timestamp_ntz make_ym_interval
    months_between next_day timediff timestampadd timestampdiff to_utc_timestamp
    [] array_contains array_except array_intersect array_position array_remove array_union arrays_overlap
    element_at get map_contains_key map_from_arrays sequence slice try_element_at""".split()
)
_COLUMN = re.compile(r"[a-zA-Z]\w*_\d+w?\b")


def apply_skipping(name: str, args: Sequence[Value], body: Callable[..., Value]) -> Value:
    if name not in _NULL_GIVES_NULL:
        return body(*args)
    if name in _DIVISIONS.split() and not t.is_temporal(args[0].type):
        return skipping(args[::-1], lambda divisor, dividend: body(dividend, divisor))
    return skipping(args, body)


def skipping(args: Sequence[Value], body: Callable[..., Value], start: int = 1) -> Value:
    """The result of a `body` that is null if any argument is."""
    index = next((index for index in range(start, len(args)) if _needs_guard(args, index)), None)
    if index is None:
        return body(*args)
    results = []

    def guarded(*names: str) -> str:
        earlier = [replace(value, sql=name) for value, name in zip(args, names, strict=False)]
        given = " AND ".join(f"{value} IS NOT NULL" for value in earlier if not value.is_constant)
        own = replace(args[index], sql=failing_only_if(given, args[index].sql))
        results.append(skipping([*earlier, own, *args[index + 1 :]], body, index + 1))
        return results[-1].sql

    sql = let(args[:index], guarded)
    return replace(results[0], sql=sql)


def _needs_guard(args: Sequence[Value], index: int) -> bool:
    """An overflow of integers goes unguarded, as plain arithmetic must stay plain."""
    sql = args[index].sql
    if "error(" not in sql or "(SELECT " in sql or all(value.is_constant for value in args[:index]):
        return False
    # What reads no column is computed once, ahead of the query.
    return bool(_COLUMN.search(without_texts(sql)))
