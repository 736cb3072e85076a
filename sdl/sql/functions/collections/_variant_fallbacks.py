"""Reads JSON into a variant's text, and takes that apart."""

import json
import math
import re
from typing import Any

import pyarrow as pa

from sdl.sql import types as t
from sdl.sql.functions.collections._jackson import (
    Members,
    Number,
    as_text,
    first_value,
    java_order,
    read,
    refuse_word,
    write,
)
from sdl.sql.functions.collections._variant_paths import read_variant_path
from sdl.sql.rules.by_row import by_row, refused
from sdl.sql.rules.literals import java_text

_CONTROL = re.compile(r"\\u00..|\\.")


def _object(members: list[tuple[str, Any]]) -> Members:
    if len(dict(members)) < len(members):
        raise ValueError("a key is repeated")
    return Members(sorted(members, key=lambda member: java_order(member[0])))


def _number(text: str) -> Number:
    """A decimal loses its trailing zeros. What has an exponent, or too many digits, is a double."""
    whole, _, fraction = text.removeprefix("-").partition(".")
    digits = max(len((whole + fraction).lstrip("0")), len(fraction))
    if "e" in text.lower() or digits > t.MAX_PRECISION:
        if not math.isfinite(float(text)):
            raise OverflowError
        return Number(java_text(float(text)))
    short = text.rstrip("0").removesuffix(".") if fraction else text
    return Number("0" if short == "-0" else short)


_READER = json.JSONDecoder(
    object_pairs_hook=_object, parse_int=_number, parse_float=_number, parse_constant=refuse_word
)


def _quote(text: str) -> str:
    quoted = json.dumps(as_text(text), ensure_ascii=False)
    return _CONTROL.sub(lambda escape: escape[0][:2] + escape[0][2:].upper(), quoted)


@by_row(pa.string())
def variant_of(text: str, may_fail: bool) -> str | None:
    try:
        value = first_value(_READER, text)
    except (OverflowError, RecursionError):
        raise refused("a variant that nests this deeply, or holds so large a number,") from None
    except ValueError as error:
        if may_fail:
            raise ValueError(f"'{text[:100]}' is not JSON ({error}); try_parse_json gives null") from error
        return None
    return write(value, str, _quote)


@by_row(pa.string())
def variant_part(text: str, path: str) -> str | None:
    value = read(text)
    for step in read_variant_path(path) or ():
        parts = dict(value if isinstance(value, Members) else enumerate(value) if type(value) is list else ())
        if step not in parts:
            return None
        value = parts[step]
    return write(value, str, _quote)


@by_row(pa.list_(pa.struct({"pos": pa.int32(), "key": pa.string(), "value": pa.string()})))
def variant_members(text: str) -> list[tuple[int, str | None, str]]:
    value = read(text)
    items = [(None, item) for item in value] if isinstance(value, list) else []
    members = value if isinstance(value, Members) else items
    return [(place, key, write(item, str, _quote)) for place, (key, item) in enumerate(members)]
