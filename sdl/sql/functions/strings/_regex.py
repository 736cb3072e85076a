"""Rewrites Java's regular expressions for RE2, or for Python's `re` where they need backtracking."""

import re
from functools import lru_cache
from typing import NamedTuple

from sdl.sql.errors import SqlError, Unsupported
from sdl.sql.functions.strings import _regex_classes as classes
from sdl.sql.functions.strings._regex_classes import Ranges, complement, ranges_of

_MOST_NESTING = 50
_MOST_RE2_REPEATS = 1000
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f", "a": "\a", "e": "\x1b"}
_END = r"(?=(?:\r\n|(?<!\r)\n|[\r\x85\u2028\u2029])?\Z)"
_LINE_END = r"(?=(?<!\r)\n|[\r\x85\u2028\u2029]|\Z)"
_LINE_START = r"(?:\A|(?<=[\n\x85\u2028\u2029])|(?<=\r)(?!\n))(?!\Z)"


class Regex(NamedTuple):
    pattern: str
    groups: tuple[str | None, ...]
    """Their names."""
    doubtful: frozenset[int]
    """The groups in which Java may keep what an abandoned attempt captured."""
    matches_empty: bool
    anchors: frozenset[str]
    """Of `^`, `$` and `b`. RE2 differs on `$` before a last line end, and on `\\b` beyond ASCII."""
    is_at_start: bool
    literal: str | None
    """The text, if only one matches."""


class _Piece(NamedTuple):
    text: str
    matches_empty: bool = False
    repeats: int = 1
    literal: str | None = None


class _NeedsBacktracking(Exception):
    pass


@lru_cache(maxsize=256)
def for_re2(java: str) -> Regex | None:
    try:
        return _Parser(java, for_re2=True).parse()
    except _NeedsBacktracking:
        return None


@lru_cache(maxsize=256)
def for_python(java: str) -> tuple[re.Pattern[str], Regex]:
    regex = _Parser(java, for_re2=False).parse()
    try:
        return re.compile(regex.pattern), regex
    except re.error as error:
        what = "a lookbehind of varying length" if "look-behind" in error.msg else "a forward reference"
        raise Unsupported(f'{what} in the regular expression "{java}"') from error


def replacement_parts(replacement: str, regex: Regex) -> list[str | int]:
    """Texts and group numbers. Java finds a mistake, raised as `ValueError`, only at a match."""
    parts: list[str | int] = []
    for escaped, digits, name, plain in re.findall(
        r"\\(.)|\$([0-9]+)|\$\{(\w+)\}|(.)", replacement, re.DOTALL
    ):
        if digits and int(digits[0]) <= len(regex.groups):
            end = max(n for n in range(1, min(len(digits), 9) + 1) if int(digits[:n]) <= len(regex.groups))
            parts += [int(digits[:end]), digits[end:]]
        elif name in regex.groups:
            parts.append(regex.groups.index(name) + 1)
        elif digits or name or plain in ("$", "\\"):
            raise ValueError(f'in the replacement "{replacement}", $ must name a group and \\ must escape')
        else:
            parts.append(escaped or plain)
    return parts


