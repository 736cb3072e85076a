"""Keeps credentials out of everything that `sdl` prints or stores.

Masked are: providers' values, credential attributes, header values, and the credentials and query
values of a URL.
"""

import json
import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from functools import cache
from typing import Any
from urllib.parse import quote, quote_plus, unquote
from weakref import WeakKeyDictionary

from sdl.errors import SdlError
from sdl.hocon import Array, Object, Scalar, Value
from sdl.source import Source, Span

MASK = "***"
_SHORTEST_REMEMBERED = 4
"""Masking a shorter value wherever it occurs would garble messages, and so give it away."""
_SHORTEST_WITHIN_WORDS = 8
"""A shorter value, or a plain word such as `postgres`, is part of other words by chance."""

_SECRET_WORD = (
    r"(?:passw(?:or)?d|passphrase|pwd|(?<![a-z])pass|(?:store|db)[-_]?pass|secret|token|credentials?|authorization"
    r"|(?:api|access|secret|private|account|encryption|sas)[-_.]?key)"
)
_IN_FREE_TEXT = (
    # A password may hold / ? and #, though a URL should not; digits alone after the colon are a port.
    r"(?<=://)(?P<login>[^\s/\"?#:]*:(?!\d*[/?#])[^\s\"]{1,300}|[^\s/\"?#]*)(?=@)"
    r"|(?<=:thin:)(?P<oracle>[^\s@\"]{1,300})(?=@)"
    r"|(?<=\?)(?P<bare>[\w%-]{16,}+)(?![=.\[])"
    r"|(?<=[?&;])[\w.%\[\]$-]{1,100}=(?P<query>[^\s&;\"#]+)"
    r"|(?<=###CLEAR#)(?P<clear>.+?)(?=###)"
)
_URL = r"(?i)(?:://|jdbc:)[^\n\"]*|###CLEAR#.+?###"
"""To the end of the line, as people write spaces in a query."""
_NAMING_A_CONTAINER = ("abfs", "abfss", "wasb", "wasbs")
"""Schemes in which no login comes before the @."""
_IN_CONNECTION_STRING = rf"(?i); ?\w{{0,20}}{_SECRET_WORD}=([^;\"\n]+)"
_CREDENTIAL_IN_URL = (
    r"://[^\s/:@]*:([^\s/@]+)@" rf"|(?i:[?&;][\w.-]{{0,40}}(?:{_SECRET_WORD}|key|sig|signature)=([^\s&;#]+))"
)
"""A server or a driver may repeat these without their URL. Other query values are common words."""
_SECRET_KEY = (
    rf"(?i){_SECRET_WORD}(?:-?variable)?$|\.key(?:\.|$)|jaas\.config$|fs\.azure\.(?:sas\.|.*\.secret\.)"
)
_LOGIN_KEY = r"(?i)^(?:user(?:[-_]?name)?|client[-_]?id|application[-_]?id)$|access[-_]?key[-_]?id$"
_HEADERS_KEY = r"(?i)headers$|^header\."
_ASSIGNMENT = (
    rf"(?i)(?:{_SECRET_WORD}|\bcookie)\"?[ \t]*[=:][ \t]*\"*"
    r"(?P<value>(?<=\")(?:[^\"\\]|\\.)*|[^\"]+?(?=\s*(?:[,}]|$)))"
)
_REFERENCE = r"###(?!CLEAR#)[\w-]+#.+###"

_SECTIONS = ("connections", "dataObjects", "actions", "handlers", "jobs")
_MISSPELLABLE = ("password", "secret", "token", "apikey", "clientsecret", "additionalheaders", "headers")

_pattern = cache(re.compile)
_remembered: set[str] = set()
_secret_flags: WeakKeyDictionary[Source, bytearray] = WeakKeyDictionary()
"""For each character of a source, 1 if it belongs to a credential."""


