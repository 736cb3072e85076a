"""Functions that choose among their arguments, or fail."""

from sdl.sql import types as t
from sdl.sql.errors import SqlError
from sdl.sql.rules.call import Call
from sdl.sql.rules.coercion import wider_type
from sdl.sql.rules.registry import define, rule
from sdl.sql.rules.sorting import sortable
from sdl.sql.rules.templates import failure, fill, let_values
from sdl.sql.rules.value import Value, constant

define("coalesce", "T, T... -> T", "coalesce({args})")
define("nvl ifnull", "T, T -> T", "coalesce({args})")
define("nvl2", "any, T, T -> T", "CASE WHEN {0} IS NOT NULL THEN {1} ELSE {2} END")
define("if", "exact boolean, T, T -> T", "CASE WHEN {0} THEN {1} ELSE {2} END", shown="(IF({args}))")


@rule("nullif", "any, any")
@rule("nullifzero", "any")
def _nullif(call: Call) -> Value:
    value, other = (*call.args, constant(0, t.INT))[:2]

    def unless_equal(it: Value) -> str:
        return f"(CASE WHEN {call.apply('=', it, other)} THEN NULL ELSE {it} END)"

    return Value(let_values([value], unless_equal), value.type)


@rule("zeroifnull", "any")
def _zero_if_null(call: Call) -> Value:
    return call.apply("coalesce", call.args[0], constant(0, t.INT))


@rule("nanvl", "double|float, double|float")
def _nanvl(call: Call) -> Value:
    value, other = call.unify(
        [w if w.type == t.VOID and i else call.args[i] for i, w in enumerate(call.written)]
    )
    return Value(fill("if(isnan({0}), {1}, {0})", value, other), value.type)


@rule("greatest least", "ordered, ordered, ordered...")
def _extreme(call: Call) -> Value:
    common: t.DataType | None = t.VOID
    for value in call.args:
        common = common and wider_type(common, value.type, call.ansi, strings=False)
    if common is None:
        found = ", ".join(dict.fromkeys(str(value.type) for value in call.args))
        raise SqlError(f"the arguments of {call.name} have no common type: {found}", hint="add a CAST")
    values = ", ".join(call.cast(value, common).sql for value in call.args)
    if not t.is_nested(common):
        return Value(f"{call.name}({values})", common)
    order = "DESC" if call.name == "greatest" else "ASC"
    keyed = f"[row({sortable('x', common)}, x) FOR x IN [{values}] IF x IS NOT NULL]"
    return Value(f"list_sort({keyed}, '{order}')[1][2]", common)


_RAISED = "the query raises the error '{}'"


@rule("raise_error", "string -> void", shown="raise_error(USER_RAISED_EXCEPTION, map(errorMessage, {0}))")
def _raise_error(call: Call) -> str:
    return failure(_RAISED, call.args[0])


@rule(
    "assert_true",
    "boolean, string? -> void",
    shown=lambda call: f"assert_true({call.args[0].name}, {_claim(call).name})",
)
def _assert_true(call: Call) -> str:
    return f"if({call.args[0]}, NULL, {failure(_RAISED, _claim(call))})"


def _claim(call: Call) -> Value:
    return call.args[1] if len(call.args) > 1 else constant(f"'{call.args[0].name}' is not true!", t.STRING)


@rule("typeof", "any -> string")
def _typeof(call: Call) -> Value:
    return constant(str(call.args[0].type), t.STRING)
