"""Letter case, sounds, and searches that count overlapping occurrences."""

from collections.abc import Iterator
from itertools import islice

import pyarrow as pa

from sdl.sql.rules.by_row import by_row

_SOUNDS = dict(zip("ABCDEFGHIJKLMNOPQRSTUVWXYZ", "0123012-02245501262301-202", strict=True))


@by_row(pa.string())
def title_case(text: str) -> str:
    return " ".join(word[:1].title() + word.lower()[len(word[:1].lower()) :] for word in text.split(" "))


@by_row(pa.string())
def soundex(text: str) -> str:
    letters = text.encode().upper().decode()
    if letters[:1] not in _SOUNDS:
        return text
    code, last = letters[0], _SOUNDS[letters[0]]
    for letter in letters[1:]:
        sound = _SOUNDS.get(letter, "0")
        if sound != "-":
            code += "" if sound in ("0", last) else sound
            last = sound
    return code[:4].ljust(4, "0")


def _occurrences(text: str, part: str, start: int, forwards: bool) -> Iterator[int]:
    while start >= 0:
        start = text.find(part, start) if forwards else text.rfind(part, 0, start + len(part))
        if start >= 0:
            yield start
            start += 1 if forwards else -1


@by_row(pa.int32())
def nth_position(text: str, part: str, start: int, nth: int) -> int:
    if nth < 1:
        raise ValueError(f"instr counts occurrences from 1, not from {nth}")
    if not part or not start:
        return int(not part)
    found = _occurrences(text, part, start - 1 if start > 0 else len(text) + start, start > 0)
    return next(islice(found, nth - 1, None), -1) + 1


@by_row(pa.string())
def up_to_delimiter(text: str, delimiter: str, count: int) -> str:
    if not delimiter or not count:
        return ""
    found = _occurrences(text, delimiter, 0 if count > 0 else len(text), count > 0)
    index = next(islice(found, abs(count) - 1, None), None)
    return text if index is None else text[:index] if count > 0 else text[index + len(delimiter) :]


@by_row(pa.float64())
def jaro_winkler(one: str, other: str) -> float:
    """Over UTF-16 units. Unlike DuckDB, Spark rewards a common start however low the similarity is."""
    if one == other:
        return 1.0
    short, long = sorted((memoryview(text.encode("utf-16-le")).cast("H") for text in (other, one)), key=len)
    reach, matched = max(len(long) // 2 - 1, 0), {}
    for index, unit in enumerate(short):
        near = range(max(index - reach, 0), min(index + reach + 1, len(long)))
        if (place := next((p for p in near if long[p] == unit and p not in matched), None)) is not None:
            matched[place] = unit
    if not (count := len(matched)):
        return 0.0
    moved = sum(unit != long[place] for unit, place in zip(matched.values(), sorted(matched), strict=True))
    jaro = (count / len(short) + count / len(long) + (count - moved / 2) / count) / 3
    start = next((index for index in range(len(short)) if short[index] != long[index]), len(short))
    return jaro + 0.1 * min(start, 4) * (1 - jaro)