def remember(value: str) -> None:
    """From now on, this value is masked wherever it turns up."""
    if len(value.strip()) < _SHORTEST_REMEMBERED:
        return
    # Messages hold it as a URL, as Python's repr, as JSON or as SQL; logs hold a long one line by line.
    encoded = value.encode(errors="surrogateescape")
    escaped = (repr(value)[1:-1], repr(encoded)[2:-1], json.dumps(value)[1:-1], value.replace("'", "''"))
    lines = (line for line in map(str.strip, value.splitlines()) if len(line) >= _SHORTEST_WITHIN_WORDS)
    in_urls = (quote(encoded), quote(encoded, safe=""), quote_plus(encoded))
    _remembered.update((value, value.strip(), *in_urls, *escaped, *lines))


def forget() -> None:
    _remembered.clear()


def _secrets_in_urls(text: str) -> Iterator[tuple[int, int]]:
    if "://" in text or "jdbc:" in text or "###" in text:
        for url in _pattern(_URL).finditer(text):
            for secret in _pattern(_IN_FREE_TEXT).finditer(url[0]):
                start, end = secret.span(secret.lastgroup or 0)
                if start == len("://") and text.endswith(_NAMING_A_CONTAINER, 0, url.start()):
                    if ":" not in secret[0]:
                        continue
                yield url.start() + start, url.start() + end
    if ";" in text and "=" in text:
        yield from (secret.span(1) for secret in _pattern(_IN_CONNECTION_STRING).finditer(text))


def _remembered_in(text: str) -> Iterator[tuple[int, int]]:
    for value in tuple(_remembered):
        if value in text:
            pattern = re.escape(value)
            if len(value) < _SHORTEST_WITHIN_WORDS or (value.isalpha() and value.islower()):
                pattern = rf"(?<![^\W_]){pattern}(?![^\W_])"
            yield from (match.span() for match in re.finditer(pattern, text))


def _cover(text: str, ranges: list[tuple[int, int]], keep_width: bool) -> str:
    pieces, position = [], 0
    for start, end in sorted(ranges):
        if end > position and end > start:
            cover = MASK if start >= position else ""
            start = max(start, position)
            pieces += [text[position:start], "*" * (end - start) if keep_width else cover]
            position = end
    return "".join(pieces) + text[position:]


def mask(text: str) -> str:
    return _cover(text, [*_secrets_in_urls(text), *_remembered_in(text)], keep_width=False)


def masked_map(values: Mapping[str, str]) -> dict[str, str]:
    return {str(key): MASK if _key_kind(key) == "secret" else mask(value) for key, value in values.items()}


def scrub(error: SdlError) -> SdlError:
    """For an error that Python callers get to see, and may log."""
    error.message, error.hint = mask(error.message), error.hint and mask(error.hint)
    error.args = (error.message,)
    return error


def masked_line(span: Span) -> str:
    """The source line where the span starts, with its columns in place."""
    line, column = span.source.line_and_column(span.start)
    text, offset = span.source.line_text(line), span.start - column + 1
    ranges = [*_secrets_in_urls(text), *_remembered_in(text)]
    # A line with a syntax error has no parsed values, so it is judged by its looks too.
    ranges += [
        assignment.span("value")
        for assignment in _pattern(_ASSIGNMENT).finditer(text)
        if not _pattern(_REFERENCE + r"|\$\{[^}]*\}?").fullmatch(assignment["value"])
    ]
    flags = _secret_flags.get(span.source, b"")[offset : offset + len(text)]
    ranges += [run.span() for run in re.finditer(b"\1+", flags)]
    return _cover(text, ranges, keep_width=True)


@cache
def _key_kind(key: str) -> str | None:
    kinds = {"secret": _SECRET_KEY, "login": _LOGIN_KEY, "headers": _HEADERS_KEY}
    return next((kind for kind, pattern in kinds.items() if _pattern(pattern).search(key)), None)


def _credentials(value: Value, kind: str | None = None, parent: str = "") -> Iterator[tuple[Value, str]]:
    """The scalars and unreadable values that hold a credential, each with its kind."""
    inherited = kind if kind == "headers" else None
    if isinstance(value, Object):
        for key, item in value.fields.items():
            # Names directly in a section are IDs, which say nothing of their content.
            own = None if parent in _SECTIONS else _key_kind(key)
            if key in ("key", "keyVariable", "key-variable") and _is_about_encryption(value):
                own = "secret"
            if key == "url" and _type_of(value).endswith("Alert"):  # Its path is the credential.
                own = "secret"
            if key == "header" and isinstance(item, Object):  # Otherwise it is CSV's option.
                own = "headers"
            yield from _credentials(item, inherited or own, key)
    elif isinstance(value, Array):
        for item in value.items:
            yield from _credentials(item, kind)
    elif not isinstance(value, Scalar):
        yield from [(value, kind)] if kind else []
    elif kind and not isinstance(value.value, bool | None):
        if not _pattern(_REFERENCE).fullmatch(value.text):
            yield value, kind
    elif any(sign in value.text for sign in ("://", "jdbc:", ";")):
        yield value, "url"


