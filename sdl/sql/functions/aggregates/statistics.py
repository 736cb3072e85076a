"""Spread, shape, correlation and regression."""

from sdl.sql.rules.call import Call
from sdl.sql.rules.registry import define, rule
from sdl.sql.rules.templates import fill
from sdl.sql.rules.value import Value

define("stddev stddev_samp std", "double -> double", "stddev_samp({0})", kind="aggregate")
define("stddev_pop", "double -> double", "stddev_pop({0})", kind="aggregate")
define("variance var_samp", "double -> double", "var_samp({0})", kind="aggregate")
define("var_pop", "double -> double", "var_pop({0})", kind="aggregate")
define("regr_count", "numeric, numeric -> bigint", "regr_count({args})", kind="aggregate")
for _name in ("covar_pop", "covar_samp", "regr_sxx", "regr_sxy", "regr_syy"):
    define(_name, "double, double -> double", _name + "({args})", kind="aggregate")

# The sums of squares that must not be zero.
_DIVISORS = {"corr": "sxx syy", "regr_slope": "sxx", "regr_r2": "sxx"}
_SHAPES = {"skewness": "sqrt({n}) * {m3} / sqrt({m2} ** 3)", "kurtosis": "{n} * {m4} / {m2} ** 2 - 3"}


@rule(" ".join(_DIVISORS), "double, double -> double", kind="aggregate")
def _relation(call: Call) -> str:
    result, *divisors = (
        call.aggregate(name + "({0}, {1})", *call.args)
        for name in (call.name, *(f"regr_{sums}" for sums in _DIVISORS[call.name].split()))
    )
    return f"if({' OR '.join(f'{divisor} = 0' for divisor in divisors)}, NULL, {result})"


@rule("regr_intercept", "double, double -> double", kind="aggregate")
def _intercept(call: Call) -> str:
    y, slope, x = (call.apply(f"regr_{part}", *call.args) for part in ("avgy", "slope", "avgx"))
    return f"({y} - {slope} * {x})"


@rule("regr_avgy regr_avgx", "numeric, numeric", kind="aggregate")
def _average_of_pairs(call: Call) -> Value:
    wanted, other = call.args if call.name == "regr_avgy" else reversed(call.args)
    return call.apply("avg", Value(f"if({other} IS NULL, NULL, {wanted})", wanted.type))


@rule(" ".join(_SHAPES), "double -> double", kind="aggregate")
def _shape(call: Call) -> str:
    """DuckDB's own functions sum raw powers, which loses the digits of data far from zero."""
    values, mean, count, variance = (
        call.aggregate(name + "({0})", *call.args) for name in ("list", "avg", "count", "var_pop")
    )
    moments = {f"m{n}": f"list_sum([(x - {mean}) ** {n} FOR x IN {values}])" for n in (2, 3, 4)}
    return f"if({variance} = 0, NULL, {fill(_SHAPES[call.name], n=count, **moments)})"
