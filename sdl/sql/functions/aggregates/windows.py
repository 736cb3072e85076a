"""Functions that only make sense over a window."""

from sdl.sql.errors import SqlError
from sdl.sql.rules.call import Call
from sdl.sql.rules.registry import define, rule

define("row_number", "-> int", "row_number()", kind="ranking")
define("rank", "-> int", "rank()", kind="ranking", shown="RANK()")
define("dense_rank", "-> int", "dense_rank()", kind="ranking", shown="DENSE_RANK()")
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


def _show_nth(call: Call) -> str:
    return f"nth_value({call.args[0].name}, {call.args[1].name}){_nulls(call).lower()}"


@rule("nth_value", "any, const int -> $0", kind="window", shown=_show_nth, clauses=("nulls",))
def _nth_value(call: Call) -> str:
    return call.aggregate(f"nth_value({{0}}, {_positive(call, 1)}{_nulls(call)})", call.args[0])
