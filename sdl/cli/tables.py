"""Prints a few records of sdl's own, such as runs."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime

import msgspec

from sdl.logs import FULL_TIME

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Data must not steer the terminal."""
    return _CONTROL_CHARACTERS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def print_table(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """No cell is wrapped, so that each row can be found with grep."""
    lines = [titles, *([printable(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())


def print_json(value: object) -> None:
    print(msgspec.json.format(msgspec.json.encode(value, enc_hook=str)).decode())


def local_time(time: datetime | None) -> str:
    return f"{time.astimezone():{FULL_TIME}}" if time else ""


def first_line(text: str | None) -> str:
    return (text or "").partition("\n")[0]
