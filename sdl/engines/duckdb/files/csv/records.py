"""Lines to records, in Python. Unlike the `csv` module, this tells a quoted field from a bare one."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from sdl.engines.duckdb.files.streams import TextFile
from sdl.engines.formats import CsvFormat

MAX_RECORD = 16 << 20
QUOTE_HINT = (
    'set the option `escape` if quotes are escaped, as by a backslash, or `quote` to "" if they are text'
)


class Quoted(str):
    """A field that stood in quotes."""

    __slots__ = ()


class Record(NamedTuple):
    line: int
    fields: list[str]
    text: str
    """As in the file, with its line end."""
    flaw: str | None = None
    """What is wrong with its quotes. The fields are then a best guess."""

    @property
    def is_blank(self) -> bool:
        return len(self.fields) == 1 and not self.filled

    @property
    def filled(self) -> int:
        """The number of fields that are not empty."""
        count = sum(1 for field in self.fields if field.strip(" \t") or isinstance(field, Quoted))
        return count or int(bool(self.flaw))


class _Syntax(NamedTuple):
    opening: re.Pattern[str]
    content: re.Pattern[str]
    closing: re.Pattern[str]
    escaped: re.Pattern[str]


@cache
def _syntax(delimiter: str, quote: str, escape: str, trim_start: bool) -> _Syntax:
    q, e = re.escape(quote), re.escape(escape or quote)
    # Like DuckDB, allow a space before the opening quote and any number after the closing one.
    before, after = ("", "") if " " in delimiter else (" *" if trim_start else " ?", " *")
    escaped = f"{e}[{q}{e}]|{q}{q}"
    return _Syntax(
        re.compile(before + q),
        re.compile(f"(?:[^{q}{e}]++|{escaped}|[^{q}])*+"),
        re.compile(q + after),
        re.compile(escaped),
    )


def records(
    file: TextFile, csv: CsvFormat, delimiter: str, lines: Iterable[str], skip: int = 0
) -> Iterator[Record]:
    """The records after the first `skip` lines, without comments."""
    numbered = enumerate(lines, 1)
    blanks = trimmed_blanks(csv, delimiter)
    for number, line in numbered:
        if number <= skip or (csv.comment and line.startswith(csv.comment)):
            continue
        if blanks:
            line = line.lstrip(blanks)
        if csv.quote and csv.quote in line:
            record = _quoted_record(file, csv, delimiter, number, line, numbered)
        else:
            record = Record(number, file.without_end(line).split(delimiter), line)
        if blanks and not isinstance(record.fields[-1], Quoted):
            record.fields[-1] = record.fields[-1].rstrip(blanks)
        yield record


def trimmed_blanks(csv: CsvFormat, delimiter: str) -> str:
    """What is taken off both ends of a line."""
    return "".join(blank for blank in " \t" if csv.relaxed and blank not in delimiter)


def _quoted_record(
    file: TextFile, csv: CsvFormat, delimiter: str, number: int, line: str, more: Iterator[tuple[int, str]]
) -> Record:
    syntax = _syntax(delimiter, csv.quote, csv.escape, csv.trim_start)
    fields: list[str] = []
    taken, size, flaw = [line], 0, None
    position, end = 0, len(file.without_end(line))
    while position <= end:
        quoted = None
        if opening := syntax.opening.match(line, position):
            pieces, position = [], opening.end()
            while True:
                content = syntax.content.match(line, position)
                assert content
                pieces.append(content[0])
                if closing := syntax.closing.match(line, content.end()):
                    break
                size += len(line)
                line, position = next(more, (0, ""))[1], 0
                if not line or size > MAX_RECORD:
                    flaw = f"a quote is not closed{' within 16 MB' if line else ''}"
                    return Record(number, [*fields, "".join(pieces)], "".join(taken), flaw)
                taken.append(line)
                end = len(file.without_end(line))
            quoted = syntax.escaped.sub(lambda pair: pair[0][1], "".join(pieces))
            position = closing.end()
        stop = line.find(delimiter, position, end)
        stop = end if stop < 0 else stop
        bare = line[position:stop]
        if quoted is not None and bare:
            flaw, bare = "text follows a closing quote", f"{csv.quote}{quoted}{csv.quote}{bare}"
        fields.append(bare if bare or quoted is None else Quoted(quoted))
        position = stop + len(delimiter)
    return Record(number, fields, "".join(taken), flaw)
