"""Functions that only make sense over a window."""

from sdl.sql.errors import SqlError
from sdl.sql.rules.call import Call
from sdl.sql.rules.registry import define, rule

for _name in ("row_number", "rank", "dense_rank"):
    define(
        _name, "-> int", _name + "()", kind="ranking", shown=f"{_name if '_n' in _name else _name.upper()}()"
    )
define("percent_rank", "-> double", "percent_rank()", kind="ranking", shown="PERCENT_RANK()")
define("cume_dist", "-> double", "cume_dist()", kind="ranking")


def _positive(call: Call, index: int) -> int:
    number: int | None = call.args[index].constant
    if number is None or number <= 0:
        raise SqlError(f"argument {index + 1} of {call.name} must be positive")
    return number


def _nulls(call: Call) -> str:
    return " IGNORE NULLS" if call.clauses.ignore_nulls else ""


@rule("ntile", "const exact int=1 -> int", kind="ranking")
def _ntile(call: Call) -> str:
    return call.aggregate(f"ntile({_positive(call, 0)})")


@rule("lag lead", "any, const int=1, any=null -> $0", kind="ranking", clauses=("nulls",))
def _neighbour(call: Call) -> str:
    value, offset, default = call.args
    default = call.cast(default, value.type)
    return call.aggregate(f"{call.name}({{0}}, {{1}}, {{2}}{_nulls(call)})", value, offset, default)


@rule("nth_value", "any, const int -> $0", kind="window", clauses=("nulls",))
def _nth_value(call: Call) -> str:
    return call.aggregate(f"nth_value({{0}}, {_positive(call, 1)}{_nulls(call)})", call.args[0])
