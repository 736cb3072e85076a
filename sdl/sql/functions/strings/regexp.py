"""Regular expressions: on DuckDB's RE2 where that gives Java's answer, and in Python elsewhere."""

from collections.abc import Callable

from sdl.sql import types as t
from sdl.sql.duckdb_names import quote_text
from sdl.sql.errors import SqlError
from sdl.sql.functions.strings._fallback import in_python
from sdl.sql.functions.strings._regex import Regex, for_python, for_re2, replacement_parts
from sdl.sql.rules.call import Call
from sdl.sql.rules.helpers import Helper
from sdl.sql.rules.registry import rule
from sdl.sql.rules.templates import fill, let
from sdl.sql.rules.value import constant

_NOTE = (
    "Java 17's syntax, without the flags d, x and U, rare \\p classes, and lookbehinds of varying length. "
    "Lookarounds, backreferences and patterns from a column are slower."
)
_RE2_DIFFERS = {
    "$": "suffix({0}, chr(10)) OR suffix({0}, chr(13)) OR "
    r"strlen({0}) > length({0}) AND regexp_matches({0}, '[\x85\x{{2028}}\x{{2029}}]$')",
    "crlf": "suffix({0}, chr(13) || chr(10))",
    "b": "strlen({0}) > length({0})",
}
_MATCHES = in_python("matching:java_matches", "BOOLEAN")
_EXTRACT = in_python("matching:java_extract")
_EXTRACT_ALL = in_python("matching:java_extract_all", "VARCHAR[]")
_POSITION = in_python("matching:java_position", "INTEGER")
_REPLACE = in_python("matching:java_replace")
_SPLIT = in_python("matching:java_split", "VARCHAR[]")

Native = Callable[[str, str, Regex], str | None]
"""From the text and the pattern as SQL, gives DuckDB's call, unless its answer would not be Java's."""


def _matching(call: Call, fallback: Helper, native: Native) -> str:
    """The first argument is the text, and the second the pattern."""
    text, pattern, *rest = call.args

    def in_java(name: str) -> str:
        return fallback(name, pattern, *rest)

    if not isinstance(pattern.constant, str):
        return in_java(text.sql)
    regex = for_re2(pattern.constant)
    if not regex:
        for_python(pattern.constant)  # Refuses before data moves.
        return in_java(text.sql)
    if fallback == _MATCHES:
        regex = _taking_line_end(regex)
    quoted = quote_text(regex.pattern)
    is_known = all(value.is_constant and value.constant is not None for value in rest)
    if not is_known or not (sql := native(text.sql, quoted, regex)):
        return in_java(text.sql)
    differs = " OR ".join(guard for anchor, guard in _RE2_DIFFERS.items() if anchor in regex.anchors)

    def guarded(name: str) -> str:
        return (
            f"(CASE WHEN {differs.format(name)} THEN {in_java(name)} ELSE {native(name, quoted, regex)} END)"
        )

    return let([text], guarded) if differs else sql


def _taking_line_end(regex: Regex) -> Regex:
    """Where the extent of a match is of no interest, a sole `$` at the end needs a cheaper guard."""
    body, _, rest = regex.pattern.partition("$")
    if "$" not in regex.anchors or rest:
        return regex
    pattern = body + r"[\n\r\x85\x{2028}\x{2029}]?$"
    return regex._replace(pattern=pattern, anchors=regex.anchors - {"$"} | {"crlf"})


def _shouted(call: Call) -> str:
    return f"{call.name.upper()}({call.args[0].name}, {call.args[1].name})"


@rule("rlike regexp regexp_like", "string, string -> boolean", note=_NOTE, shown=_shouted)
def _rlike(call: Call) -> str:
    return _matching(call, _MATCHES, lambda text, pattern, _: f"regexp_matches({text}, {pattern})")


def _has_group(regex: Regex, group: int) -> bool:
    """DuckDB reaches nine groups."""
    return 0 <= group <= min(9, len(regex.groups))


@rule("regexp_extract", "string, string, int=1 -> string", note=_NOTE)
def _extract(call: Call) -> str:
    group = call.args[2].constant

    def native(text: str, pattern: str, regex: Regex) -> str | None:
        return f"regexp_extract({text}, {pattern}, {group})" if _has_group(regex, group) else None

    return _matching(call, _EXTRACT, native)


@rule("regexp_extract_all", "string, string, int=1 -> array<string>", note=_NOTE)
def _extract_all(call: Call) -> str:
    group = call.args[2].constant

    def native(text: str, pattern: str, regex: Regex) -> str | None:
        if regex.matches_empty or not _has_group(regex, group):
            return None
        found = f"regexp_extract_all({text}, {pattern}, {group})"
        return f"list_transform({found}, lambda part: coalesce(part, ''))" if group else found

    return _matching(call, _EXTRACT_ALL, native)


@rule("regexp_substr", "string, string -> string", note=_NOTE)
def _substr(call: Call) -> str:
    found = call.apply("regexp_extract", *call.args, constant(0, t.INT))
    return fill("CASE WHEN {0} <> '' THEN {0} END", found)


@rule("regexp_count", "string, string -> int", note=_NOTE)
def _count(call: Call) -> str:
    return f"CAST(len({call.apply('regexp_extract_all', *call.args, constant(0, t.INT))}) AS INTEGER)"


@rule("regexp_instr", "string, string, int=0 -> int", note=_NOTE)
def _instr(call: Call) -> str:
    return _matching(call, _POSITION, lambda *_: None)


@rule("regexp_replace", "string, string, string, const int=1 -> string", note=_NOTE)
def _replace(call: Call) -> str:
    replacement, position = call.args[2].constant, call.args[3].constant
    if position is not None and position < 1:
        raise SqlError(f"regexp_replace counts positions from 1, not from {position}")

    def native(text: str, pattern: str, regex: Regex) -> str | None:
        try:
            parts = replacement_parts(replacement, regex)
        except ValueError:
            return None
        # RE2 skips an empty match right after another match, where Java replaces it too.
        skips = regex.matches_empty and replacement and not regex.is_at_start
        if position > 1 or skips or any(isinstance(part, int) and part > 9 for part in parts):
            return None
        rewrite = "".join(f"\\{p}" if isinstance(p, int) else p.replace("\\", "\\\\") for p in parts)
        return f"regexp_replace({text}, {pattern}, {quote_text(rewrite)}, 'g')"

    return _matching(call, _REPLACE, native)


@rule("split", "string, string, int=-1 -> array<string>", note=_NOTE)
def _split(call: Call) -> str:
    limit = call.args[2].constant

    def native(text: str, pattern: str, regex: Regex) -> str | None:
        if not call.args[1].constant and limit <= 0:
            return fill("CASE WHEN {0} = '' THEN [''] ELSE string_split({0}, '') END", text)
        if regex.literal:
            parts = f"string_split({text}, {quote_text(regex.literal)})"
            rest = f"{{0}}[:{limit - 1}] || [concat_ws({{1}}, {{0}}[{limit}:])]"
            limited = f"CASE WHEN len({{0}}) > {limit} THEN {rest} ELSE {{0}} END"
            return fill(limited, parts, constant(regex.literal, t.STRING)) if limit > 0 else parts
        # DuckDB looks for each delimiter in the rest of the text, where anchors would match anew.
        if limit > 0 or regex.matches_empty or regex.anchors & {"^", "b"}:
            return None
        return f"string_split_regex({text}, {pattern})"

    return _matching(call, _SPLIT, native)
