"""Numbers for rows."""

from sdl.sql.rules.call import Call
from sdl.sql.rules.registry import rule


@rule(
    "monotonically_increasing_id",
    "-> bigint",
    kind="numbering",
    note="It counts from 0, as in one partition.",
)
def _increasing_id(call: Call) -> str:
    return f"({call.aggregate('row_number()')} - 1)"
