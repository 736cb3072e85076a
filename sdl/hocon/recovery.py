"""What a syntax error probably means, and where reading can go on after it.

Only broken files come here, so the patterns are compiled on first use.
"""

import re

from sdl.hocon.errors import HoconError
from sdl.hocon.tokens import ARRAY, END, next_token
from sdl.source import Source, Span

_YAML_LIST = "a list is written [a, b], not with dashes as in YAML"
_QUOTE_IT = "put the value in double quotes"
_FIELD_START = r'(?:[\w.-]++|"[^"\n]*+")++[ \t]*+(?:=|\+=|:\s|\{)'
_SKIPPED = r'''"""(?s:.*?)"{3,}+|"(?:[^"\\\n]|\\.)*+"?|(?<=\s)(?:#|//).*|\$\{[^}\n]*+\}?|[\n{}\[\]]'''


def line_start(text: str, position: int) -> int:
    return text.rfind("\n", 0, position) + 1


def line_end(text: str, position: int) -> int:
    end = text.find("\n", position)
    return len(text) if end < 0 else end


def indentation(text: str, position: int) -> int:
    """How far the line that holds `position` is indented."""
    start = line_start(text, position)
    head = text[start : start + 1000].expandtabs(4)
    return len(head) - len(head.lstrip(" "))


def starts_line(text: str, position: int) -> bool:
    while position and text[position - 1] in " \t":
        position -= 1
    return position == 0 or text[position - 1] == "\n"


def starts_field(text: str, position: int) -> bool:
    return re.compile(_FIELD_START).match(text, position) is not None


def end_of_broken_text(text: str, position: int) -> int:
    """The end of the line or of the enclosing block. Blocks that open on the way are skipped whole."""
    depth = 0
    first_line_end = line_end(text, position)
    indent = indentation(text, position)
    for found in re.compile(_SKIPPED).finditer(text, position):
        mark = found[0]
        if mark in "{[":
            depth += 1
        elif mark in "}]":
            if depth == 0:
                return found.start()
            depth -= 1
        elif mark == "\n":
            if depth == 0:
                return found.start()
            following = found.end() + indentation(text, found.end())
            if following - found.end() <= indent and starts_field(text, following):
                return found.start()
    return first_line_end if depth else len(text)


def end_of_unclosed_string(text: str, quote: int) -> int:
    """Where the user probably meant the string that opens at `quote` to end."""
    end = line_end(text, quote)
    if text.startswith('"""', quote):
        field_or_bracket = rf"\n[ \t]{{0,{indentation(text, quote)}}}(?:[}}\]]|{_FIELD_START})"
        found = re.compile(field_or_bracket).search(text, end)
        return found.start() if found else len(text)
    closed_on_later_line = re.compile(r'[^"]*+"(?=[ \t\r,}\]]*+(?:\n|\Z))').match(text, end)
    if closed_on_later_line:
        return closed_on_later_line.end()
    return end_of_broken_text(text, quote + 1)


def bad_string(source: Source, quote: int) -> HoconError:
    text = source.text
    if text.startswith('"""', quote):
        return HoconError('this """ is never closed', Span(source, quote, quote + 3), 'end the text with """')
    control = re.compile(r'"(?:[^"\\\x00-\x1f]|\\.)*+([^\r\n])(?=.*")').match(text, quote)
    if control:
        hint = 'write it as an escape such as \\t, or use """triple quotes"""'
        return HoconError("a quoted string holds a control character", Span(source, *control.span(1)), hint)
    hint = 'close it on the same line, or use """triple quotes""" for several lines'
    if '\\"' in text[quote : line_end(text, quote)]:
        hint = "a backslash hides the quote after it; write \\\\ for a backslash"
    return HoconError("this quote is never closed", Span(source, quote, quote + 1), hint)


