"""Powers, logarithms, trigonometry and other functions of real numbers."""

import math

from sdl.sql.rules.call import Call
from sdl.sql.rules.registry import define, rule
from sdl.sql.rules.templates import fill

_NAN, _INFINITY = "CAST('nan' AS DOUBLE)", "CAST('inf' AS DOUBLE)"

_ALIKE = "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh exp sqrt cbrt"
# Spark shows these in upper case.
_OF_ONE_DOUBLE = {
    **{name: name + "({0})" for name in _ALIKE.split()},
    "cot": "1 / tan({0})",
    "sec": "1 / cos({0})",
    "csc": "1 / sin({0})",
    "degrees": f"{{0}} * {180 / math.pi}e0",
    "radians": f"{{0}} * {math.pi / 180}e0",
    "log2": "CASE WHEN {0} > 0 THEN ln({0}) / ln(2) END",
    "log10": "CASE WHEN {0} > 0 THEN log10({0}) END",
    # The quotients cancel the rounding error of 1 + x, which would swamp a small x.
    "log1p": "CASE WHEN 1 + {0} = 1 THEN {0} WHEN {0} > 1 THEN ln(1 + {0})"
    " WHEN {0} > -1 THEN ln(1 + {0}) * ({0} / (1 + {0} - 1)) END",
    "expm1": "CASE WHEN exp({0}) = 1 THEN {0} WHEN abs({0}) > 1 THEN exp({0}) - 1"
    " ELSE (exp({0}) - 1) * ({0} / ln(exp({0}))) END",
}
for _name, _template in _OF_ONE_DOUBLE.items():
    define(_name, "double -> double", _template, shown=_name.upper() + "({0})")

_LN = "CASE WHEN {0} > 0 THEN ln({0}) END"
_SIGN = "if({0} = 0 OR isnan({0}), {0}, sign({0}))"
define("ln", "double -> double", _LN)
define("log", "double -> double", _LN, shown="LOG(E(), {0})")
define(
    "log",
    "double, double -> double",
    "CASE WHEN {0} > 0 AND {1} > 0 THEN ln({1}) / ln({0}) END",
    shown="LOG({args})",
)
define("sign", "double -> double", _SIGN)
define("signum", "double -> double", _SIGN, shown="SIGNUM({0})")
define("rint", "double -> double", "round_even({0}, 0)")
define("pi", "-> double", "pi()", shown="PI()")
define("e", "-> double", "exp(1)", shown="E()")
define("atan2", "double, double -> double", "atan2({0} + 0e0, {1} + 0e0)", shown="ATAN2({args})")
define(
    "hypot",
    "double, double -> double",
    "CASE WHEN {0} + {1} IS NULL THEN NULL WHEN isinf({0}) OR isinf({1}) THEN "
    + _INFINITY
    + " WHEN abs({0}) + abs({1}) > 1e150 THEN sqrt(({0} / 2 ** 600) ** 2 + ({1} / 2 ** 600) ** 2) * 2 ** 600"
    " WHEN abs({0}) + abs({1}) < 1e-150 THEN sqrt(({0} * 2 ** 600) ** 2 + ({1} * 2 ** 600) ** 2) / 2 ** 600"
    " ELSE sqrt({0} * {0} + {1} * {1}) END",
    shown="HYPOT({args})",
)
define("factorial", "int -> bigint", "CASE WHEN {0} BETWEEN 0 AND 20 THEN CAST(factorial({0}) AS BIGINT) END")
define("isnan", "double|float -> boolean", "coalesce(isnan({0}), false)")


@rule("pow", "double, double -> double")
@rule("power", "double, double -> double", shown="POWER({args})")
def _power(call: Call) -> str:
    """In Java, 1 to a power that is not finite is NaN."""
    base, exponent = call.args
    if isinstance(exponent.constant, float) and math.isfinite(exponent.constant):
        return f"pow({base}, {exponent})"
    return fill("if(abs({0}) = 1 AND NOT isfinite({1}), {nan}, pow({0}, {1}))", base, exponent, nan=_NAN)


@rule("width_bucket", "double, double, double, bigint -> bigint")
def _width_bucket(call: Call) -> str:
    return fill(
        "CASE WHEN {3} <= 0 OR {3} = 9223372036854775807 OR isnan({0}) OR {1} = {2}"
        " OR NOT isfinite({1}) OR NOT isfinite({2}) OR {0} + {1} + {2} + {3} IS NULL THEN NULL"
        " WHEN if({1} < {2}, {0} < {1}, {0} > {1}) THEN 0"
        " WHEN if({1} < {2}, {0} >= {2}, {0} <= {2}) THEN {3} + 1"
        " ELSE CAST(trunc({3} * ({0} - {1}) / ({2} - {1})) AS BIGINT) + 1 END",
        *call.args,
    )
