"""The fields of CSV files as text, read by DuckDB from each file or from a clean copy of it."""

import os
from itertools import islice
from typing import NamedTuple

from sdl.engines.base import EngineError, FileSet
from sdl.engines.duckdb.files.csv.cleaning import CLEAN_DELIMITER, check_plain, clean_lines, data_records
from sdl.engines.duckdb.files.csv.footers import may_end_in_totals
from sdl.engines.duckdb.files.csv.layout import Layout, find_layout
from sdl.engines.duckdb.files.csv.matching import Match, match
from sdl.engines.duckdb.files.csv.records import MAX_RECORD, trimmed_blanks
from sdl.engines.duckdb.files.misfits import Misfit
from sdl.engines.duckdb.files.sources import Branch, Source, aliases, by_kind, file_list, union
from sdl.engines.duckdb.files.streams import TextFile, decoded_copy, scratch_copy, text_files
from sdl.engines.duckdb.session import Session
from sdl.engines.formats import CsvFormat
from sdl.engines.streams import DataError
from sdl.errors import SdlError
from sdl.sql.duckdb_names import quote_text
from sdl.sql.types import Schema

ONE_PASS_BYTES = 8 << 20
"""From this size on, a file is worth searching for what would need a trial run."""
DECODE_BYTES = 8 << 10
"""Below this size, a copy row by row is faster than decoding a file and trying it."""

# DuckDB lets a row run long if the extra fields are null, which hides a shifted row. So it gets a
# text for null that no bare field can be: in a trial run, or for good if no field is `""`.
_NO_NULLS = "nullstr='\n'"
_LINE_ENDS = {"\n": "\\n", "\r\n": "\\r\\n", "\r": "\\r"}
_CLEAN_DIALECT = (
    f"header=false, delim='{CLEAN_DELIMITER}', quote='\"', escape='\"', new_line='\\n', compression='none'"
)


class _Kind(NamedTuple):
    dialect: str
    width: int
    match: Match
    skips_empty_rows: bool
    one_pass: bool = False

    def relation(self, files: str, nulls: str) -> str:
        columns = ", ".join(f"c{position}: 'VARCHAR'" for position in range(self.width))
        # `strict_mode` is on by default. Spelt out, it makes DuckDB find no rows in a file with CRLF.
        return (
            f"read_csv({files}, columns={{{columns}}}, {self.dialect}, {nulls}, auto_detect=false, "
            f"max_line_size={MAX_RECORD}, buffer_size={2 * MAX_RECORD}, "
            f"allow_quoted_nulls=false, hive_partitioning=false) {aliases(self.width)}"
        )


