"""Spark's option maps, checked against a table of what each key means."""

import codecs
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from sdl.errors import SdlError, did_you_mean

Parser = Callable[[str], Any]
"""Raises ValueError or SdlError, saying what the value must be."""


class OptionError(SdlError):
    def __init__(self, key: str, message: str, hint: str | None = None) -> None:
        super().__init__(message, hint=hint)
        self.key = key


class Option(NamedTuple):
    field: str | None
    """The attribute of the format that it sets; None if it is only checked."""
    parse: Parser = str


IGNORED = Option(None)
"""An option that cannot change results."""


def read_options(given: Mapping[str, str], table: Mapping[str, Option], format_name: str) -> dict[str, Any]:
    """The attributes that the options set. Of two keys for one attribute, the later in the table wins."""
    if not given:
        return {}
    known = {name.lower() for name in table}
    keys: dict[str, str] = {}
    for key in given:
        if key.lower() not in known:
            raise OptionError(key, f'unknown {format_name} option "{key}"', did_you_mean(key, table))
        if keys.setdefault(key.lower(), key) != key:
            raise OptionError(key, f'the option "{key}" is also given as "{keys[key.lower()]}"')
    attributes = {}
    for name, option in table.items():
        if key := keys.get(name.lower(), ""):
            try:
                value = option.parse(given[key])
            except (ValueError, SdlError) as error:
                raise OptionError(key, f'the option "{key}" cannot be "{given[key]}"', str(error)) from None
            if option.field:
                attributes[option.field] = value
    return attributes


def given_key(given: Mapping[str, str], *names: str) -> str:
    """The first of these options that is given, as the user spelt it."""
    return next(key for name in names for key in given if key.lower() == name.lower())


def check_separators(decimal: str, thousands: str, given: Mapping[str, str]) -> None:
    if decimal == thousands:
        key = given_key(given, "thousandsSeparator")
        raise OptionError(key, f'"{key}" is also the decimal separator', "set `decimalSeparator`")


def one_of(choices: Mapping[str, Any]) -> Parser:
    def parse(text: str) -> Any:
        for choice, value in choices.items():
            if choice.lower() == text.lower():
                return value
        raise ValueError("it must be one of " + ", ".join(choices))

    return parse


boolean = one_of({"true": True, "false": False})


_compression = one_of({"none": None} | {name: name for name in ("gzip", "zstd", "bzip2", "xz", "zip")})
_CODECS = {
    "uncompressed": "none",
    "gzipcodec": "gzip",
    "zstandardcodec": "zstd",
    "bzip2codec": "bzip2",
    "zipcsvcodec": "zip",
}


def compression(text: str) -> Any:
    """Also by the class of Hadoop's or SDLB's codec."""
    return _compression(_CODECS.get(text.rpartition(".")[2].lower(), text))


def only(*accepted: str, hint: str | None = None) -> Option:
    """A Spark option whose other values `sdl` cannot honour."""

    def parse(text: str) -> None:
        if text.lower() not in (value.lower() for value in accepted):
            limit = f'only "{accepted[0]}" is supported' if accepted else "it is not supported"
            raise ValueError(f"{limit}: {hint}" if hint else limit)

    return Option(None, parse)


def count(text: str) -> int:
    if not (text.isdecimal() and len(text) < 10):
        raise ValueError("it must be a whole number, 0 or more")
    return int(text)


def not_empty(text: str) -> str:
    if not text:
        raise ValueError("it must not be empty")
    return text


def character(text: str) -> str:
    """One character, or none."""
    if len(text) > 1 or text in ("\r", "\n"):
        raise ValueError("it must be a single character, and no line break")
    return text.strip("\0")


def encoding(text: str) -> str:
    try:
        "".encode(text)
    except LookupError:
        raise ValueError("it must be an encoding such as UTF-8, windows-1252 or UTF-16") from None
    return codecs.lookup(text).name


def time_zone(text: str) -> str:
    from sdl.sql.zones import check_time_zone

    check_time_zone(text)
    return text


def date_pattern(text: str) -> str:
    from sdl.sql.functions.datetimes.patterns import tokens_of

    letters = {token.text[0] for token in tokens_of(not_empty(text)) if not token.is_literal}
    if {"d", "m"} <= letters and not letters & set("ML"):
        raise ValueError("mm is the minute; the month is MM")
    if letters & set("hK") and "a" not in letters:
        raise ValueError("hh counts to 12, and needs a for AM or PM; the hour of the day is HH")
    if {"M", "D"} <= letters:
        raise ValueError("DD is the day of the year; the day of the month is dd")
    return text
