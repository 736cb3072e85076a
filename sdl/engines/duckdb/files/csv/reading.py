"""CSV files as a frame."""

from typing import NamedTuple

from sdl.engines.base import EngineError, FileSet
from sdl.engines.duckdb.files.csv.cleaning import CLEAN_DELIMITER, check_plain, clean_lines, data_records
from sdl.engines.duckdb.files.csv.layout import Layout, find_layout
from sdl.engines.duckdb.files.csv.records import MAX_RECORD
from sdl.engines.duckdb.files.misfits import Misfit
from sdl.engines.duckdb.files.parsing import Parser
from sdl.engines.duckdb.files.sources import Branch, Source, aliases, by_kind, file_list, files_frame, union
from sdl.engines.duckdb.files.streams import TextFile, scratch_copy, text_files
from sdl.engines.duckdb.frame import DuckFrame
from sdl.engines.duckdb.session import Session
from sdl.engines.formats import CsvFormat
from sdl.engines.streams import DataError
from sdl.errors import SdlError, did_you_mean
from sdl.sql.duckdb_names import quote_text
from sdl.sql.types import Schema

ONE_PASS_BYTES = 8 << 20
"""From this size on, a file is worth searching for what would need a trial run."""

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
    positions: tuple[int | None, ...]
    """Of the schema's columns in the file."""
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


def scan(session: Session, file_set: FileSet, csv: CsvFormat, schema: Schema, declared: bool) -> DuckFrame:
    texts = CsvTexts(session, file_set, csv, schema, declared)
    parser = Parser(session, csv)
    columns = [(f"v{position}", field) for position, field in enumerate(schema)]
    values = [parser.value(text, (field.name,), field.type) for text, field in columns]
    fitting = [parser.fits(text, field.type) for text, field in columns if csv.mode == "DROPMALFORMED"]

    def diagnose(error: Exception) -> SdlError | None:
        if misfit := parser.misfits.find(error):
            path = file_set.files[misfit.file_number].path
            return DataError(path, texts.line_of(misfit), misfit.problem, parser.hint(misfit))
        return texts.diagnose(error)

    return files_frame(
        file_set,
        schema,
        texts.sql,
        values=values,
        condition=" AND ".join(fitting) or "true",
        helpers=parser.clock.helpers,
        diagnose=diagnose,
    )


class CsvTexts:
    """The fields of a set of files, as text."""

    def __init__(self, session: Session, file_set: FileSet, csv: CsvFormat, schema: Schema, declared: bool):
        self._session = session
        self._file_set = file_set
        self._csv = csv
        self._schema = schema
        self._declared = declared
        self._files = text_files(file_set, csv)
        self._layouts: dict[int, Layout] = {}
        self._positions: dict[tuple[str, ...], tuple[int | None, ...]] = {}
        self._read_directly: list[Source[_Kind]] = []
        for file in self._files:
            if layout := find_layout(file, csv, schema, declared):
                self._layouts[file.number] = layout
                if layout.names not in self._positions:
                    self._positions[layout.names] = self._match(file, layout)

    def _match(self, file: TextFile, layout: Layout) -> tuple[int | None, ...]:
        names, wanted = layout.names, self._schema.names
        if not self._csv.header:
            if len(names) > len(wanted) or (self._declared and len(names) < len(wanted)):
                problem = f"the row has {len(names)} fields, but the schema has {len(wanted)} columns"
                raise DataError(file.path, layout.first_line, problem, "check the option `delimiter`")
            return tuple(position if position < len(names) else None for position in range(len(wanted)))
        exact = {name.lower(): position for position, name in enumerate(names)}
        loose = {name.strip(): position for name, position in exact.items()}
        positions = tuple(exact.get(name.lower(), loose.get(name.strip().lower())) for name in wanted)
        if self._declared and None in positions:
            missing = wanted[positions.index(None)]
            problem = f'the header has no column "{missing}", only: {", ".join(names[:30])}'
            hint = did_you_mean(missing, names)
            if set(positions) == {None}:
                hint = hint or "if this line is no header, set the option `header` to false, or `skipRows`"
            raise DataError(file.path, layout.first_line, problem, hint)
        return positions

    def sql(self) -> str:
        direct = [self._direct(self._files[number], layout) for number, layout in self._layouts.items()]
        sources = {source.number: source for source in direct if source}
        for group in by_kind(source for source in sources.values() if not source.kind.one_pass):
            for source in self._refused(group):
                del sources[source.number]
        self._read_directly = list(sources.values())
        ordered = [sources.get(number) or self._copy(number) for number in self._layouts]
        return union(self._session, self._file_set, ordered or [self._nothing()], self._read)

    def _kind(self, layout: Layout, dialect: str) -> _Kind:
        return _Kind(dialect, len(layout.names), self._positions[layout.names], layout.skips_empty_rows)

    def _direct(self, file: TextFile, layout: Layout) -> Source[_Kind] | None:
        """The file itself, if DuckDB would either read it right or fail."""
        csv, delimiter = self._csv, layout.delimiter
        marks = delimiter + csv.quote
        if not (file.duckdb_decodes and layout.first_line == 1 and len(delimiter) == 1 and marks.isascii()):
            return None
        if delimiter in " \0" or csv.trim_start or csv.trim_end:
            return None
        # DuckDB would also cut comments out of the middle of a line, and drop the backslash of "C:\dir".
        special = [layout.line_end[-1] + csv.comment] * bool(csv.comment)
        special += [csv.escape] * (csv.escape not in ("", csv.quote))
        # With a single column, it does not notice mixed line ends.
        special += ["\r"] * (len(layout.names) == 1)
        if special and file.holds_any([text.encode() for text in special]):
            return None
        kind = self._kind(
            layout,
            f"header={csv.header}, delim={quote_text(delimiter)}, quote={quote_text(csv.quote)}, "
            f"escape={quote_text(csv.quote)}, "
            f"new_line='{_LINE_ENDS[layout.line_end]}', compression='{file.compression or 'none'}'",
        )
        if file.size >= ONE_PASS_BYTES and not (file.compression or file.filesystem or csv.null_value):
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
        layout = self._layouts[number]
        path = scratch_copy(self._session, clean_lines(self._files[number], self._csv, layout))
        return Source(number, path, self._kind(layout, _CLEAN_DIALECT))

    def _nothing(self) -> Source[_Kind]:
        kind = _Kind(_CLEAN_DIALECT, 1, (None,) * len(self._schema.fields), skips_empty_rows=True)
        return Source(0, scratch_copy(self._session, []), kind)

    def _read(self, kind: _Kind, files: str) -> Branch:
        values = [self._text(position, kind) for position in kind.positions]
        nulls = "nullstr=''" if kind.dialect == _CLEAN_DIALECT else self._null_option()
        relation = kind.relation(files, _NO_NULLS if kind.one_pass else nulls)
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

    def line_of(self, misfit: Misfit) -> int | None:
        file, layout = self._files[misfit.file_number], self._layouts[misfit.file_number]
        position = self._positions[layout.names][self._schema.names.index(misfit.column[0])]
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
                file, layout = self._files[source.number], self._layouts[source.number]
                try:
                    check_plain(file, self._csv, layout)
                except DataError as cause:
                    return cause
        return None