class CsvTexts:
    def __init__(self, session: Session, file_set: FileSet, csv: CsvFormat, schema: Schema, declared: bool):
        self._session = session
        self._file_set = file_set
        self._csv = csv
        self._schema = schema
        self._files = text_files(file_set, csv)
        self.with_flaws = csv.mode == "PERMISSIVE" and any(map(schema.find, csv.corrupt_columns))
        """Whether two more columns follow the schema's: a row's text, and what is wrong with its shape."""
        self.layouts: dict[int, Layout] = {}
        """By the number of each file that has content."""
        self._matches: dict[tuple[str, ...], Match] = {}
        self._read_directly: list[Source[_Kind]] = []
        constants = file_set.constant_columns.names
        for file in self._files:
            if layout := find_layout(file, csv, schema, declared):
                if layout.names not in self._matches:
                    found = match(file.path, layout, csv, schema.names, declared, constants)
                    self._matches[layout.names] = found
                if not (self._matches[layout.names].flaw and csv.mode == "DROPMALFORMED"):
                    self.layouts[file.number] = layout
            else:
                file.check_whole()

    def sql(self) -> str:
        direct = [self._direct(self._files[number], layout) for number, layout in self.layouts.items()]
        sources = {source.number: source for source in direct if source}
        for group in by_kind(source for source in sources.values() if not source.kind.one_pass):
            for source in self._refused(group):
                del sources[source.number]
        self._read_directly = list(sources.values())
        ordered = [sources.get(number) or self._copy(number) for number in self.layouts]
        return union(self._session, self._file_set, ordered or [self._nothing()], self._read)

    def _kind(self, layout: Layout, dialect: str) -> _Kind:
        return _Kind(dialect, len(layout.names), self._matches[layout.names], layout.skips_empty_rows)

    def _direct(self, file: TextFile, layout: Layout) -> Source[_Kind] | None:
        """The file itself or its decoded text, if DuckDB would either read that right or fail."""
        csv, delimiter = self._csv, layout.delimiter
        if len(delimiter) > 1 or delimiter in " \0" or not (delimiter + csv.quote).isascii():
            return None
        if csv.trim_start or csv.trim_end or layout.footer or self.with_flaws or not csv.has_usual_lines:
            return None
        if file.duckdb_decodes and layout.first_line == 1:
            return self._plain(file, layout)
        if file.size < DECODE_BYTES:
            return None
        decoded = decoded_copy(self._session, file, layout.first_line - 1)
        # DuckDB would take a first value's U+FEFF for a byte order mark.
        if not decoded.holds_any(["\ufeff".encode()]) and (source := self._plain(decoded, layout)):
            return source._replace(kind=source.kind._replace(one_pass=False))
        os.remove(decoded.path)
        return None

    def _plain(self, file: TextFile, layout: Layout) -> Source[_Kind] | None:
        csv, delimiter = self._csv, layout.delimiter
        if layout.footer is None:
            # This reads an archive to its end, as `check_whole` does.
            if may_end_in_totals(file.tail(), delimiter):
                return None
        else:
            file.check_whole()
        # DuckDB would also cut comments out of the middle of a line, and drop the backslash of "C:\dir".
        special = [layout.line_end[-1] + csv.comment] * bool(csv.comment)
        special += [csv.escape] * (csv.escape not in ("", csv.quote))
        # With a single column, it does not notice mixed line ends.
        special += ["\r"] * (len(layout.names) == 1)
        blanks = trimmed_blanks(csv, delimiter)
        special += [edge for blank in blanks for end in "\r\n" for edge in (blank + end, end + blank)]
        if blanks and file.tail().endswith(tuple(blanks)):
            return None
        if special and file.holds_any([text.encode() for text in special]):
            return None
        kind = self._kind(
            layout,
            f"header={csv.header}, delim={quote_text(delimiter)}, quote={quote_text(csv.quote)}, "
            f"escape={quote_text(csv.quote)}, "
            f"new_line='{_LINE_ENDS[layout.line_end]}', compression='{file.compression or 'none'}'",
        )
        if file.size >= ONE_PASS_BYTES and not csv.null_value:
            needles = [b"\r"] * (layout.line_end == "\n") + [csv.quote.encode() * 2] * bool(csv.quote)
            plain = csv.mode == "FAILFAST" and kind.width > 1
            kind = kind._replace(one_pass=plain and not file.holds_any(needles))
        return Source(file.number, file.path, kind)

    def _refused(self, group: list[Source[_Kind]], counted: str = "*") -> list[Source[_Kind]]:
        """Those files of one kind that fail a trial run."""
        relation = group[0].kind.relation(file_list(source.path for source in group), _NO_NULLS)
        try:
            with self._session.cursor() as cursor:
                cursor.execute(f"SELECT count({counted}) FROM {relation}").fetchall()
            return []
        except EngineError:
            self._session.stop_if_interrupted()
        half = len(group) // 2
        return self._refused(group[:half], counted) + self._refused(group[half:], counted) if half else group

    def _copy(self, number: int) -> Source[_Kind]:
        file, layout = self._files[number], self.layouts[number]
        path = scratch_copy(self._session, clean_lines(file, self._csv, layout, self.with_flaws), file)
        return Source(number, path, self._kind(layout, _CLEAN_DIALECT))

    def _nothing(self) -> Source[_Kind]:
        kind = _Kind(_CLEAN_DIALECT, 1, Match((None,) * len(self._schema.fields)), skips_empty_rows=True)
        return Source(0, scratch_copy(self._session, []), kind)

    def _read(self, kind: _Kind, files: str) -> Branch:
        values = [self._text(position, kind) for position in kind.match.positions]
        nulls = "nullstr=''" if kind.dialect == _CLEAN_DIALECT else self._null_option()
        stored = kind._replace(width=kind.width + 2 * self.with_flaws)
        relation = stored.relation(files, _NO_NULLS if kind.one_pass else nulls)
        if self.with_flaws:
            values += [
                f"c{kind.width}",
                quote_text(flaw) if (flaw := kind.match.flaw) else f"c{kind.width + 1}",
            ]
        if not kind.skips_empty_rows:
            return Branch(values, relation)
        present = "c{} <> ''" if kind.one_pass else "c{} IS NOT NULL"
        return Branch(values, relation, " OR ".join(map(present.format, range(kind.width))))

    def _null_option(self) -> str:
        return f"nullstr=['', {quote_text(self._csv.null_value)}]" if self._csv.null_value else "nullstr=''"

    def _text(self, position: int | None, kind: _Kind) -> str:
        if position is None:
            return "NULL::VARCHAR"
        if kind.one_pass:
            return f"nullif(c{position}, '')"
        if self._csv.empty_value not in (None, "", self._csv.quote * 2):
            empty = quote_text(self._csv.empty_value or "")
            return f"CASE WHEN c{position} = '' THEN {empty} ELSE c{position} END"
        return f"c{position}"

    def first_values(self) -> list[list[str]]:
        """For each column, a few values from the first file."""
        number, layout = next(iter(self.layouts.items()))
        rows = list(islice(data_records(self._files[number], self._csv, layout), 30))
        return [
            [] if at is None else [value for row in rows if (value := row.fields[at].strip())]
            for at in self._matches[layout.names].positions
        ]

    def line_of(self, misfit: Misfit) -> int | None:
        file, layout = self._files[misfit.file_number], self.layouts[misfit.file_number]
        position = self._matches[layout.names].positions[self._schema.names.index(misfit.column[0])]
        assert position is not None
        value = misfit.value.strip()
        try:
            rows = data_records(file, self._csv, layout)
            return next((row.line for row in rows if row.fields[position].strip() == value), None)
        except DataError:  # An earlier row is malformed, which the next run will report.
            return None

    def diagnose(self, error: Exception) -> SdlError | None:
        if "CSV" not in str(error):
            return None
        for group in by_kind(self._read_directly):
            for source in self._refused(group, "COLUMNS(*)"):
                file, layout = self._files[source.number], self.layouts[source.number]
                try:
                    check_plain(file, self._csv, layout)
                except DataError as cause:
                    return cause
        return None
