"""Java's `Matcher`, on Python's `re`."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

import pyarrow as pa

from sdl.sql.functions.strings._regex import for_python, replacement_parts
from sdl.sql.rules.by_row import by_row, refused

_TEXTS = pa.list_(pa.string())


def _find_all(text: str, java: str) -> Iterator[re.Match[str]]:
    pattern, start = for_python(java)[0], 0
    while start <= len(text) and (match := pattern.search(text, start)):
        yield match
        start = match.end()
        if not match[0]:
            # Java moves on by one UTF-16 unit, which may be half a character.
            if text[start : start + 1] > "\uffff" and pattern.match(
                f"{text[:start]}\ud83d\ude00{text[start + 1 :]}", start + 1
            ):
                raise refused(f'a match of "{java}" inside the character {text[start]}')
            start += 1


@lru_cache(maxsize=256)
def _checked(group: int, java: str) -> int:
    regex = for_python(java)[1]
    if not 0 <= group <= len(regex.groups):
        raise ValueError(f'the regular expression "{java}" has no group {group}; group 0 is the whole match')
    if group in regex.doubtful:
        raise refused(f"taking group {group} from a loop, atomic group or negative lookaround")
    return group


@lru_cache(maxsize=256)
def _parts(replacement: str, java: str) -> list[str | int]:
    parts = replacement_parts(replacement, for_python(java)[1])
    return [part if isinstance(part, str) else _checked(part, java) for part in parts]


@by_row(pa.bool_())
def java_matches(text: str, java: str) -> bool:
    return for_python(java)[0].search(text) is not None


@by_row(pa.string())
def java_extract(text: str, java: str, group: int) -> str:
    match = for_python(java)[0].search(text)
    return (match and match[_checked(group, java)]) or ""


@by_row(_TEXTS)
def java_extract_all(text: str, java: str, group: int) -> list[str]:
    return [match[_checked(group, java)] or "" for match in _find_all(text, java)]


@by_row(pa.int32())
def java_position(text: str, java: str, _: int) -> int:
    match = for_python(java)[0].search(text)
    return match.start() + 1 if match else 0


@by_row(pa.string())
def java_replace(text: str, java: str, replacement: str, position: int) -> str:
    head, text = text[: position - 1], text[position - 1 :]
    if position > 1 and not text:
        return head
    pieces, end = [head], 0
    for match in _find_all(text, java):
        pieces.append(text[end : match.start()])
        pieces += [part if isinstance(part, str) else match[part] or "" for part in _parts(replacement, java)]
        end = match.end()
    return "".join(pieces) + text[end:]


@by_row(_TEXTS)
def java_split(text: str, java: str, limit: int) -> list[str]:
    if java:
        spans = (match.span() for match in _find_all(text, java) if match.end())
    else:
        spans = ((index, index) for index in range(1, len(text)))
    pieces, start = [], 0
    for end, after in islice(spans, limit - 1 if limit > 0 else None):
        pieces.append(text[start:end])
        start = after
    return [*pieces, text[start:]]
