"""The JSON functions in Python, for the documents that DuckDB reads or writes otherwise than Spark."""

import json
import re
from functools import cache
from typing import Any, Literal

import pyarrow as pa

from sdl.sql import types as t
from sdl.sql.ddl import parse_type
from sdl.sql.functions.collections._jackson import (
    MALFORMED,
    Members,
    Number,
    array,
    as_text,
    find_break,
    quote,
    read,
    write,
)
from sdl.sql.functions.collections._json_paths import Step, read_path
from sdl.sql.rules.by_row import by_row, refused
from sdl.sql.rules.literals import fits
from sdl.sql.types import ArrayType, DataType, DecimalType, MapType, StructType

_Style = Literal["raw", "quoted", "flat"]
_Outcome = tuple[list[str], int]
"""What Spark writes for a path, and how often it found something. It may write `[]` for nothing."""
_ESCAPE = re.compile(r"(\\uD[89AB]..\\uD[C-F]..)|\\.")
_ENDS_WITH_KEY = re.compile(r'(:|[{,]\s*"")\s*$')
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|\{\}|\[\]|[][{}:]|,(?=(?P<key>"(?:[^"\\]|\\.)*+":)?)')
_EMPTY = {"{": Members(), "[": []}
_parsed_type = cache(parse_type)
_to_text = by_row(pa.string())


@_to_text
def json_at_path(text: str, path: str) -> str | None:
    steps, document = read_path(path), read(text)
    if steps is None or document is MALFORMED:
        return None
    pieces, found = _follow(document, steps, "raw")
    return pieces[0] if found else None


def _follow(value: Any, steps: tuple[Step, ...], style: _Style) -> _Outcome:
    if not steps:
        if style == "flat" and isinstance(value, list):
            return _follow_each(value, steps, style)
        return [as_text(value) if style == "raw" else write(value)], 1
    step, rest = steps[0], steps[1:]
    if isinstance(step, str) and isinstance(value, Members):
        outcomes = [_follow(item, rest, style) for key, item in value if key == step and item is not None]
        return max(outcomes, key=lambda outcome: outcome[1] > 0, default=([], 0))
    if isinstance(step, str) or not isinstance(value, list):
        return [], 0
    if step is not None:
        style = "quoted" if rest[:1] == (None,) else style
        return _follow(value[step], rest, style) if step < len(value) else ([], 0)
    return _follow_all(value, rest, style)


def _follow_all(items: list[Any], steps: tuple[Step, ...], style: _Style) -> _Outcome:
    if steps[:1] == (None,):
        pieces, found = _follow_each(items, steps[1:], "flat")
        return [array(pieces)], found
    pieces, found = _follow_each(items, steps, "flat" if style == "flat" else "quoted")
    if style == "quoted":
        return [array(pieces)], found
    # Spark writes these matches with a writer that leaves characters beyond U+FFFF as they are.
    text = _ESCAPE.sub(
        lambda escape: json.loads(f'"{escape[1]}"') if escape[1] else escape[0], ",".join(pieces)
    )
    return [array([text]) if found > 1 else text] if found else [], found


def _follow_each(items: list[Any], steps: tuple[Step, ...], style: _Style) -> _Outcome:
    outcomes = [_follow(item, steps, style) for item in items]
    return [piece for pieces, _ in outcomes for piece in pieces], sum(bool(found) for _, found in outcomes)


@_to_text
def json_member(text: str, key: str) -> str | None:
    document = read(text)
    found = (
        [item for name, item in document if name == key and item is not None]
        if isinstance(document, Members)
        else []
    )
    return as_text(found[-1]) if found else None


@_to_text
def json_rewritten(text: str) -> str:
    return write(read(text, for_schema=True))


@_to_text
def json_indented(text: str) -> str:
    """Each member of an object gets a line, and the items of an array share one."""
    depth = 0

    def spaced(token: re.Match[str]) -> str:
        nonlocal depth
        depth += (token[0] == "{") - (token[0] == "}")
        line = "\n" + "  " * depth
        after_comma = line if token["key"] else " "
        forms = {"{}": "{ }", "[]": "[ ]", "{": "{" + line, "}": line + "}", "[": "[ ", "]": " ]", ":": " : "}
        return "," + after_comma if token[0] == "," else forms.get(token[0], token[0])

    return _TOKEN.sub(spaced, text)


@_to_text
def json_strict(text: str) -> str | None:
    """Standard JSON, or null if Spark cannot read the text either."""
    document = read(text)
    return None if document is MALFORMED else _write_strictly(document)