class _Parser:
    def __init__(self, java: str, for_re2: bool) -> None:
        self.java = java
        self.text = re.sub(r"\\Q(.*?)(?:\\E|\Z)|\\[pP]\{C\}|\\.", _expanded, java, flags=re.DOTALL)
        self.for_re2 = for_re2
        self.at = self.depth = 0
        self.flags: set[str] = set()
        self.groups: list[str | None] = []
        self.doubtful: set[int] = set()
        self.anchors: set[str] = set()

    def parse(self) -> Regex:
        options = self._options()
        if self.at < len(self.text):
            raise self._invalid("a ) closes nothing")
        whole = _either(options)
        is_at_start = all(option.text.startswith("^") for option in options)
        groups, doubtful, anchors = tuple(self.groups), frozenset(self.doubtful), frozenset(self.anchors)
        return Regex(whole.text, groups, doubtful, whole.matches_empty, anchors, is_at_start, whole.literal)

    def _take(self, pattern: str) -> re.Match[str] | None:
        match = re.compile(pattern, re.DOTALL | re.ASCII).match(self.text, self.at)
        self.at = match.end() if match else self.at
        return match

    def _next(self, if_none: str) -> str:
        if self.at == len(self.text):
            raise self._invalid(if_none)
        self.at += 1
        return self.text[self.at - 1]

    def _invalid(self, why: str) -> SqlError:
        return SqlError(f'the regular expression "{self.java}" is not valid: {why}')

    def _unsupported(self, what: str) -> Unsupported:
        return Unsupported(f'{what} in the regular expression "{self.java[:200]}"')

    def _backtrack(self) -> None:
        if self.for_re2:
            raise _NeedsBacktracking

    def _nest(self, step: int) -> None:
        self.depth += step
        if self.depth > _MOST_NESTING:
            raise self._unsupported(f"nesting deeper than {_MOST_NESTING}")

    def _options(self) -> list[_Piece]:
        options = [self._sequence()]
        while self._take(r"\|"):
            options.append(self._sequence())
        return options

    def _sequence(self) -> _Piece:
        pieces = []
        while self.text[self.at : self.at + 1] not in ("", "|", ")"):
            if match := self._take(r"\(\?([a-zA-Z]*)(?:-([a-zA-Z]*))?\)"):
                self._set_flags(match)
            else:
                pieces.append(self._repeated())
        literals = [piece.literal for piece in pieces if piece.literal]
        return _Piece(
            "".join(piece.text for piece in pieces),
            all(piece.matches_empty for piece in pieces),
            max((piece.repeats for piece in pieces), default=1),
            "".join(literals) if len(literals) == len(pieces) else None,
        )

    def _set_flags(self, match: re.Match[str]) -> None:
        if unknown := set(match[1] + (match[2] or "")) - set("imsu"):
            raise self._unsupported(f"the flag {min(unknown)}")
        self.flags = (self.flags | set(match[1])) - set(match[2] or "")

    def _repeated(self) -> _Piece:
        first_group = len(self.groups) + 1
        piece = self._atom()
        groups = range(first_group, len(self.groups) + 1)
        if piece.text.startswith(("(?>", "(?!", "(?:(?<!")):
            self.doubtful.update(groups)
        match = self._take(r"(?:([*+?])|\{(\d{1,9})(,(\d{0,9}))?\})([?+]?)")
        if not match:
            return piece
        sign, low, _, high, mode = match.groups()
        fewest = int(low or sign == "+")
        if high and int(high) < fewest:
            raise self._invalid(f"{match[0]} counts backwards")
        if self._take(r"\{\d"):
            raise self._unsupported("a count of a count")
        repeats = piece.repeats * max(1, int(high or fewest))
        if mode == "+" or (piece.matches_empty and sign != "?"):
            self._backtrack()
            self.doubtful.update(groups)
        if repeats > _MOST_RE2_REPEATS:
            self._backtrack()
        text = f"(?:{piece.text})" if piece.matches_empty else piece.text
        return _Piece(text + match[0], piece.matches_empty or not fewest, repeats)

    def _atom(self) -> _Piece:
        character = self._next("")
        if character == "(":
            return self._group()
        if character == "[":
            start = self.at
            text = self._class()
            return _Piece(text, repeats=1 + 4 * self.text[start : self.at].lower().count("\\p"))
        if character == ".":
            ends = "" if "s" in self.flags else "".join(end * 2 for end in classes.LINE_ENDS)
            return _Piece(f"[^{self._spelled(ranges_of(ends))}]" if ends else "(?s:.)")
        if character in "^$":
            return self._anchor(character)
        if character in "*+?{":
            raise self._invalid(
                f"{character} repeats nothing; write \\\\{character} or [{character}] to match it"
            )
        return self._escape() if character == "\\" else self._literal(ord(character))

    def _group(self) -> _Piece:
        flags, opening = self.flags, "("
        if match := self._take(r"\?([a-zA-Z]*)(?:-([a-zA-Z]*))?:"):
            self._set_flags(match)
            opening = "(?:"
        elif match := self._take(r"\?(?:<?[=!]|>)"):
            self._backtrack()
            opening += match[0]
        elif match := self._take(r"\?<([a-zA-Z][a-zA-Z0-9]*)>"):
            if match[1] in self.groups:
                raise self._invalid(f"two groups are named {match[1]}")
            self.groups.append(match[1])
        else:
            self.groups.append(None)
        self._nest(1)
        options = self._options()
        self._nest(-1)
        self._next("a ( is not closed")
        self.flags = flags
        if opening.startswith("(?<"):
            # Python wants one length in each lookbehind.
            each = [f"{opening}{option.text})" for option in options]
            return _Piece(f"(?:{('|' if opening[-1] == '=' else '').join(each)})", True)
        inner = _either(options)
        return _Piece(f"{opening}{inner.text})", inner.matches_empty or opening[-1] in "=!", inner.repeats)

    def _anchor(self, sign: str) -> _Piece:
        if sign in "^$" and "m" in self.flags:
            self._backtrack()
            return _Piece(_LINE_START if sign == "^" else _LINE_END, True)
        self.anchors.add({"A": "^", "Z": "$", "B": "b"}.get(sign, sign))
        if sign in "^A":
            return _Piece("^", True)
        if self.for_re2:
            return _Piece("\\" + sign if sign in "bB" else "$", True)
        return _Piece(_boundary(sign == "b") if sign in "bB" else r"\Z" if sign == "z" else _END, True)

    def _escape(self) -> _Piece:
        if match := self._take("[AZzbB](?!{g)"):
            return self._anchor(match[0])
        if self._take("R"):
            return _Piece(rf"(?:\r\n|[{self._spelled(ranges_of(classes.ESCAPES['v']))}])")
        if match := self._take(r"([1-9])|k<(\w+)>"):
            self._backtrack()
            if match[2] and match[2] not in self.groups:
                raise self._invalid(f"no group is named {match[2]}")
            number = int(match[1] or self.groups.index(match[2]) + 1)
            while match[1] and (digit := re.match("[0-9]", self.text[self.at :])):
                if number * 10 + int(digit[0]) > len(self.groups):
                    break
                number, self.at = number * 10 + int(digit[0]), self.at + 1
            flags = "" if "i" not in self.flags else "i" if "u" in self.flags else "ai"
            return _Piece(f"(?{flags}:\\{number})", True)
        members = self._named_class()
        if members is None:
            return self._literal(self._escaped_character())
        return _Piece(f"[{members}]", repeats=5 if "\\p" in members.lower() else 1)

    def _escaped_character(self) -> int:
        if match := self._take(r"u([dD][89abAB][0-9a-fA-F]{2})\\u([dD][c-fC-F][0-9a-fA-F]{2})"):
            return ord(bytes.fromhex(match[1] + match[2]).decode("utf-16-be"))
        if match := self._take(
            r"x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|x\{(0*(?:10|[0-9a-fA-F])?[0-9a-fA-F]{1,4})\}"
        ):
            return int(match[1] or match[2] or match[3], 16)
        if match := self._take(r"0([0-3]?[0-7]{1,2})"):
            return int(match[1], 8)
        if match := self._take("c(.)"):
            return ord(match[1]) ^ 64
        character = self._next("it ends with a backslash")
        if character in "GXNb":
            raise self._unsupported("\\" + character)
        if character.isascii() and character.isalnum() and character not in _CONTROLS:
            raise self._invalid(f"\\{character} means nothing here")
        return ord(_CONTROLS.get(character, character))

    def _literal(self, code: int) -> _Piece:
        ranges = self._range(code, code)
        if len(ranges) > 1 or 0xD800 <= code <= 0xDFFF:
            return _Piece(f"[{self._spelled(ranges)}]")
        return _Piece(self._spelled(ranges), literal=chr(code))

    def _range(self, first: int, last: int) -> Ranges:
        others = classes.other_cases(first, last, "u" in self.flags) if "i" in self.flags else ()
        return ((first, last), *(other for other in others if not first <= other[0] <= last))

    def _spelled(self, ranges: Ranges) -> str:
        return classes.spelled(ranges, self.for_re2)

    def _named_class(self) -> str | None:
        """The members of a class such as `\\d` or `\\p{L}`, whose backslash has been read."""
        match = self._take(r"([dwshvDWSHV])|([pP])(?:\{([^}]*)\}|(.))")
        if not match:
            return None
        name, is_negated = match[3] or match[4] or "", (match[1] or match[2]).isupper()
        if "i" in self.flags:
            if classes.unicode_property(name) in ("Lu", "Ll", "Lt"):
                raise self._unsupported(f"{name} with the flag i")
            name = "Alpha" if name in ("Lower", "Upper") else name
        if match[1] or name in classes.POSIX:
            ranges = ranges_of(classes.ESCAPES[match[1].lower()] if match[1] else classes.POSIX[name])
        elif not (known := classes.unicode_property(name)):
            raise self._unsupported("\\" + match[0])
        elif self.for_re2:
            return f"\\{match[2]}{{{known}}}"
        else:
            ranges = classes.property_ranges(known)
        return self._spelled(complement(ranges) if is_negated else ranges)

    def _class(self) -> str:
        """What follows a `[`, as a pattern for one character."""
        self._nest(1)
        is_negated = self._take(r"\^")
        operands = [self._members()]
        while self._take("&&"):
            if self._take(r"[\]&]"):
                raise self._unsupported("&& without a class after it")
            operands.append(self._members())
        self._next("a [ is not closed")
        self._nest(-1)
        if len(operands) == 1 and operands[0].startswith("["):
            return "[^" + operands[0][1:] if is_negated else operands[0]
        self._backtrack()
        every = "".join(f"(?={operand})" for operand in operands)
        return f"(?:{f'(?!{every})' if is_negated else every}(?s:.))"

    def _members(self) -> str:
        if self._take("&&"):
            raise self._unsupported("&& without a class before it")
        members = ""
        nested: list[str] = []
        while not ((members or nested) and self.text.startswith(("]", "&&"), self.at)):
            character = self._next("a [ is not closed")
            if character == "[":
                inner = self._class()
                if re.match(r"\[[^^]", inner):
                    members += inner[1:-1]
                else:
                    nested.append(inner)
            elif character == "\\" and (named := self._named_class()):
                members += named
            else:
                first = last = self._escaped_character() if character == "\\" else ord(character)
                if match := self._take(r"-([^\[\]])"):
                    last = self._escaped_character() if match[1] == "\\" else ord(match[1])
                if last < first:
                    raise self._invalid(f"the range from {chr(first)} to {chr(last)} runs backwards")
                members += self._spelled(self._range(first, last))
        return (
            f"(?:{'|'.join([*nested, f'[{members}]'] if members else nested)})" if nested else f"[{members}]"
        )


