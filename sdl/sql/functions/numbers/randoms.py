"""Random numbers. With a seed, Spark's depend on how it has split the data, so a seed is refused."""

from sdl.sql.errors import Unsupported
from sdl.sql.rules.call import Call
from sdl.sql.rules.registry import rule

_NOTE = "Without a seed only."


@rule("rand random", "any? -> double", shown="rand()", note=_NOTE)
@rule("randn", "any? -> double", note=_NOTE)
def _random(call: Call) -> str:
    if call.args:
        raise Unsupported(
            f"{call.name} with a seed", hint="for a repeatable sample, use pmod(xxhash64(id), 100) < 10"
        )
    return "(sqrt(-2 * ln(1 - random())) * cos(2 * pi() * random()))" if call.name == "randn" else "random()"
