"""The OVER clause."""

from typing import NamedTuple

from msgspec.structs import replace
from sqlglot import exp

from sdl.errors import did_you_mean
from sdl.sql import types as t
from sdl.sql.analysis.expressions import Expressions
from sdl.sql.analysis.ordering import order_by, sort_key
from sdl.sql.analysis.scope import Reference
from sdl.sql.errors import SqlError, Unsupported
from sdl.sql.rules.call import Call, SortKey
from sdl.sql.rules.casts import cast
from sdl.sql.rules.registry import find_rules
from sdl.sql.rules.value import Value

_UP_TO_HERE = "BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW"
_EVERYTHING = "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING"


class Text(NamedTuple):
    sql: str
    name: str


def window_of(expressions: Expressions, node: exp.Expr, call: Call) -> Text:
    node = _definition(expressions, node)
    partition = [_key(expressions, key) for key in node.args.get("partition_by") or ()]
    if any(t.has_map(value.type) for value in partition):
        raise SqlError("a window cannot be partitioned by a map")
    ordered = node.args["order"].expressions if node.args.get("order") else ()
    keys = [sort_key(_key(expressions, key.this), key) for key in ordered]
    kind = find_rules(call.name)[0].kind
    if kind != "aggregate" and not keys:
        raise SqlError(f"{call.name} needs a window with ORDER BY")
    if spec := node.args.get("spec"):
        frame = _frame(expressions, spec, keys)
    else:
        frame = Text("", f"RANGE {_UP_TO_HERE}" if keys else _EVERYTHING)
    if kind == "ranking":
        if spec and frame.name != _own_frame(call):
            raise SqlError(f"{call.name} takes no window frame")
        frame = Text("", _own_frame(call))
    sql = f"PARTITION BY {', '.join(map(str, partition))}" if partition else ""
    # RANGE needs its sort key even if that is constant.
    order = order_by(keys) or (f" ORDER BY {keys[0]}" if keys else "")
    shown = [
        partition and f"PARTITION BY {', '.join(value.name for value in partition)}",
        keys and f"ORDER BY {', '.join(f'{key.value.name} {key.direction}' for key in keys)}",
        frame.name,
    ]
    return Text(f"{sql}{order} {frame.sql}".strip(), " ".join(part for part in shown if part))


def _key(expressions: Expressions, node: exp.Expr) -> Value:
    """As a column, since DuckDB sorts a window by nothing that is volatile, as `error` is."""
    mark = len(expressions.references)
    value = expressions.value(node)
    if value.is_constant or value.sql.isidentifier() or expressions.stages is None:
        return value
    column = expressions.stages.shared(value.sql, expressions.read_since(mark))
    expressions.references.append(Reference(column, node))
    return replace(value, sql=column)


def _definition(expressions: Expressions, node: exp.Expr) -> exp.Expr:
    seen = set()
    while reference := node.args.get("alias"):
        name = reference.name.lower()
        if any(node.args.get(part) for part in ("partition_by", "order", "spec")):
            raise SqlError("syntax error: a named window cannot be extended")
        if name not in expressions.named_windows or name in seen:
            hint = did_you_mean(name, expressions.named_windows)
            raise SqlError(f'unknown window "{reference.name}"', hint=hint)
        seen.add(name)
        node = expressions.named_windows[name]
    return node


def _own_frame(call: Call) -> str:
    """The frame that Spark shows for a function that takes none."""
    if call.name not in ("lag", "lead"):
        return f"{'RANGE' if call.name == 'cume_dist' else 'ROWS'} {_UP_TO_HERE}"
    offset = call.args[1].constant if len(call.args) > 1 else 1
    bound = f"{-offset if call.name == 'lag' and isinstance(offset, int) else offset} FOLLOWING"
    return f"ROWS BETWEEN {bound} AND {bound}"


