"""Names, literals, operators, CASE and CAST."""

import re
from functools import lru_cache, partial

from msgspec.structs import replace
from sqlglot import exp

from sdl.sql import types as t
from sdl.sql.analysis.expressions import Expressions, handles
from sdl.sql.analysis.scope import located
from sdl.sql.ddl import name_ddl, parse_type
from sdl.sql.errors import SqlError
from sdl.sql.grammar import COMPARISONS, OPERATORS
from sdl.sql.rules.casts import cast, unify
from sdl.sql.rules.coercion import converts_implicitly
from sdl.sql.rules.literals import literal
from sdl.sql.rules.skipping import skipping
from sdl.sql.rules.templates import fill, let
from sdl.sql.rules.value import Value, constant, null

MAX_OPERATORS = 400

_read_type = lru_cache(maxsize=512)(parse_type)
_MAY_FAIL = re.compile(r"error\(|sdl_|CAST\([a-zA-Z]| [-+*%] ")
_COMMUTATIVE = ("+", "*", "&", "|", "^")
_NEGATED = {"!=": "=", "is distinct from": "<=>"}


def dotted_name(node: exp.Expr) -> list[str] | None:
    """The parts of `a.b.c`, if the node is such a name."""
    fields: list[str] = []
    while isinstance(node, exp.Dot) and isinstance(node.expression, exp.Identifier):
        fields.insert(0, node.expression.name)
        node = node.this
    if isinstance(node, exp.Identifier):
        return [node.name, *fields]
    if isinstance(node, exp.Column) and isinstance(node.this, exp.Identifier):
        return [*(part.name for part in node.parts), *fields]
    return None


@handles(exp.Column, exp.Identifier, exp.Dot)
def _name(expressions: Expressions, node: exp.Expr) -> Value:
    if parts := dotted_name(node):
        return expressions.resolve(parts, node)
    if not isinstance(node.args.get("expression"), exp.Identifier):
        raise SqlError("* is not allowed here" if node.is_star else "a name must follow the dot")
    field = expressions.field(expressions.value(node.this), node.expression.name)
    return field.named(field.name, node.expression.name)


@handles(exp.Bracket)
def _subscript(expressions: Expressions, node: exp.Bracket) -> Value:
    if len(node.expressions) != 1:
        raise SqlError("a subscript holds one value", hint="make an array with array(1, 2)")
    key = node.expressions[0]
    part = expressions.apply("[]", expressions.value(node.this), expressions.value(key))
    return part.named(part.name, key.name if key.is_string else None)


@handles(exp.Literal)
def _literal(expressions: Expressions, node: exp.Literal) -> Value:
    return constant(node.this, t.STRING) if node.is_string else literal(node.this, expressions.settings)


@handles(exp.Null)
def _null(expressions: Expressions, node: exp.Null) -> Value:
    return null()


@handles(exp.Boolean)
def _boolean(expressions: Expressions, node: exp.Boolean) -> Value:
    return constant(bool(node.this), t.BOOLEAN)


@handles(exp.Paren)
def _parentheses(expressions: Expressions, node: exp.Paren) -> Value:
    return expressions.value(node.this)


@handles(exp.Alias)
def _alias(expressions: Expressions, node: exp.Alias) -> Value:
    value = expressions.value(node.this)
    return value.named(f"{value.name} AS {name_ddl(node.alias)}", node.alias)


@handles(exp.Tuple)
def _tuple(expressions: Expressions, node: exp.Tuple) -> Value:
    arguments = []
    for position, value in enumerate(map(expressions.value, node.expressions), 1):
        arguments += [constant(value.label or f"col{position}", t.STRING), value]
    return expressions.apply("named_struct", *arguments)


@handles(exp.Neg)
def _negative(expressions: Expressions, node: exp.Neg) -> Value:
    operand = node.this
    if isinstance(operand, exp.Literal) and not operand.is_string and operand.this[0].isdigit():
        return literal("-" + operand.this, expressions.settings)
    value = expressions.value(operand)
    return expressions.apply("negative", value).named(f"(- {value.name})")


@handles(exp.BitwiseNot)
def _prefixed(expressions: Expressions, node: exp.BitwiseNot) -> Value:
    """`lexing` spells `+a` as `~-a`, and `~a` as `~~a`."""
    name = "positive" if isinstance(node.this, exp.Neg) else "~"
    return expressions.apply(name, expressions.value(node.this.this))