def bad_key(source: Source, start: int, end: int) -> HoconError:
    """The error for a field of which only `start` up to `end` reads as a key."""
    text = source.text
    kind, stop, _ = next_token(text, end)
    at_stop = Span(source, stop, stop + 1)
    if text.startswith("- ", start):
        return HoconError("expected a key, not a dash", Span(source, start, start + 1), _YAML_LIST)
    if text.startswith(("/*", "--"), start):
        return HoconError("this is no comment in HOCON", Span(source, start, start + 2), "write # or //")
    if text.startswith('"', stop):
        return bad_string(source, stop)
    if end == start:
        return HoconError(f"expected a key, not '{text[start]}'", at_stop)
    if kind == END:
        return HoconError("this key has no value", Span(source, start, end), "write key = value")
    hint = "put = before a list" if kind == ARRAY else "write key = value, with an unusual key in quotes"
    return HoconError(f"'{text[stop]}' is not allowed in a key", at_stop, hint)


def bad_piece(source: Source, value_start: int, position: int, after_block: bool) -> HoconError:
    """The error for a character that cannot be part of the value that begins at `value_start`."""
    text = source.text
    character = text[position]
    at = Span(source, position, position + 1)
    if after_block:
        return HoconError("text cannot follow a list or an object", at, "put a comma or a new line before it")
    if character == '"':
        return bad_string(source, position)
    before = text[value_start:position]
    hint = _QUOTE_IT
    if text.startswith("://", position) or (character == ":" and before == "jdbc"):
        hint = "put the URL in double quotes"
    elif character == "\\" or text.startswith(":\\", position):
        hint = "put a Windows path in double quotes and write / or \\\\ for each backslash"
    elif character == "{" and before.endswith(("~", "%")):
        hint = f'{_QUOTE_IT}, as in "{before[-1]}{{id}}"'
    elif character == "$":
        hint = f"write ${{name}} for a substitution, or {_QUOTE_IT}"
    elif before.startswith("- "):
        hint = _YAML_LIST
    elif before.startswith("'"):
        hint = "single quotes do not quote; use double quotes"
    elif character == "=" and text[max(0, value_start - 200) : value_start].rstrip().endswith("["):
        hint = f"an object in a list needs braces, as in [{{ a = 1 }}]; or {_QUOTE_IT}"
    elif character in "=:{" and len(before.split()) > 1:
        hint = f"put a comma or a new line between two fields, or {_QUOTE_IT}"
    return HoconError(f"'{character}' is not allowed here", at, hint)


class Repairs:
    """What a second reading of a broken file may assume, going by its indentation."""

    def __init__(self, missing: int = 0, surplus: int = 0, triple_quote: bool = False) -> None:
        self.missing = missing
        """How many closing brackets are missing."""
        self.surplus = surplus
        """How many closing brackets are too many."""
        self.triple_quote = triple_quote
        """Whether a triple-quoted string lacks its end."""

    def lacks_end(self, text: str, end: int) -> bool:
        """Whether the triple quotes before `end` open another value rather than close this one."""
        lacks = self.triple_quote and text[max(0, end - 40) : end - 3].rstrip().endswith(("=", ":"))
        self.triple_quote &= not lacks
        return lacks

    def ends_block(self, text: str, opening: int, position: int) -> bool:
        """Whether the block should have been closed before `position`."""
        if not self.missing or position == len(text) or not starts_line(text, position):
            return False
        deeper = indentation(text, position) - indentation(text, opening)
        ends = deeper < 0 if text[position] in "}]" else deeper <= 0
        self.missing -= ends
        return ends

    def is_surplus(self, text: str, opening: int, position: int) -> bool:
        """Whether the closing bracket at `position` is indented too far to close the block."""
        if not self.surplus or position == len(text) or text[position] not in "}]":
            return False
        surplus = indentation(text, position) > indentation(text, opening) and (
            starts_line(text, position) or self._closed_later(text, opening, position)
        )
        self.surplus -= surplus
        return surplus

    @staticmethod
    def _closed_later(text: str, opening: int, position: int) -> bool:
        outdented = re.compile(rf"\n[ \t]{{0,{indentation(text, opening)}}}(\S)").search(text, position)
        return outdented is not None and outdented[1] in "}]"
