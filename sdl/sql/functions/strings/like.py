"""LIKE and ILIKE."""

import re

from sdl.sql import types as t
from sdl.sql.errors import SqlError, Unsupported
from sdl.sql.rules.call import Call
from sdl.sql.rules.registry import rule
from sdl.sql.rules.templates import failure, fill
from sdl.sql.rules.value import constant

_BACKSLASH = constant("\\", t.STRING)


def _shown(call: Call) -> str:
    text, pattern, escape = (value.name for value in [*call.args, _BACKSLASH][:3])
    if call.name == "ilike":
        return f"ilike({text}, {pattern})"
    return f"{text} LIKE {pattern}" + ("" if escape == "\\" else f" ESCAPE '{escape}'")


@rule("like ilike", "string, string, const string? -> boolean", shown=_shown)
def _like(call: Call) -> str:
    text, pattern, escape = [*call.args, _BACKSLASH][:3]
    if len(escape.constant or "") != 1:
        raise SqlError("the escape of LIKE must be one character")
    if not escape.constant.isascii() or escape.constant in "%_":
        raise Unsupported(f'"{escape.constant}" as the escape of LIKE')
    if call.name == "ilike":
        text, pattern = call.apply("lower", text), call.apply("lower", pattern)
    if pattern.is_constant and escape.constant not in (pattern.constant or ""):
        return f"({text} LIKE {pattern})"
    code = rf"\x{ord(escape.constant):02x}"
    valid = f"(?:[^{code}]|{code}[%_{code}])*"
    problem = f"in a LIKE pattern, the escape {escape.constant} must come before %, _ or itself"
    if pattern.is_constant:
        if not re.fullmatch(valid, pattern.constant):
            raise SqlError(problem)
        return f"({text} LIKE {pattern} ESCAPE {escape})"
    template = (
        "CASE WHEN regexp_full_match({1}, '{valid}') THEN {0} LIKE {1} ESCAPE {2} "
        "WHEN {0} || {1} IS NOT NULL THEN {fail} END"
    )
    return fill(template, text, pattern, escape, valid=valid, fail=failure(problem))
