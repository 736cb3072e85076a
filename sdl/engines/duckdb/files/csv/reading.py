"""CSV files as a frame."""

from sdl.engines.base import FileSet
from sdl.engines.duckdb.files.csv.footers import FOOTER_HINT
from sdl.engines.duckdb.files.csv.headers import name_key
from sdl.engines.duckdb.files.csv.layout import POINT_OR_GROUP
from sdl.engines.duckdb.files.csv.texts import CsvTexts
from sdl.engines.duckdb.files.misfits import Misfit, Misfits
from sdl.engines.duckdb.files.parsing import Parser, matches
from sdl.engines.duckdb.files.sources import files_frame
from sdl.engines.duckdb.frame import DuckFrame
from sdl.engines.duckdb.session import Session
from sdl.engines.formats import CsvFormat
from sdl.engines.formats.totals import is_totals_label
from sdl.engines.streams import DataError, shown
from sdl.errors import SdlError
from sdl.sql import types
from sdl.sql.duckdb_names import quote_text
from sdl.sql.types import DecimalType, Field, Schema

Column = tuple[str, Field]
"""With the SQL for its text."""


def scan(session: Session, file_set: FileSet, csv: CsvFormat, schema: Schema, declared: bool) -> DuckFrame:
    texts = CsvTexts(session, file_set, csv, schema, declared)
    parser, doubts = Parser(session, csv), Misfits()
    columns = [(f"v{position}", field) for position, field in enumerate(schema)]
    values = [
        _unless_doubtful(parser.value(text, (field.name,), field.type), (text, field), texts, doubts)
        for text, field in columns
    ]
    if texts.with_flaws:
        values = _with_corrupt_rows(values, columns, parser, csv)
    fitting = [parser.fits(text, field.type) for text, field in columns if csv.mode == "DROPMALFORMED"]

    def diagnose(error: Exception) -> SdlError | None:
        if misfit := parser.misfits.find(error):
            problem, hint = misfit.problem, _hint(misfit, parser, csv)
        elif misfit := doubts.find(error):
            problem = (
                f'column "{misfit.column[0]}": the point of {shown(misfit.value)} may separate thousands'
            )
            hint = (
                'if so, set the option `decimalSeparator` to "," and `thousandsSeparator` to "."; '
                'if not, set `decimalSeparator` to "."'
            )
        else:
            return texts.diagnose(error)
        return DataError(file_set.files[misfit.file_number].path, texts.line_of(misfit), problem, hint)

    return files_frame(
        file_set,
        schema,
        texts.sql,
        values=values,
        condition=" AND ".join(fitting) or "true",
        helpers=parser.clock.helpers,
        diagnose=diagnose,
    )


def _unless_doubtful(value: str, column: Column, texts: CsvTexts, doubts: Misfits) -> str:
    """Fails for 1.234 where it may be 1234: beside semicolons, or in a type with no room for its places."""
    text, field = column
    if not types.is_numeric(field.type):
        return value
    has_room = field.type in types.FLOATS or (isinstance(field.type, DecimalType) and field.type.scale > 2)
    files = [
        str(number)
        for number, layout in texts.layouts.items()
        if layout.doubts_points and (layout.delimiter == ";" or not has_room)
    ]
    if not files:
        return value
    is_doubtful = (
        f"CASE WHEN contains({text}, '.') THEN {matches(text, POINT_OR_GROUP)} "
        f"AND file_number IN ({', '.join(files)}) END"
    )
    return f"CASE WHEN {is_doubtful} THEN {doubts.failure(text, (field.name,), field.type)} ELSE {value} END"


def _with_corrupt_rows(values: list[str], columns: list[Column], parser: Parser, csv: CsvFormat) -> list[str]:
    row_text, flaw = f"v{len(columns)}", f"v{len(columns) + 1}"
    problems = [flaw]
    for text, field in columns:
        if field.type != types.STRING:
            before, after = f'column "{field.name}": "', f'" does not fit the type {field.type}'
            message = f"{quote_text(before)} || {text} || {quote_text(after)}"
            problems.append(f"CASE WHEN NOT {parser.fits(text, field.type)} THEN {message} END")
    problem = f"coalesce({', '.join(problems)})"
    fills = [f"CASE WHEN {problem} IS NOT NULL THEN {row_text} END", problem]
    filled = dict(zip(csv.corrupt_columns, fills, strict=True))
    return [
        f"coalesce({fill}, {value})" if (fill := filled.get(field.name.lower())) else value
        for value, (_, field) in zip(values, columns, strict=True)
    ]


def _hint(misfit: Misfit, parser: Parser, csv: CsvFormat) -> str:
    if is_totals_label(misfit.value):
        return f"if this row holds totals, {FOOTER_HINT}"
    if name_key(misfit.value, csv) == name_key(misfit.column[0], csv):
        return "this row looks like a header; if files were joined, keep them apart in the folder"
    return parser.hint(misfit)