def _frame(expressions: Expressions, spec: exp.Expr, keys: list[SortKey]) -> Text:
    unit = str(spec.args.get("kind")).upper()
    if unit not in ("ROWS", "RANGE"):
        raise SqlError("syntax error: a window frame starts with ROWS or RANGE")
    (start, first), (end, last) = (_bound(expressions, spec, side, unit, keys) for side in ("start", "end"))
    if start.name == "UNBOUNDED FOLLOWING" or end.name == "UNBOUNDED PRECEDING":
        raise SqlError("the window frame ends before it starts")
    if start.name == "CURRENT ROW" and end.sql.endswith("PRECEDING"):
        start = Text("0 PRECEDING", start.name)
    if end.name == "CURRENT ROW" and start.sql.endswith("FOLLOWING"):
        end = Text("0 FOLLOWING", end.name)
    if first is not None and last is not None and first > last:
        raise SqlError("the window frame ends before it starts")
    if unit == "RANGE" and not keys and not (start.name[0] == end.name[0] == "U"):
        raise SqlError("a RANGE frame needs a window with ORDER BY")
    return Text(f"{unit} BETWEEN {start.sql} AND {end.sql}", f"{unit} BETWEEN {start.name} AND {end.name}")


def _bound(
    expressions: Expressions, spec: exp.Expr, which: str, unit: str, keys: list[SortKey]
) -> tuple[Text, int | None]:
    """The bound, and its distance from the current row if that is a number."""
    bound, side = spec.args.get(which) or "CURRENT ROW", str(spec.args.get(f"{which}_side") or "").upper()
    if (side in ("PRECEDING", "FOLLOWING")) == (bound == "CURRENT ROW"):
        raise SqlError("syntax error: a frame's bound is CURRENT ROW, or ends in PRECEDING or FOLLOWING")
    if isinstance(bound, str):
        text = f"{bound.upper()} {side}".strip()
        return Text(text, text), None
    mark = len(expressions.references)
    offset = expressions.value(bound)
    if expressions.read_since(mark) or offset.constant is None:
        raise SqlError("a frame's bound must be a constant")
    if unit == "ROWS" and offset.type != t.INT:
        raise SqlError(f"the bound of a ROWS frame must be an int, not {offset.type}")
    name = f"{offset.name} {side}"
    if offset.type in t.INTEGRALS and offset.is_constant:
        distance = -offset.constant if side == "PRECEDING" else offset.constant
        sql = str(abs(distance)) if unit == "ROWS" else _range(expressions, offset, keys)
        return Text(f"{sql} {side}" if offset.constant >= 0 else _flipped(sql, side, unit), name), distance
    return Text(f"{offset if unit == 'ROWS' else _range(expressions, offset, keys)} {side}", name), None


def _flipped(sql: str, side: str, unit: str) -> str:
    """A negative bound, which DuckDB refuses."""
    other = "FOLLOWING" if side == "PRECEDING" else "PRECEDING"
    return f"{sql if unit == 'ROWS' else f'(- {sql})'} {other}"


def _range(expressions: Expressions, offset: Value, keys: list[SortKey]) -> str:
    if len(keys) != 1:
        raise SqlError("a RANGE frame with a distance needs exactly one sort key")
    key = keys[0].value.type
    if t.is_numeric(key) and t.is_numeric(offset.type):
        return cast(offset, key, expressions.settings).sql
    if key == t.DATE and offset.type == t.INT:
        return offset.sql
    if key not in t.DATETIMES or not t.is_interval(offset.type):
        raise SqlError(f"a RANGE frame over {key} cannot have a distance of {offset.type}")
    is_within_day = (
        offset.constant and offset.is_constant and not (offset.constant.months or offset.constant.days)
    )
    if key == t.TIMESTAMP and expressions.settings.time_zone != "UTC" and not is_within_day:
        raise Unsupported("a RANGE frame of a day or more over timestamps in a time zone other than UTC")
    return offset.sql
