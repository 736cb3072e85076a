"""Fills `%{key}` tokens into SQL text."""

import re
from collections.abc import Mapping

from sdl.errors import SdlError, did_you_mean
from sdl.source import Locator, replace_ranges

_TOKEN = re.compile(r"%\{([^}]*)\}")
_REGION = re.compile(
    r"""(?P<comment> --[^\n]* | /\*.*?\*/ )
      | (?P<raw> \b[rR] (?: '[^']*' | "[^"]*" ) )
      | (?P<string> '(?:[^'\\]|\\.)*+' | "(?:[^"\\]|\\.)*+" )
      | (?P<name> `[^`]*` )
      | (?P<code> %\{[^}]*\} )""",
    re.VERBOSE | re.DOTALL,
)
_STANDARD_REGION = re.compile(
    r"""(?P<comment> --[^\n]* | /\*.*?\*/ )
      | (?P<string> \b[eE]'(?:[^'\\]|\\.)*+' )
      | (?P<raw> \$(?P<tag>\w*)\$.*?\$(?P=tag)\$ )
      | (?P<name> '[^']*' | "[^"]*" )
      | (?P<code> %\{[^}]*\} )""",
    re.VERBOSE | re.DOTALL,
)
_PLAIN_VALUE = re.compile(r"-?[0-9]+(\.[0-9]+)?|true|false")


class Parameter(str):
    """A value from whoever has started the run. Unlike an option of the config, it can never be SQL."""


def token_keys(text: str) -> list[str]:
    return _TOKEN.findall(text)


def fill_tokens(
    text: str, locate: Locator, values: Mapping[str, str], standard_quotes: bool = False
) -> tuple[str, Locator]:
    """The text with its tokens filled, and a locator for the new text.

    A value inside a string literal or quoted name is escaped, so that it stays inside.
    `standard_quotes` is for dialects that double a quote where Spark uses a backslash.
    """
    if "%{" not in text:
        return text, locate
    fills: list[tuple[int, int, str]] = []
    for region in (_STANDARD_REGION if standard_quotes else _REGION).finditer(text):
        if region["comment"]:
            continue
        for token in _TOKEN.finditer(text, *region.span()):
            key = token[1]
            if key not in values:
                hint = did_you_mean(key, values) or "define it under options or runtimeOptions"
                raise SdlError(f"unknown token %{{{key}}}", locate(*token.span()), hint)
            if (
                region["code"]
                and isinstance(values[key], Parameter)
                and not _PLAIN_VALUE.fullmatch(values[key])
            ):
                message = f"%{{{key}}} comes from a parameter, so outside quotes it must be a number"
                raise SdlError(message, locate(*token.span()), f"write '%{{{key}}}'")
            escaped = _escape(values[key], region)
            if escaped is None:
                message = f"the value of %{{{key}}} would end this raw string"
                raise SdlError(message, locate(*token.span()), "use an ordinary '...' string")
            fills.append((*token.span(), escaped))
    return replace_ranges(text, locate, fills)


def _escape(value: str, region: re.Match[str]) -> str | None:
    quote = region[0][-1]
    if region["string"]:
        # Spark would replace ${...} by a setting. Every dialect reads \{ as {.
        return value.replace("\\", "\\\\").replace(quote, "\\" + quote).replace("${", "$\\{")
    if region["code"] and isinstance(value, Parameter) and value.startswith("-"):
        return f"({value})"  # After another minus, it would start a comment.
    if region["name"]:
        return value.replace(quote, quote * 2)
    return None if region["raw"] and quote in value else value
