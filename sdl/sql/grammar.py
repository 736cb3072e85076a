"""Where Spark's grammar differs from sqlglot's: which nodes exist, and how operators bind."""

from collections.abc import Iterable

from sqlglot import exp

from sdl.sql.errors import NotAQuery, SqlError, Unsupported
from sdl.sql.positions import span_of

OPERATORS: dict[type[exp.Expr], str] = {
    exp.Mul: "*",
    exp.Div: "/",
    exp.Mod: "%",
    exp.IntDiv: "div",
    exp.Add: "+",
    exp.Sub: "-",
    exp.DPipe: "||",
    exp.BitwiseLeftShift: "<<",
    exp.BitwiseRightShift: ">>",
    exp.Distance: ">>>",
    exp.BitwiseAnd: "&",
    exp.BitwiseXor: "^",
    exp.BitwiseOr: "|",
}
COMPARISONS: dict[type[exp.Expr], str] = {
    exp.EQ: "=",
    exp.NEQ: "!=",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
    exp.NullSafeEQ: "<=>",
    exp.NullSafeNEQ: "is distinct from",
}
_LEVELS = (("|",), ("^",), ("&",), ("<<", ">>", ">>>"), ("+", "-", "||"), ("*", "/", "%", "div"))
_STRENGTH = {
    kind: strength for strength, level in enumerate(_LEVELS) for kind in OPERATORS if OPERATORS[kind] in level
}
_PREDICATES = (exp.Predicate, exp.RegexpLike, exp.Escape, exp.Not)

_CLAUSES = "expressions distinct from_ joins laterals pivots where group having qualify windows"
_MODIFIERS = "with_ order sort cluster distribute limit offset"
_ARGUMENTS: dict[type[exp.Expr], str] = {
    **dict.fromkeys([*OPERATORS, *COMPARISONS], "this expression safe"),
    **dict.fromkeys([exp.And, exp.Or, exp.Dot, exp.Escape, exp.Filter, exp.WithinGroup], "this expression"),
    exp.Kwarg: "this expression",
    **dict.fromkeys([exp.Like, exp.ILike, exp.RegexpLike, exp.Is], "this expression negate"),
    **dict.fromkeys([exp.Not, exp.Neg, exp.BitwiseNot, exp.Paren, exp.Boolean, exp.Var, exp.Exists], "this"),
    **dict.fromkeys([exp.IgnoreNulls, exp.RespectNulls, exp.Any, exp.All], "this"),
    **dict.fromkeys([exp.From, exp.Where, exp.Having, exp.Qualify], "this"),
    **dict.fromkeys([exp.Anonymous, exp.Lambda, exp.Bracket, exp.Aliases], "this expressions"),
    **dict.fromkeys([exp.Tuple, exp.Distinct, exp.Rollup, exp.Cube, exp.GroupingSets], "expressions"),
    **dict.fromkeys([exp.Order, exp.Sort, exp.Cluster, exp.Distribute], "expressions"),
    **dict.fromkeys([exp.Limit, exp.Offset], "expression"),
    **dict.fromkeys([exp.Alias, exp.PivotAlias, exp.CTE], "this alias"),
    **dict.fromkeys([exp.Cast, exp.TryCast], "this to safe"),
    **dict.fromkeys([exp.Union, exp.Intersect, exp.Except], f"this expression distinct {_MODIFIERS}"),
    exp.Between: "this low high",
    exp.Case: "this ifs default",
    exp.Column: "this table db catalog",
    exp.DataType: "this kind",
    exp.Group: "expressions all rollup cube grouping_sets",
    exp.Identifier: "this quoted",
    exp.If: "this true",
    exp.In: "this expressions query",
    exp.Join: "this on using side kind method pivots",
    exp.Lateral: "this view outer alias",
    exp.Literal: "this is_string",
    exp.Null: "",
    exp.Ordered: "this desc nulls_first",
    exp.Pivot: "expressions fields unpivot include_nulls alias columns pivot_column_naming",
    exp.Select: f"{_CLAUSES} {_MODIFIERS}",
    exp.Star: "except_",
    exp.Subquery: f"this alias pivots joins {_MODIFIERS}",
    exp.Table: "this alias pivots joins sample",
    exp.TableSample: "percent size",
    exp.TableAlias: "this columns",
    exp.Values: "expressions alias joins",
    exp.Window: "this partition_by order spec alias over",
    exp.WindowSpec: "kind start start_side end end_side",
    exp.With: "expressions recursive",
}
_KNOWN = {kind: frozenset(arguments.split()) for kind, arguments in _ARGUMENTS.items()}


def check_nodes(nodes: Iterable[exp.Expr]) -> None:
    """Refuses a node, or a part of one, whose meaning in Spark is not known here."""
    for node in nodes:
        known = _KNOWN.get(type(node))
        if known is None:
            raise _unknown(node, node.key)
        if not known.issuperset(node.args):
            for key, value in node.args.items():
                if value and key not in known:
                    raise _unknown(node, key)
        if type(node) in COMPARISONS and isinstance(node.expression, _PREDICATES):
            if isinstance(node.expression, exp.Any | exp.All):
                raise SqlError(
                    "Spark SQL has no comparison with ANY or ALL", span_of(node), "use IN or EXISTS"
                )
            if not isinstance(node.expression, exp.Exists):
                raise SqlError("a chain of comparisons needs parentheses", span_of(node))


def _unknown(node: exp.Expr, key: str) -> SqlError:
    if key == "collate":
        return Unsupported("COLLATE", span_of(node), "compare with lower(…)")
    if isinstance(node, exp.Table) and key in ("db", "catalog"):
        name = ".".join(part.name for part in node.parts)
        return NotAQuery(
            f'"{name}" is not an input', span_of(node), "a query reads its inputs by their names"
        )
    part = node.args.get(key)
    node = part if isinstance(part, exp.Expr) else node
    return SqlError(f"syntax error: this is not Spark SQL ({key.rstrip('_')})", span_of(node))


def regroup_operators(nodes: list[exp.Expr]) -> None:
    """Rebuilds each run of operators with Spark's precedence, where sqlglot's may differ."""
    tops = [node for node in nodes if type(node) in OPERATORS and type(node.parent) not in OPERATORS]
    for top in tops:
        if type(top.this) not in OPERATORS and type(top.expression) not in OPERATORS:
            continue
        run = _in_written_order(top)
        if any(_STRENGTH[type(node)] < 4 or type(node) is exp.DPipe for node in run[1::2]):
            placeholder = top.replace(exp.Null())
            placeholder.replace(_grouped(run, 0))


def _in_written_order(top: exp.Expr) -> list[exp.Expr]:
    """Operands and operators in turn."""
    run, pending = [], [(top, False)]
    while pending:
        node, is_expanded = pending.pop()
        if is_expanded or type(node) not in OPERATORS:
            run.append(node)
        else:
            pending += [(node.expression, False), (node, True), (node.this, False)]
    return run


def _grouped(run: list[exp.Expr], strength: int) -> exp.Expr:
    if len(run) == 1:
        return run[0]
    cuts = [index for index in range(1, len(run), 2) if _STRENGTH[type(run[index])] == strength]
    ends = [*cuts, len(run)]
    tree = _grouped(run[: ends[0]], strength + 1)
    for cut, end in zip(cuts, ends[1:], strict=True):
        tree = type(run[cut])(this=tree, expression=_grouped(run[cut + 1 : end], strength + 1))
    return tree
