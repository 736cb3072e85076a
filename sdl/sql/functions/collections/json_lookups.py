"""Single values out of JSON text."""

import re

from sdl.sql import types as t
from sdl.sql.duckdb_names import quote_text
from sdl.sql.functions.collections._json_paths import Step, read_path
from sdl.sql.functions.collections._json_text import (
    in_python,
    may_be_lax,
    may_be_written_otherwise,
    repeats_a_key,
)
from sdl.sql.rules.call import Call
from sdl.sql.rules.registry import rule
from sdl.sql.rules.templates import Sql, fill, let
from sdl.sql.rules.value import null


def _duckdb_path(steps: tuple[Step, ...]) -> str:
    def written(step: Step) -> str:
        if isinstance(step, str):
            return '."' + re.sub(r'["\\]', r"\\\g<0>", step) + '"'
        return "[*]" if step is None else f"[{step}]"

    return quote_text("$" + "".join(map(written, steps)))


def _extracted(document: str, steps: tuple[Step, ...]) -> str:
    """Null for a document that DuckDB cannot read."""
    path = _duckdb_path(steps)
    if None not in steps:
        return f"try(json_extract_string({document}, {path}))"
    # A single match stands alone, and a key that holds null is no match.
    matches = f"CAST(try(json_extract({document}, {path})) AS VARCHAR[])"
    matches = matches if steps[-1] is None else f"list_filter({matches}, lambda x: x <> 'null')"
    template = "CASE WHEN len({0}) > 1 THEN '[' || list_aggr({0}, 'string_agg', ',') || ']' ELSE {0}[1] END"
    return fill(template, matches)


def _mentions_twice(document: str, steps: tuple[Step, ...]) -> str:
    """Whether a key of the path may be repeated in an object, so that Spark looks further than DuckDB."""
    keys = [re.sub(r"[^\w ]", ".+", step) for step in steps if isinstance(step, str)]
    tests = (f'(?s)"{key}"\\s*:.*"{key}"\\s*:' for key in dict.fromkeys(keys))
    return " OR ".join(f"regexp_matches({document}, {quote_text(test)})" for test in tests) or "false"


def _is_native(steps: tuple[Step, ...]) -> bool:
    """Spark nests the matches in its own way where `[*]` meets another subscript."""
    subscripts = [step for step in steps if not isinstance(step, str)]
    return (all(step is not None for step in subscripts) and bool(steps)) or subscripts == [None]


@rule("get_json_object", "string, string -> string")
def _at_path(call: Call) -> Sql:
    document, path = call.args
    if not isinstance(path.constant, str):
        return in_python("json_at_path", document, path)
    steps = read_path(path.constant)
    if steps is None:
        return null(t.STRING)
    if not _is_native(steps):
        return in_python("json_at_path", document, path)

    def checked(text: str, found: str, is_lax: str) -> str:
        may_be_missed = f"NOT json_valid({text}) OR {_mentions_twice(text, steps)}"
        if isinstance(steps[-1], int):
            may_be_missed += f" OR try(json_exists({text}, {_duckdb_path(steps)}))"
        is_odd = f"CASE WHEN {found} IS NULL THEN {may_be_missed} ELSE {may_be_written_otherwise(found)} END"
        return (
            f"(CASE WHEN {is_lax} OR {is_odd} THEN {in_python('json_at_path', text, path)} ELSE {found} END)"
        )

    return let([document], lambda text: let([text, _extracted(text, steps), may_be_lax(text)], checked))


@rule("json:field", "string, const string -> string")
def _member(call: Call) -> str:
    document, key = call.args
    if not key.constant:
        return in_python("json_member", document, key)

    def checked(text: str, found: str, is_unusual: str) -> str:
        is_odd = f"{is_unusual} OR {may_be_written_otherwise(found)}"
        return f"(CASE WHEN {is_odd} THEN {in_python('json_member', text, key)} ELSE {found} END)"

    def member(text: str) -> str:
        is_unusual = f"({may_be_lax(text)} OR try({repeats_a_key(f'json_keys({text})')}) IS NOT false)"
        return let([text, _extracted(text, (key.constant,)), is_unusual], checked)

    return let([document], member)


def _if_opened_by(call: Call, opener: str, result: str) -> str:
    def strict(text: str) -> str:
        is_plain = f"prefix({text}, '{opener}') AND json_valid({text}) AND NOT {may_be_lax(text)}"
        return f"(CASE WHEN {is_plain} THEN {text} ELSE {in_python('json_strict', text)} END)"

    template = f"CASE WHEN prefix({{0}}, '{{opener}}') THEN {result} END"
    return fill(template, let([call.args[0]], strict), opener=opener)


@rule("json_array_length", "string -> int")
def _length(call: Call) -> str:
    return _if_opened_by(call, "[", "CAST(json_array_length({0}) AS INTEGER)")


@rule("json_object_keys", "string -> array<string>")
def _keys(call: Call) -> str:
    return _if_opened_by(call, "{", "json_keys({0})")