def _type_of(block: Object) -> str:
    kind = block.fields.get("type")
    return kind.text if isinstance(kind, Scalar) else ""


def _is_about_encryption(block: Object) -> bool:
    """Elsewhere, `key` names a column."""
    return any("crypt" in word for word in (*block.fields, _type_of(block)))


def _secret_parts(scalar: Scalar, kind: str) -> list[tuple[int, int]]:
    return list(_secrets_in_urls(scalar.text)) if kind == "url" else [(0, len(scalar.text))]


def _typed_pieces(scalar: Scalar, start: int, end: int) -> Iterator[Span]:
    """The places where a part of a value was typed: several, if it was put together by substitutions."""
    piece = scalar.locate(start, start + 1)
    for offset in range(start + 1, end):
        character = scalar.locate(offset, offset + 1)
        if character.source is piece.source and piece.start <= character.start <= piece.end:
            piece = piece._replace(end=character.end)
        else:
            yield piece
            piece = character
    yield piece


def learn(block: Value, kind: str | None = None) -> None:
    """Notes the credentials that a config spells out, and the variables that they come from."""
    for value, found in _credentials(block, kind):
        if not isinstance(value, Scalar):
            source, start, _ = value.span
            pieces = [Span(source, start, start + len(source.text[start:].partition("\n")[0]))]
        else:
            if found == "secret":
                remember(value.text)
            for typed in _pattern(_CREDENTIAL_IN_URL).finditer(value.text) if found == "url" else ():
                remember(unquote(typed[typed.lastindex or 0]))
            parts = _secret_parts(value, found)
            pieces = [
                piece for start, end in parts if end > start for piece in _typed_pieces(value, start, end)
            ]
        for source, start, end in pieces:
            if source not in _secret_flags:
                _secret_flags[source] = bytearray(len(source.text))
            _secret_flags[source][start:end] = b"\1" * (end - start)


def learn_unless_harmless(root: Object, harmless: set[Value]) -> set[Value]:
    """As `learn`, sparing the entities that an earlier call gave as free of credentials."""
    still_harmless, rest = set(), dict(root.fields)
    for name in _SECTIONS:
        if isinstance(section := rest.get(name), Object):
            del rest[name]
            for block in section.fields.values():
                if block in harmless or not any(_credentials(block)):
                    still_harmless.add(block)
                else:
                    learn(block)
    learn(Object(rest, root.key_places, root.place))
    return still_harmless


def learn_if_misspelt(key: str, value: Value) -> None:
    """A typo in its name does not make a password public."""
    if get_close_matches(key.lower(), _MISSPELLABLE, cutoff=0.7):
        learn(value, "headers")


def masked_values(root: Object) -> Any:
    """The config as plain values, with credentials masked where they are used and where they are defined."""
    learn(root)
    hidden = {id(scalar) for scalar, kind in _credentials(root) if kind != "url"}

    def plain(value: Value) -> Any:
        if isinstance(value, Object):
            return {key: plain(item) for key, item in value.fields.items()}
        if isinstance(value, Array):
            return [plain(item) for item in value.items]
        if not isinstance(value, Scalar) or isinstance(value.value, bool | None) or not value.text:
            return value.plain()
        if id(value) in hidden or _feeds_a_credential(value):
            return MASK
        return mask(value.value) if isinstance(value.value, str) else value.value

    return plain(root)


def _feeds_a_credential(scalar: Scalar) -> bool:
    typed = scalar.locate(0, len(scalar.text))
    return set(_secret_flags.get(typed.source, b"")[typed.start : typed.end]) == {1}