@handles(*OPERATORS)
def _operators(expressions: Expressions, node: exp.Expr) -> Value:
    """Follows `a + b + c + …` in a loop, as it may be long."""
    mark, run = len(expressions.references), []
    while type(node) in OPERATORS:
        run.append(node)
        node = node.this
    if len(run) > MAX_OPERATORS:
        raise SqlError(f"more than {MAX_OPERATORS} operators follow each other", hint="add parentheses")
    value = expressions.value(node)
    for step in reversed(run):
        right = expressions.value(step.expression)
        with located(step):
            value = expressions.grouped(
                _operation(expressions, OPERATORS[type(step)], value, right), step, mark
            )
    return value


def _operation(expressions: Expressions, operator: str, left: Value, right: Value) -> Value:
    """`b + a` is written as `a + b` where GROUP BY has that."""
    value = expressions.apply(operator, left, right)
    keys = expressions.stages.keys if expressions.stages else {}
    if keys and value.sql not in keys and operator in _COMMUTATIVE and t.is_numeric(value.type):
        swapped = expressions.apply(operator, right, left)
        if swapped.sql in keys:
            return replace(value, sql=swapped.sql)
    return value


@handles(*COMPARISONS)
def _comparison(expressions: Expressions, node: exp.Expr) -> Value:
    name = COMPARISONS[type(node)]
    operands = expressions.value(node.this), expressions.value(node.expression)
    compare = partial(expressions.apply, _NEGATED.get(name, name))
    # In WHERE and ON, a join must find the two sides apart.
    is_plain = "<=>" in (name, _NEGATED.get(name)) or isinstance(
        logical_context(node)[0], exp.Where | exp.Join
    )
    return _negated(compare(*operands) if is_plain else skipping(operands, compare), name in _NEGATED)


def _negated(value: Value, negate: object = True) -> Value:
    return Value(f"(NOT {value})", t.BOOLEAN, f"(NOT {value.name})") if negate else value


def _logical(expressions: Expressions, node: exp.Expr) -> Value:
    value = expressions.value(node)
    with located(node):
        if not converts_implicitly(value.type, t.BOOLEAN, expressions.settings.ansi):
            raise SqlError(f"AND, OR and NOT take booleans, not {value.type}")
        return cast(value, t.BOOLEAN, expressions.settings)


@handles(exp.Not)
def _not(expressions: Expressions, node: exp.Not) -> Value:
    test = node.this
    if isinstance(test, exp.Is) and isinstance(test.expression, exp.Null) and not test.args.get("negate"):
        return expressions.apply("isnotnull", expressions.value(test.this))
    return _negated(_logical(expressions, test))


@handles(exp.And, exp.Or)
def _connective(expressions: Expressions, node: exp.Expr) -> Value:
    kind, word, operands = type(node), f" {node.key.upper()} ", []
    chooser, negations = logical_context(node)
    # In HAVING, it must read as it does in GROUP BY.
    is_test = chooser is not None and not negations and not isinstance(chooser, exp.Having)
    while type(node) is kind:
        operands.append(node.expression)
        node = node.this
    values = [_logical(expressions, operand) for operand in (node, *reversed(operands))]
    name = "(" * len(operands) + values[0].name + "".join(f"{word}{value.name})" for value in values[1:])
    run = [values[0].sql]
    for value in values[1:]:
        if not is_test and _MAY_FAIL.search(value.sql):
            # Where it computes a value, DuckDB evaluates both sides on every row.
            decided = "true" if kind is exp.Or else "false"
            template = f"CASE WHEN {{0}} IS {decided} THEN {decided} ELSE {{0}}{word}{{1}} END"
            run = [fill(template, f"({word.join(run)})", value)]
        else:
            run.append(value.sql)
    return Value(f"({word.join(run)})", t.BOOLEAN, name)


def logical_context(node: exp.Expr) -> tuple[exp.Expr | None, int]:
    """The clause or WHEN whose condition the node is an operand of, and the number of NOTs around it."""
    negations = 0
    while isinstance(node.parent, exp.And | exp.Or | exp.Not | exp.Paren):
        node = node.parent
        negations += isinstance(node, exp.Not)
    is_when = (
        isinstance(node.parent, exp.If) and node.arg_key == "this" and not (node.parent.parent or node).this
    )
    chooses = is_when or isinstance(node.parent, exp.Where | exp.Having | exp.Qualify | exp.Join)
    return node.parent if chooses else None, negations


