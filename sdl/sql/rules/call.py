"""Applies a rule: picks the overload, casts the arguments, and names the result."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from sdl.errors import did_you_mean
from sdl.sql import types as t
from sdl.sql.duckdb_names import duckdb_type
from sdl.sql.errors import SPARK_HINT, SqlError, Unsupported
from sdl.sql.rules.casts import Mode, cast, unify
from sdl.sql.rules.literals import default_value
from sdl.sql.rules.registry import Rule, all_rules, find_rules
from sdl.sql.rules.skipping import apply_skipping
from sdl.sql.rules.sorting import sortable
from sdl.sql.rules.templates import Sql, failure, variable_name
from sdl.sql.rules.value import Value
from sdl.sql.settings import Settings
from sdl.sql.types import DataType

LAMBDA_VARIABLE = "namedlambdavariable()"
_PASSING_VARIANTS = ("isnull", "isnotnull", "coalesce", "if", "count", "typeof", "to_json")
_INSTEAD = {
    "input_file_name": "set filenameColumn on the input",
    "from_xml": "use xpath_string",
}


class SortKey(NamedTuple):
    value: Value
    descending: bool
    nulls_first: bool

    def __str__(self) -> str:
        return f"{sortable(self.value, self.value.type)} {self.direction}"

    @property
    def direction(self) -> str:
        return f"{'DESC' if self.descending else 'ASC'} NULLS {'FIRST' if self.nulls_first else 'LAST'}"


class Lambda(NamedTuple):
    arity: int
    body: Callable[[Sequence[Value]], Value]


class Clauses(NamedTuple):
    """What is written around the call of an aggregate or window function."""

    compute: Callable[[str], str]
    """Has the query compute an aggregate, over the window if there is one, and gives its column."""
    distinct: bool = False
    filter: Value | None = None
    ignore_nulls: bool | None = None
    within_group: Sequence[SortKey] = ()
    is_windowed: bool = False


class Call:
    """What a rule sees of one call."""

    def __init__(
        self,
        name: str,
        args: Sequence[Value],
        settings: Settings,
        lambdas: dict[int, Lambda] | None = None,
        clauses: Clauses | None = None,
        depth: int = 0,
    ) -> None:
        self.name = name
        """As written, in lower case."""
        self.args = list(args)
        self.written = args
        """The arguments before implicit casts and defaults."""
        self.shown = ""
        """A rule sets the column name here if it depends on the types."""
        self.settings = settings
        self.ansi = settings.ansi
        self.lambdas = lambdas or {}
        self._clauses = clauses
        self._depth = depth
        self._variables = 0

    @property
    def clauses(self) -> Clauses:
        assert self._clauses, "only aggregate and window functions have clauses"
        return self._clauses

    @property
    def may_fail(self) -> bool:
        """Whether an invalid value fails the query: in ANSI mode, but not in a `try_` function."""
        return self.ansi and not self.name.startswith("try_")

    def cast(self, value: Value, target: DataType, mode: Mode | None = None) -> Value:
        return cast(value, target, self.settings, mode)

    def unify(self, values: Sequence[Value]) -> list[Value]:
        return unify(values, self.settings, f"the arguments of {self.name}")

    def apply(self, name: str, *args: Value) -> Value:
        """Another function or operator."""
        return apply(Call(name, args, self.settings, clauses=self._clauses, depth=self._depth))

    def fail(self, message: str, *values: Sql) -> str:
        """SQL that fails in ANSI mode, and is null otherwise."""
        return failure(message, *values, operands=self.args) if self.ansi else "NULL"

    def variable(self, data_type: DataType) -> Value:
        """A fresh parameter for a DuckDB lambda."""
        self._variables += 1
        seed = f"{self._depth} {self.name} {self.args[0]}"
        return Value(variable_name(seed, self._variables), data_type)

    def invoke(self, index: int, *values: Value) -> Value:
        """The body of the lambda at that position. The values should be cheap, such as variables."""
        function = self.lambdas[index]
        if function.arity != len(values):
            raise SqlError(f"the lambda of {self.name} takes {len(values)} parameters, not {function.arity}")
        body = function.body([value.named(LAMBDA_VARIABLE) for value in values])
        shown = ", ".join([body.name, *[LAMBDA_VARIABLE] * len(values)])
        self.args[index] = self.args[index].named(f"lambdafunction({shown})")
        return body

    def aggregate(self, template: str, *values: Sql, where: str | None = None) -> str:
        """The column that holds one DuckDB aggregate or window call, such as `sum({0})`.

        The user's DISTINCT, FILTER and OVER are added. `where` leaves out more rows.
        """
        sql = template.format(*values)
        if self.clauses.distinct:
            sql = sql.replace("(", "(DISTINCT ", 1)
        if conditions := [str(condition) for condition in (self.clauses.filter, where) if condition]:
            sql += f" FILTER (WHERE ({') AND ('.join(conditions)}))"
        return self.clauses.compute(sql)


@lru_cache(maxsize=2048)
def overloads(name: str, count: int | None) -> list[Rule]:
    """The rules that take so many arguments."""
    rules = find_rules(name)
    if not rules:
        error = Unsupported(f'the function "{name}"', hint=_INSTEAD.get(name))
        if name in _INSTEAD:
            raise error
        similar = did_you_mean(name, (known for known in all_rules() if known.isidentifier()))
        error.hint = f"{similar + ' If' if similar else 'if'} it is one of Spark's, {SPARK_HINT}"
        raise error
    fitting = [rule for rule in rules if count is None or count in rule.signature.counts]
    if not fitting:
        wanted = " or ".join(dict.fromkeys(_describe(rule.signature.counts) for rule in rules))
        raise SqlError(f"{name} takes {wanted} argument{'' if wanted == '1' else 's'}, not {count}")
    return fitting


def _describe(counts: range) -> str:
    if len(counts) == 1:
        return str(counts[0])
    return f"{counts[0]} or more" if len(counts) > 100 else f"{counts[0]} to {counts[-1]}"


def apply(call: Call) -> Value:
    rule = _choose(call)
    _prepare_arguments(call, rule)
    result = apply_skipping(call.name, call.args, lambda *args: _evaluate(call, rule, args))
    sql = result.sql
    if rule.kind not in ("scalar", "generator") and result.type != t.VOID:
        sql = f"CAST({sql} AS {duckdb_type(result.type)})"
    return Value(sql, result.type, call.shown or _shown(call, rule), result.constant)


def _evaluate(call: Call, rule: Rule, args: Sequence[Value]) -> Value:
    call.args = list(args)
    result_type = rule.signature.result_type([value.type for value in args])
    for index, value in enumerate(args):
        if not value.is_constant and rule.signature.parameter(index).is_pattern:
            from sdl.sql.rules.varying import by_pattern

            assert result_type is not None, "a rule with a pattern has its type in its signature"
            return Value(by_pattern(call.name, args, index, result_type, call.settings), result_type)
    result = rule.body(call)
    if isinstance(result, Value):
        return result
    assert result_type is not None, f"the rule for {call.name} gives no type"
    return Value(result, result_type)


def _choose(call: Call) -> Rule:
    """The first overload that fits as it is, or else the first that fits after implicit casts."""
    rules = overloads(call.name, len(call.args))
    if len(rules) > 1:
        given = list(enumerate(value.type for value in call.args))
        for rule in rules:
            if all(rule.signature.parameter(index).fits(kind) for index, kind in given):
                return rule
        for rule in rules:
            if all(rule.signature.parameter(i).converted(kind, call.ansi) is not None for i, kind in given):
                return rule
    return rules[0]


def _prepare_arguments(call: Call, rule: Rule) -> None:
    signature, args = rule.signature, call.args
    args += [default_value(rest.default) for rest in signature.parameters[len(args) :] if rest.default]
    alike = []
    for index, value in enumerate(args):
        parameter = signature.parameter(index)
        if (index in call.lambdas) != (parameter.kinds == ("lambda",)):
            must = "cannot" if index in call.lambdas else "must"
            raise SqlError(f"argument {index + 1} of {call.name} {must} be a lambda, such as x -> x + 1")
        if (
            value.type == t.VARIANT
            and "variant" not in parameter.kinds
            and call.name not in _PASSING_VARIANTS
        ):
            raise Unsupported(f"a variant in {call.name}", hint="cast it, as in v:id::int")
        target = parameter.converted(value.type, call.ansi)
        if target is None:
            wanted = " or ".join(parameter.kinds).replace("ordered", "of a type that can be sorted")
            raise SqlError(f"argument {index + 1} of {call.name} must be {wanted}, not {value.type}")
        args[index] = call.cast(value, target)
        if parameter.is_constant and not args[index].is_constant:
            raise Unsupported(f"{call.name} with anything but a literal as argument {index + 1}")
        if parameter.kinds == ("T",):
            alike.append(index)
    if alike:
        for index, value in zip(alike, call.unify([args[index] for index in alike]), strict=True):
            args[index] = value


def _shown(call: Call, rule: Rule) -> str:
    shown = rule.options.get("shown", "{name}({args})")
    if callable(shown):
        return shown(call)
    names = [value.name for value in call.args]
    distinct = "DISTINCT " if rule.kind == "aggregate" and call.clauses.distinct else ""
    return shown.format(*names, name=call.name, args=distinct + ", ".join(names))