def _expanded(escape: re.Match[str]) -> str:
    """Writes out a quotation, and the category C, in which RE2 lacks the unassigned code points."""
    if escape[1] is not None:
        return "".join(rf"\x{{{ord(character):x}}}" for character in escape[1])
    visible = r"\pL\pM\pN\pP\pS\pZ"
    return {r"\p{C}": f"[^{visible}]", r"\P{C}": f"[{visible}]"}.get(escape[0], escape[0])


def _either(options: list[_Piece]) -> _Piece:
    return _Piece(
        "|".join(option.text for option in options),
        any(option.matches_empty for option in options),
        max(option.repeats for option in options),
        options[0].literal if len(options) == 1 else None,
    )


def _boundary(is_wanted: bool) -> str:
    """To Java 17, a word is made of underscores, and of any letters and digits with their accents."""
    letters, digits, marks = (classes.spelled(classes.property_ranges(n), False) for n in ("L", "Nd", "Mn"))
    base, mark = f"[{letters}{digits}]", f"[{marks}]"
    after_base = f"(?:(?<={base})|(?<={base}{mark})|(?<={base}{mark}{{2}}))"
    in_word, outside = f"(?=_|{base})", f"(?!_|{base})"
    boundary = f"(?>{after_base}(?!{mark}){outside}|(?<=_){outside}|(?!{after_base})(?<!_){in_word})"
    return boundary if is_wanted else f"(?!{boundary})"
