"""Calls of scalar, aggregate and window functions."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace
from sqlglot import exp

from sdl.sql import types as t
from sdl.sql.analysis.expressions import Expressions, handles
from sdl.sql.analysis.ordering import sort_key
from sdl.sql.analysis.scope import Reference, located
from sdl.sql.analysis.stars import expand, star_of
from sdl.sql.analysis.windows import window_of
from sdl.sql.ddl import name_ddl
from sdl.sql.errors import SqlError, Unsupported
from sdl.sql.rules.call import Call, Clauses, Lambda, apply, overloads
from sdl.sql.rules.literals import default_value
from sdl.sql.rules.registry import Kind, find_rules
from sdl.sql.rules.value import Value, constant

TIME_WINDOWS = ("window", "session_window")

GROUPING_FUNCTIONS = ("grouping", "grouping_id")
_WRAPPERS = (exp.Window, exp.Filter, exp.IgnoreNulls, exp.RespectNulls, exp.WithinGroup)


class Written(NamedTuple):
    """A call and the clauses around it."""

    node: exp.Anonymous
    arguments: list[exp.Expr]
    distinct: bool
    around: dict[type[exp.Expr], exp.Expr]

    @property
    def name(self) -> str:
        return self.node.name.lower()


def read_call(node: exp.Expr) -> Written:
    around: dict[type[exp.Expr], exp.Expr] = {}
    while isinstance(node, _WRAPPERS):
        around[type(node)] = node
        node = node.this
    if not isinstance(node, exp.Anonymous):
        raise SqlError("syntax error: OVER, FILTER and the like must follow a function call")
    arguments = list(node.expressions)
    distinct = len(arguments) == 1 and isinstance(arguments[0], exp.Distinct)
    if distinct:
        arguments = list(arguments[0].expressions)
    if arguments and isinstance(arguments[-1], exp.IgnoreNulls | exp.RespectNulls):
        around[type(arguments[-1])] = arguments[-1]
        arguments[-1] = arguments[-1].this
    return Written(node, arguments, distinct, around)


def kind_of(node: exp.Expr) -> Kind | None:
    """None for anything but a call of a known function."""
    if not isinstance(node, exp.Anonymous):
        return None
    rules = find_rules(node.name.lower())
    return "aggregate" if node.name.lower() in GROUPING_FUNCTIONS else rules[0].kind if rules else None


def has_aggregate(node: exp.Expr) -> bool:
    parts = node.dfs(prune=lambda part: isinstance(part, exp.Query))
    return any(kind_of(part) == "aggregate" and not _is_windowed(part) for part in parts)


def _is_windowed(node: exp.Expr) -> bool:
    while isinstance(node.parent, _WRAPPERS) and node.arg_key == "this":
        node = node.parent
    return isinstance(node, exp.Window)


@handles(exp.Anonymous, *_WRAPPERS)
def _call(expressions: Expressions, node: exp.Expr) -> Value:
    written = read_call(node)
    if written.name in GROUPING_FUNCTIONS:
        return _grouping(expressions, written)
    if written.name in TIME_WINDOWS:
        return _time_window(expressions, node)
    kind = kind_of(written.node) or "scalar"
    if kind == "generator":
        hint = "put it at the top of a select item, or use LATERAL VIEW"
        raise SqlError(f"{written.name} gives several rows, so it cannot be part of an expression", hint=hint)
    if kind == "scalar":
        value, label = scalar_call(expressions, written), node.meta_get("label")
        return value.named(f"{value.name} AS {name_ddl(label)}", label) if label else value
    if kind == "numbering":
        return _numbering(expressions, written)
    with located(written.node):
        _check_clauses(written, kind)
        return (
            _windowed(expressions, written)
            if exp.Window in written.around
            else _aggregate(expressions, written)
        )


def scalar_call(expressions: Expressions, written: Written) -> Value:
    if (written.distinct or written.around) and find_rules(written.name):
        raise SqlError(f"{written.name} is no aggregate or window function, so it takes no such clause")
    args, lambdas = _arguments(expressions, written)
    return apply(Call(written.name, args, expressions.settings, lambdas, depth=expressions.lambda_depth))


def _arguments(expressions: Expressions, written: Written) -> tuple[list[Value], dict[int, Lambda]]:
    name, nodes = written.name, written.arguments
    if name == "count" and len(nodes) == 1 and isinstance(nodes[0], exp.Star) and not written.distinct:
        return [constant(1, t.INT)], {}
    has_star = any(map(star_of, nodes))
    if name == "count" and len(nodes) == 1 and has_star:
        table = nodes[0].text("table").lower()
        if any(column.qualifier == table for column in expressions.scope.columns):
            raise SqlError(f"count cannot take {table}.*", hint="write count(*), or name a column")
    rules = [] if has_star else overloads(name, len(nodes))
    if any(isinstance(node, exp.Kwarg) for node in nodes):
        return _by_name(expressions, written), {}
    args: list[Value] = []
    lambdas = {}
    for index, node in enumerate(nodes):
        if has_star and (star := star_of(node)):
            args += [item.value(expressions) for item in expand(expressions.scope, node, star)]
        elif isinstance(node, exp.Lambda):
            lambdas[len(args)] = _lambda(expressions, node)
            args.append(Value("NULL", t.VOID))
        elif any(rule.signature.parameter(index).kinds == ("keyword",) for rule in rules):
            if not (isinstance(node, exp.Column | exp.Var | exp.Identifier) or node.is_string):
                raise SqlError(f"argument {index + 1} of {name} must be a word, such as DAY")
            args.append(constant(node.name.upper(), t.STRING).named(node.name))
        else:
            args.append(expressions.value(node))
    return args, lambdas


def _by_name(expressions: Expressions, written: Written) -> list[Value]:
    rule = overloads(written.name, len(written.arguments))[0]
    names = rule.options.get("parameters", "").split()
    if not names:
        raise Unsupported(f"a named argument of {written.name}")
    given: dict[str, Value] = {}
    for name, node in zip(names, written.arguments, strict=False):
        name, node = (node.this.name, node.expression) if isinstance(node, exp.Kwarg) else (name, node)
        if name in given or name not in names:
            raise SqlError(f"{written.name} takes each of {', '.join(names)} once, so not this {name}")
        given[name] = expressions.value(node)
    for name, parameter in zip(names, rule.signature.parameters, strict=True):
        if name not in given and not parameter.default:
            raise SqlError(f"{written.name} needs the argument {name}")
        given.setdefault(name, default_value(parameter.default or "null"))
    return [given[name] for name in names]


def _lambda(expressions: Expressions, node: exp.Lambda) -> Lambda:
    names = [parameter.name.lower() for parameter in node.expressions]
    if len(set(names)) < len(names):
        raise SqlError("the parameters of a lambda need different names")

    def body(values: Sequence[Value]) -> Value:
        variables = {**expressions.variables, **dict(zip(names, values, strict=True))}
        return expressions.but(variables=variables, lambda_depth=expressions.lambda_depth + 1).value(
            node.this
        )

    return Lambda(len(names), body)


def _check_clauses(written: Written, kind: Kind) -> None:
    name, around = written.name, written.around
    honoured = {clause for rule in find_rules(name) for clause in rule.options.get("clauses", ())}
    if (exp.IgnoreNulls in around or exp.RespectNulls in around) and "nulls" not in honoured:
        raise SqlError(f"{name} takes no IGNORE NULLS or RESPECT NULLS")
    if exp.WithinGroup in around and "within group" not in honoured:
        raise SqlError(f"{name} takes no WITHIN GROUP")
    if kind != "aggregate" and exp.Window not in around:
        raise SqlError(f"{name} is a window function", hint="add OVER (ORDER BY …)")
    if kind != "aggregate" and exp.Filter in around:
        raise SqlError(f"{name} takes no FILTER")
    if written.distinct and exp.Window in around:
        raise SqlError("DISTINCT is not allowed in a window function", hint="try size(collect_set(x) OVER …)")


def _prepared(inside: Expressions, written: Written, clauses: Clauses) -> Call:
    """The call with its arguments and clauses translated."""
    around = written.around
    args, lambdas = _arguments(inside, written)
    ordered = around[exp.WithinGroup].expression.expressions if exp.WithinGroup in around else ()
    clauses = clauses._replace(
        distinct=written.distinct,
        filter=inside.condition(around[exp.Filter].expression.this) if exp.Filter in around else None,
        ignore_nulls=True if exp.IgnoreNulls in around else False if exp.RespectNulls in around else None,
        within_group=[sort_key(inside.value(key.this), key) for key in ordered],
    )
    if clauses.filter and not (ordered or clauses.distinct or clauses.is_windowed):
        args = [_only_where(clauses.filter, value) for value in args]
    return Call(written.name, args, inside.settings, lambdas, clauses)


def _only_where(condition: Value, value: Value) -> Value:
    """DuckDB evaluates an aggregate's arguments even on the rows that FILTER drops, where they may fail."""
    if value.is_constant or value.sql.isidentifier() or "random(" in condition.sql:
        return value
    return replace(value, sql=f"(CASE WHEN {condition} THEN {value} END)")