@_to_text
def json_for_schema(text: str, schema: str) -> str | None:
    """Standard JSON that DuckDB reads into the type as Spark reads the given text."""
    document, kind = read(text, for_schema=True), _parsed_type(schema)
    row = kind.element if isinstance(kind, ArrayType) else kind
    if isinstance(row, StructType):
        document = _salvaged(text, row) if document is MALFORMED else document
        document = [document] if row != kind and isinstance(document, Members) else document
    if isinstance(document, list if isinstance(kind, ArrayType) else Members):
        return _write_strictly(_tidy(document, kind))
    return "{}" if isinstance(kind, StructType) and text.strip(" \t\r\n") else None


@_to_text
def json_fault(text: str, schema: str, result: str) -> str | None:
    """The text, unless all that it has for the schema is in the `result` of reading it, which is JSON."""
    document, kind = read(text, for_schema=True), _parsed_type(schema)
    if not text.strip(" \t\r\n"):
        return None
    if isinstance(kind, ArrayType) and isinstance(document, Members):
        document = [document]
    return text if document is None or _is_lost(document, json.loads(result), kind) else None


def _is_lost(given: Any, result: Any, kind: DataType) -> bool:
    match kind, given:
        case _ if given is None or result is None:
            return given is not None
        case StructType(), Members():
            fields = dict(zip(kind.names, zip(result.values(), kind, strict=True), strict=True))
            last = dict(given)
            return any(
                _is_lost(item, fields[key][0], fields[key][1].type)
                if item is last[key]
                else not _fits(item, fields[key][1].type)
                for key, item in given
                if key in fields
            )
        case MapType(_, inner), Members():
            return any(_is_lost(item, result[key], inner) for key, item in given)
        case ArrayType(inner), list():
            return any(_is_lost(*pair, inner) for pair in zip(given, result, strict=True))
    return t.is_nested(kind)


def _salvaged(text: str, kind: StructType) -> Any:
    """After a syntax error within a nested field, Spark reads on from wherever its parser stands."""
    broken = find_break(text)
    field = next((field for field in kind if broken and field.name == broken.key), None)
    if not (broken and field and broken.value[:1] in _EMPTY and _fits(_EMPTY[broken.value[0]], field.type)):
        return MALFORMED
    if broken.is_cut_off:
        unclosed = ""
        for bracket in re.findall(r"[\[\]{}]", broken.value):
            unclosed = unclosed + bracket if bracket in _EMPTY else unclosed[:-1]
        if not (unclosed.endswith("{") and _ENDS_WITH_KEY.search(broken.value)):
            return MALFORMED
        if unclosed.count("{") == 1:
            return broken.before
    raise refused(f'from_json on a document with a syntax error within "{broken.key}"')


def _fits(value: Any, kind: DataType) -> bool:
    """Whether a value is of the right kind to replace an earlier one of the same key."""
    match kind, value:
        case (_, None) | (t.STRING, _) | (StructType(), Members()) | (t.BOOLEAN, bool()):
            return True
        case ArrayType(inner), list():
            return all(_fits(item, inner) for item in value)
        case MapType(_, inner), Members():
            return all(_fits(item, inner) for _, item in value)
        case _, Number() if kind in t.INTEGRALS:
            return value.is_whole and fits(int(value[:30]), kind)
        case _, Number():
            return t.is_numeric(kind) or kind == t.TIMESTAMP
        case DecimalType(), str():
            return isinstance(read(value.replace(",", "")), Number)
    return isinstance(value, str) and kind in (t.BINARY, *t.DATETIMES)


def _tidy(value: Any, kind: DataType) -> Any:
    """Keeps the last of a struct's repeated keys, and quotes decimals, as DuckDB would round them."""
    match kind, value:
        case StructType(), Members():
            wanted = {field.name: field.type for field in kind}
            given = [(key, item) for key, item in value if key in wanted]
            if len(dict(given)) < len(given):
                given = [(key, item) for key, item in given if _fits(item, wanted[key])]
            return Members((key, _tidy(item, wanted[key])) for key, item in dict(given).items())
        case MapType(_, inner), Members():
            return Members((key, _tidy(item, inner)) for key, item in value)
        case ArrayType(inner), list():
            return [_tidy(item, inner) for item in value]
        case DecimalType(), Number():
            return str(value)
    return value


def _write_strictly(value: Any) -> str:
    return write(value, str, lambda text: quote(as_text(text)))
