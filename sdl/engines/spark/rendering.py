"""Our trees as Spark SQL text.

sqlglot's generator rewrites what it takes Spark to lack, such as QUALIFY and a nested WITH. This one writes
each node of `sdl.sql.grammar` as it stands.
"""

import re
from collections.abc import Callable, Iterable
from typing import Any

from sqlglot import exp

from sdl.sql.grammar import COMPARISONS, OPERATORS

_INFIXES: dict[type[exp.Expr], str] = {**OPERATORS, **COMPARISONS, exp.And: "AND", exp.Or: "OR"}
_MATCHES: dict[type[exp.Expr], str] = {exp.Like: "LIKE", exp.ILike: "ILIKE", exp.RegexpLike: "RLIKE"}
_OPEN_ENDED = (*_INFIXES, *_MATCHES, exp.Is, exp.In, exp.Between, exp.Escape, exp.Not)
"""As operands, these need parentheses."""
_SORTS = {"order": "ORDER BY", "cluster": "CLUSTER BY", "distribute": "DISTRIBUTE BY", "sort": "SORT BY"}


def quote_name(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def quote_text(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def render(node: exp.Expr) -> str:
    return _RENDERERS[type(node)](node)


def _words(*parts: object) -> str:
    return " ".join(str(part) for part in parts if part)


def _listed(nodes: Iterable[exp.Expr] | None, separator: str = ", ") -> str:
    return separator.join(map(render, nodes or ()))


def _part(node: exp.Expr, key: str, before: str = "") -> str:
    found = node.args.get(key)
    if not found:
        return ""
    return _words(before, _listed(found) if isinstance(found, list) else render(found))


def _operand(node: exp.Expr) -> str:
    return f"({render(node)})" if isinstance(node, _OPEN_ENDED) else render(node)


def _infix(node: exp.Expr) -> str:
    """A run of one operator is followed in a loop and gets no parentheses, as it may be long."""
    kind, operands = type(node), [node.expression]
    while type(node.this) is kind and kind not in COMPARISONS:
        node = node.this
        operands.append(node.expression)
    return f" {_INFIXES[kind]} ".join(map(_operand, [node.this, *reversed(operands)]))


def _match(node: exp.Expr) -> str:
    word = _words(node.args.get("negate") and "NOT", _MATCHES[type(node)])
    return f"{_operand(node.this)} {word} {_operand(node.expression)}"


def _enclosed(node: exp.Expr) -> str:
    return render(node) if isinstance(node, exp.Paren | exp.Tuple | exp.Subquery) else f"({render(node)})"


def _in(node: exp.In) -> str:
    query = node.args.get("query")
    return f"{_operand(node.this)} IN {_enclosed(query) if query else f'({_listed(node.expressions)})'}"


def _negative(node: exp.Neg) -> str:
    # Spark reads the sign as a part of a number, so that -2147483648 is an int.
    operand = _operand(node.this)
    return f"-{operand}" if operand[0].isdigit() else f"(- {operand})"


def _prefixed(node: exp.BitwiseNot) -> str:
    """`lexing` spells `+a` as `~-a`, and `~a` as `~~a`."""
    return f"({'+' if isinstance(node.this, exp.Neg) else '~'} {_operand(node.this.this)})"


def _identifier(node: exp.Identifier) -> str:
    """A bare name stays bare: it may be a word such as `current_date`, or a unit of time."""
    return (
        node.name if not node.quoted and re.fullmatch(r"\w+", node.name, re.ASCII) else quote_name(node.name)
    )


def _case(node: exp.Case) -> str:
    branches = (f"WHEN {render(when.this)} THEN {render(when.args['true'])}" for when in node.args["ifs"])
    return _words("CASE", _part(node, "this"), *branches, _part(node, "default", "ELSE"), "END")


def _lambda(node: exp.Lambda) -> str:
    parameters = _listed(node.expressions)
    return f"{f'({parameters})' if len(node.expressions) > 1 else parameters} -> {render(node.this)}"


def _ordered(node: exp.Ordered) -> str:
    nulls = "NULLS FIRST" if node.args.get("nulls_first") else "NULLS LAST"
    return _words(render(node.this), node.args.get("desc") and "DESC", nulls)


def _window_body(node: exp.Window) -> str:
    parts = _part(node, "partition_by", "PARTITION BY"), _part(node, "order"), _part(node, "spec")
    return f"({_words(_part(node, 'alias'), *parts)})"


def _window_frame(node: exp.WindowSpec) -> str:
    def bound(key: str) -> str:
        value = node.args[key]
        return _words(value if isinstance(value, str) else _operand(value), node.args.get(f"{key}_side"))

    bounds = f"BETWEEN {bound('start')} AND {bound('end')}" if node.args.get("end") else bound("start")
    return f"{node.args['kind']} {bounds}"


def _grouping_item(node: exp.Expr) -> str:
    """`lexing` has put parentheses around each item of a ROLLUP or CUBE."""
    return render(node.this if isinstance(node, exp.Paren) and isinstance(node.this, exp.Tuple) else node)


def _subtotals(node: exp.Expr) -> str:
    items = ", ".join(map(_grouping_item, node.expressions))
    return f"{node.key.upper()}({items})" if items else f"WITH {node.key.upper()}"


def _group(node: exp.Group) -> str:
    if node.args.get("all"):
        return "GROUP BY ALL"
    trailing = (item for key in ("grouping_sets", "rollup", "cube") for item in node.args.get(key) or ())
    return _words("GROUP BY", _listed(node.expressions), _listed(trailing))


def _relation(node: exp.Expr, text: str) -> str:
    """A source of rows, with what follows its name."""
    pivots, joins = (_listed(node.args.get(key), " ") for key in ("pivots", "joins"))
    return _words(text, _part(node, "sample"), _part(node, "alias", "AS"), pivots, joins)


def _sample(node: exp.TableSample) -> str:
    amount = f"{_part(node, 'size')} ROWS" if node.args.get("size") else f"{_part(node, 'percent')} PERCENT"
    return f"TABLESAMPLE ({amount})"


def _values(node: exp.Values) -> str:
    rows = f"VALUES {_listed(node.expressions)}"
    is_whole_query = not isinstance(node.parent, exp.From | exp.Join)
    return _relation(node, rows if is_whole_query or node.args.get("alias") else f"({rows})")


def _lateral(node: exp.Lateral) -> str:
    if not node.args.get("view"):
        return _relation(node, f"LATERAL {render(node.this)}")
    alias = node.args.get("alias") or exp.TableAlias()
    start = "LATERAL VIEW OUTER" if node.args.get("outer") else "LATERAL VIEW"
    return _words(
        start, render(node.this), _part(alias, "this") or "_sdl_view", _part(alias, "columns", "AS")
    )


def _join(node: exp.Join) -> str:
    using = node.args.get("using") and f"USING ({_listed(node.args['using'])})"
    kind = _words(node.method, node.side, node.kind, "JOIN")
    return _words(
        kind, render(node.this), _part(node, "on", "ON"), using, _listed(node.args.get("pivots"), " ")
    )


def _pivot(node: exp.Pivot) -> str:
    nulls = node.args.get("include_nulls") and "INCLUDE NULLS"
    start = _words("UNPIVOT", nulls) if node.args.get("unpivot") else "PIVOT"
    body = f"({_listed(node.expressions)} FOR {_listed(node.args['fields'])})"
    return _words(start, body, _part(node, "alias", "AS"))


def _with_modifiers(node: exp.Expr, body: str) -> str:
    sorts = []
    for key, words in _SORTS.items():
        if clause := node.args.get(key):
            has_direction = key in ("order", "sort")
            items = (
                i if has_direction or not isinstance(i, exp.Ordered) else i.this for i in clause.expressions
            )
            sorts.append(f"{words} {_listed(items)}")
    return _words(_part(node, "with_"), body, *sorts, _part(node, "limit"), _part(node, "offset"))


def _select(node: exp.Select) -> str:
    windows = ", ".join(f"{render(w.this)} AS {_window_body(w)}" for w in node.args.get("windows") or ())
    body = _words(
        "SELECT DISTINCT" if node.args.get("distinct") else "SELECT",
        _listed(node.expressions),
        _part(node, "from_"),
        *(_listed(node.args.get(key), " ") for key in ("joins", "laterals", "pivots")),
        *(_part(node, key) for key in ("where", "group", "having")),
        windows and f"WINDOW {windows}",
        _part(node, "qualify"),
    )
    return _with_modifiers(node, body)


def _set_operation(node: exp.SetOperation) -> str:
    """sqlglot has nested a run of these from the left, so Spark is left to give INTERSECT its precedence."""
    later = []
    part: exp.Expr = node
    while isinstance(part, exp.SetOperation):
        word = f"{part.key.upper()} {'DISTINCT' if part.args.get('distinct') else 'ALL'}"
        later.append(f"{word} {render(part.expression)}")
        part = part.this
    return _with_modifiers(node, _words(render(part), *reversed(later)))


def _after(words: str, key: str = "this") -> Callable[[exp.Expr], str]:
    return lambda node: _part(node, key, words)


_RENDERERS: dict[type[exp.Expr], Callable[[Any], str]] = {
    **dict.fromkeys(_INFIXES, _infix),
    **dict.fromkeys(_MATCHES, _match),
    **dict.fromkeys((exp.Union, exp.Intersect, exp.Except), _set_operation),
    **dict.fromkeys((exp.Rollup, exp.Cube), _subtotals),
    **dict.fromkeys((exp.Alias, exp.PivotAlias), lambda n: f"{render(n.this)} AS {render(n.args['alias'])}"),
    **dict.fromkeys((exp.Any, exp.All, exp.Exists), lambda n: f"{n.key.upper()} {_enclosed(n.this)}"),
    exp.Aliases: lambda n: f"{render(n.this)} AS ({_listed(n.expressions)})",
    exp.Anonymous: lambda n: f"{n.name}({_listed(n.expressions)})",
    exp.Between: lambda n: "{} BETWEEN {} AND {}".format(
        *(_operand(n.args[k]) for k in ("this", "low", "high"))
    ),
    exp.BitwiseNot: _prefixed,
    exp.Boolean: lambda n: "TRUE" if n.this else "FALSE",
    exp.Bracket: lambda n: f"{_operand(n.this)}[{_listed(n.expressions)}]",
    exp.Case: _case,
    exp.Cast: lambda n: f"CAST({render(n.this)} AS {n.to.args['kind']})",
    exp.Column: lambda n: _listed(n.parts, "."),
    exp.CTE: lambda n: f"{render(n.args['alias'])} AS ({render(n.this)})",
    exp.Distinct: _after("DISTINCT", "expressions"),
    exp.Dot: lambda n: f"{_operand(n.this)}.{render(n.expression)}",
    exp.Escape: lambda n: f"{render(n.this)} ESCAPE {render(n.expression)}",
    exp.Filter: lambda n: f"{render(n.this)} FILTER ({render(n.expression)})",
    exp.From: _after("FROM"),
    exp.Group: _group,
    exp.GroupingSets: lambda n: f"GROUPING SETS ({_listed(n.expressions)})",
    exp.Having: _after("HAVING"),
    exp.Identifier: _identifier,
    exp.IgnoreNulls: lambda n: f"{render(n.this)} IGNORE NULLS",
    exp.In: _in,
    exp.Is: lambda n: _words(_operand(n.this), "IS", n.args.get("negate") and "NOT", render(n.expression)),
    exp.Join: _join,
    exp.Kwarg: lambda n: f"{n.this.name} => {render(n.expression)}",
    exp.Lambda: _lambda,
    exp.Lateral: _lateral,
    exp.Limit: _after("LIMIT", "expression"),
    exp.Literal: lambda n: quote_text(n.name) if n.is_string else n.name,
    exp.Neg: _negative,
    exp.Not: lambda n: f"NOT {_operand(n.this)}",
    exp.Null: lambda n: "NULL",
    exp.Offset: _after("OFFSET", "expression"),
    exp.Order: _after("ORDER BY", "expressions"),
    exp.Ordered: _ordered,
    exp.Paren: lambda n: f"({render(n.this)})",
    exp.Pivot: _pivot,
    exp.Qualify: _after("QUALIFY"),
    exp.RespectNulls: lambda n: f"{render(n.this)} RESPECT NULLS",
    exp.Select: _select,
    exp.Star: lambda n: f"* EXCEPT ({_listed(n.args['except_'])})" if n.args.get("except_") else "*",
    exp.Subquery: lambda n: _with_modifiers(n, _relation(n, f"({render(n.this)})")),
    exp.Table: lambda n: _relation(n, render(n.this)),
    exp.TableAlias: lambda n: _part(n, "this") + (f"({_listed(n.columns)})" if n.columns else ""),
    exp.TableSample: _sample,
    exp.TryCast: lambda n: f"TRY_CAST({render(n.this)} AS {n.to.args['kind']})",
    exp.Tuple: lambda n: f"({_listed(n.expressions)})",
    exp.Values: _values,
    exp.Var: lambda n: n.name,
    exp.Where: _after("WHERE"),
    exp.Window: lambda n: f"{render(n.this)} OVER {_window_body(n)}",
    exp.WindowSpec: _window_frame,
    exp.With: lambda n: _words("WITH", n.recursive and "RECURSIVE", _listed(n.expressions)),
    exp.WithinGroup: lambda n: f"{render(n.this)} WITHIN GROUP ({render(n.expression)})",
}