def _applied(call: Call) -> Value:
    value, condition = apply(call), call.clauses.filter
    return value.named(f"{value.name} FILTER (WHERE {condition.name})") if condition else value


def _aggregate(expressions: Expressions, written: Written) -> Value:
    stages, mark = expressions.stages, len(expressions.references)
    if stages is None:
        hint = "use HAVING" if expressions.clause == "WHERE" else None
        raise SqlError(f"the aggregate {written.name} is not allowed in {expressions.clause}", hint=hint)
    inside = expressions.but(
        stages=None, allows_windows=False, aliases=None, variables={}, clause="another aggregate"
    )
    call = _prepared(inside, written, Clauses(stages.aggregate))
    if read := expressions.read_since(mark):
        outer = {column.sql for scope in expressions.scope.outwards() for column in scope.columns}
        if read & outer:
            raise SqlError("an aggregate in a subquery cannot read columns of the query around it")
    if extra := expressions.aggregate_filter:
        own = call.clauses.filter
        both = replace(own, sql=f"({own} AND {extra})") if own else extra
        call = Call(call.name, call.args, call.settings, call.lambdas, call.clauses._replace(filter=both))
    value = _applied(call)
    del expressions.references[mark:]
    return value


def _windowed(expressions: Expressions, written: Written) -> Value:
    stages, mark = expressions.stages, len(expressions.references)
    if stages is None or not expressions.allows_windows:
        hint = "use QUALIFY, or a subquery" if expressions.clause in ("WHERE", "HAVING") else None
        raise SqlError(f"a window function is not allowed in {expressions.clause}", hint=hint)
    inside = expressions.but(aliases=expressions.aliases_in_windows, variables={})
    columns = []

    def compute(sql: str) -> str:
        columns.append(stages.window(f"{sql} OVER ({window.sql})", expressions.read_since(mark)))
        return columns[-1]

    call = _prepared(inside, written, Clauses(compute, is_windowed=True))
    window = window_of(inside, written.around[exp.Window], call)
    value = _applied(call)
    expressions.references += [Reference(column, written.node) for column in columns]
    return value.named(f"{value.name} OVER ({window.name})")