@handles(exp.Is)
def _is(expressions: Expressions, node: exp.Is) -> Value:
    value, negate = expressions.value(node.this), node.args.get("negate")
    if isinstance(node.expression, exp.Null):
        return expressions.apply("isnotnull" if negate else "isnull", value)
    if not isinstance(node.expression, exp.Boolean):
        raise SqlError("syntax error: IS takes NULL, TRUE, FALSE or DISTINCT FROM")
    return _negated(expressions.apply("<=>", value, expressions.value(node.expression)), negate)


@handles(exp.Between)
def _between(expressions: Expressions, node: exp.Between) -> Value:
    return expressions.apply(
        "between", *(expressions.value(node.args[key]) for key in ("this", "low", "high"))
    )


@handles(exp.RegexpLike)
def _rlike(expressions: Expressions, node: exp.RegexpLike) -> Value:
    value, pattern = expressions.value(node.this), expressions.value(node.expression)
    result = expressions.apply("rlike", value, pattern).named(f"RLIKE({value.name}, {pattern.name})")
    return _negated(result, node.args.get("negate"))


@handles(exp.Like, exp.ILike, exp.Escape)
def _like(expressions: Expressions, node: exp.Expr) -> Value:
    escape = []
    if isinstance(node, exp.Escape):
        escape, node = [expressions.value(node.expression)], node.this
    if not isinstance(node, exp.Like | exp.ILike):
        raise SqlError("syntax error: ESCAPE belongs to LIKE")
    value, negate, patterns = expressions.value(node.this), node.args.get("negate"), node.expression
    if not isinstance(patterns, exp.Any | exp.All):
        return _negated(expressions.apply(node.key, value, expressions.value(patterns), *escape), negate)
    listed = patterns.this.expressions if isinstance(patterns.this, exp.Tuple) else [patterns.this]
    if not listed:
        raise SqlError("LIKE ANY and LIKE ALL need a pattern")
    tests = [_negated(expressions.apply(node.key, value, expressions.value(p)), negate) for p in listed]
    tested = f"lower({value.name})" if isinstance(node, exp.ILike) else value.name
    word = " OR " if isinstance(patterns, exp.Any) else " AND "
    name = f"{'not' if negate else ''}like{patterns.key}({tested})"
    return Value(f"({word.join(map(str, tests))})", t.BOOLEAN, name)


@handles(exp.Case)
def _case(expressions: Expressions, node: exp.Case) -> Value:
    branches: list[exp.If] = node.args.get("ifs") or []
    if not branches:
        raise SqlError("syntax error: CASE needs WHEN")
    operand = expressions.value(node.this) if node.this else None
    tests = [expressions.value(b.this) if operand else expressions.condition(b.this) for b in branches]
    default = [node.args["default"]] if node.args.get("default") else []
    outcomes = [expressions.value(result) for result in [*(b.args["true"] for b in branches), *default]]
    outcomes = unify(outcomes, expressions.settings, "the branches of CASE")

    def written(conditions: list[str], results: list[str]) -> str:
        cases = "".join(f" WHEN {when} THEN {then}" for when, then in zip(conditions, results, strict=False))
        return f"CASE{cases}{f' ELSE {results[-1]}' if default else ''} END"

    def body(*names: str) -> str:
        if operand is None:
            return f"({written([test.sql for test in tests], [value.sql for value in outcomes])})"
        tested = Value(names[0], operand.type, constant=operand.constant)
        conditions = [expressions.apply("=", tested, test).sql for test in tests]
        return f"({written(conditions, [value.sql for value in outcomes])})"

    shown = [f"({operand.name} = {test.name})" if operand else test.name for test in tests]
    name = written(shown, [value.name for value in outcomes])
    return Value(let([operand] if operand else [], body), outcomes[0].type, name)


@handles(exp.Cast, exp.TryCast)
def _cast(expressions: Expressions, node: exp.Cast) -> Value:
    value, is_try = expressions.value(node.this), isinstance(node, exp.TryCast)
    target = _read_type(node.to.args.get("kind") or node.to.sql("spark"))
    result = cast(value, target, expressions.settings, "try" if is_try else None)
    name = f"{'TRY_' if is_try else ''}CAST({value.name} AS {str(target).upper()})"
    return Value(result.sql, target, value.name if t.is_nested(target) else name, result.constant)