def _numbering(expressions: Expressions, written: Written) -> Value:
    stages = expressions.stages
    if stages is None or written.around or written.distinct:
        raise Unsupported(f"{written.name} anywhere but plainly in a select list")

    def compute(sql: str) -> str:
        column = stages.shared(f"{sql} OVER ()", ())
        expressions.references.append(Reference(column, written.node))
        return column

    return apply(_prepared(expressions, written, Clauses(compute)))


def _time_window(expressions: Expressions, node: exp.Expr) -> Value:
    column = expressions.scope.analysis.time_windows.get(id(node))
    if column is None:
        raise Unsupported(f"this call of {node.name}", hint="write it in GROUP BY")
    expressions.references.append(Reference(column.sql, node))
    return column.value


def _grouping(expressions: Expressions, written: Written) -> Value:
    stages, name = expressions.stages, written.name
    if stages is None or not stages.has_grouping_sets:
        raise SqlError(f"{name} needs GROUP BY with ROLLUP, CUBE or GROUPING SETS")
    keys = list(dict.fromkeys(stages.keys.values()))
    args = [expressions.value(node) for node in written.arguments]
    given = [value.sql for value in args]
    if name == "grouping" and (len(given) != 1 or given[0] not in keys):
        raise SqlError("grouping takes one column of GROUP BY")
    if name == "grouping_id" and given and given != keys:
        raise SqlError("grouping_id takes all columns of GROUP BY in their order, or none")
    column = stages.aggregate(f"grouping({', '.join(given or keys)})")
    data_type = t.TINYINT if name == "grouping" else t.BIGINT
    return Value(f"CAST({column} AS {data_type})", data_type, f"{name}({', '.join(v.name for v in args)})")
