"""The columns of CSV files and, if asked for, their types, judged by every row."""

from sdl.engines.base import FileSet
from sdl.engines.duckdb.files.csv.layout import find_layout
from sdl.engines.duckdb.files.csv.texts import CsvTexts
from sdl.engines.duckdb.files.parsing import Parser, matches
from sdl.engines.duckdb.files.streams import text_files
from sdl.engines.duckdb.frame import DuckFrame
from sdl.engines.duckdb.session import Session
from sdl.engines.formats import CsvFormat
from sdl.engines.formats.hints import spelling_hint
from sdl.logs import log
from sdl.sql import types
from sdl.sql.types import DataType, DecimalType, Field, Schema

# The kinds of value, as bits. A long whole number is one that a double would round.
_INT, _BIGINT, _LONG, _HUGE, _FRACTION, _BOOLEAN, _DATE, _TIMESTAMP, _TEXT = (1 << bit for bit in range(9))
_TYPES: list[tuple[int, DataType]] = [
    (_INT, types.INT),
    (_INT | _BIGINT | _LONG, types.BIGINT),
    (_INT | _BIGINT | _LONG | _HUGE, DecimalType(38, 0)),
    (_INT | _BIGINT | _FRACTION, types.DOUBLE),
    (_BOOLEAN, types.BOOLEAN),
    (_DATE, types.DATE),
    (_TIMESTAMP, types.TIMESTAMP),
]


def infer_schema(session: Session, file_set: FileSet, csv: CsvFormat) -> Schema:
    names: dict[str, str] = {}
    for file in text_files(file_set, csv):
        if layout := find_layout(file, csv, None, declared=False):
            for name in layout.names:
                names.setdefault(name.lower(), name)
    schema = Schema(tuple(Field(name, types.STRING) for name in names.values()))
    if not (csv.infer_types and names):
        return schema
    texts = CsvTexts(session, file_set, csv, schema, declared=False)
    parser = Parser(session, csv)
    rows = texts.sql()

    def kinds(seen: dict[int, int], kind: str, limit: str) -> dict[int, int]:
        """Takes the columns as one, so that the query does not grow with their number."""
        cells = (
            f"SELECT unnest([{', '.join(f'v{position}' for position in seen)}]) AS cell, "
            f"unnest({list(seen)}) AS place, unnest({list(seen.values())}) AS seen "
            f"FROM (FROM ({rows}) {limit})"
        )
        sql = f"SELECT place, bit_or({kind}) FROM ({cells}) GROUP BY place"
        frame = DuckFrame(sql, schema, helpers=parser.clock.helpers, diagnose=texts.diagnose)
        with session.cursor(frame) as cursor:
            return seen | dict(cursor.execute(sql).fetchall())

    # The first rows only tell which test to try first, and which columns are text for sure.
    kind = _kind("cell", parser, csv)
    found = kinds(dict.fromkeys(range(len(names)), 0), kind, "LIMIT 200")
    if open_columns := {place: bits for place, bits in found.items() if not bits & _TEXT}:
        quick = f"CASE WHEN {_is_as_seen('cell', parser, csv)} THEN seen ELSE {kind} END"
        for place, bits in kinds(open_columns, quick, "").items():
            found[place] |= bits
    typed = Schema(tuple(Field(name, _type(found[place], csv)) for place, name in enumerate(schema.names)))
    _warn_of_spellings(texts, typed, csv)
    return typed


def _warn_of_spellings(texts: CsvTexts, schema: Schema, csv: CsvFormat) -> None:
    for field, values in zip(schema, texts.first_values(), strict=True):
        if field.type == types.STRING and (hint := spelling_hint(csv, values)):
            message = 'The column "%s" is inferred as string; if it holds numbers or dates, %s'
            log.warning(message, field.name, hint)


def _is_as_seen(text: str, parser: Parser, csv: CsvFormat) -> str:
    """A cheap test that the value changes nothing about the kinds `seen` in its column."""
    tests = {
        _FRACTION: matches(text, rf"-?(0|[1-9]\d{{0,7}})([{csv.decimal_separator}]\d{{1,8}})?"),
        _BIGINT | _LONG: f"TRY_CAST({text} AS BIGINT)::VARCHAR = {text} "
        f"AND (seen & {_LONG} > 0 OR strlen({text}) < 16)",
        _INT: f"TRY_CAST({text} AS INTEGER)::VARCHAR = {text}",
        _TIMESTAMP: f"{parser.attempt(text, types.TIMESTAMP)} IS NOT NULL",
        _DATE: f"{parser.attempt(text, types.DATE)} IS NOT NULL AND NOT contains({text}, ':')",
    }
    return "CASE " + " ".join(f"WHEN seen & {bits} > 0 THEN {test}" for bits, test in tests.items()) + " END"


def _kind(text: str, parser: Parser, csv: CsvFormat) -> str:
    number = parser.plain_number(text)

    def fits(data_type: DataType) -> str:
        return f"{parser.attempt(text, data_type)} IS NOT NULL"

    whole = (
        f"CASE WHEN {fits(types.INT)} THEN {_INT} WHEN length({number}) <= 15 THEN {_BIGINT} "
        f"WHEN {fits(types.BIGINT)} THEN {_LONG} "
        f"WHEN {fits(DecimalType(38, 0))} THEN {_HUGE} ELSE {_TEXT} END"
    )
    # A leading zero or plus marks a code or a telephone number, and so does 12E3, which no program writes
    # for a number. A double rounds 18 digits, or a value with 16 before the point.
    no_number = r"-?0\d.*|\+\d+|\d+E\d+|-?[0.]*([1-9]\.?)(\d\.?){16,}[1-9].*|[+-]?\d{16,}\..*"
    moments = [
        (csv.prefer_date and f"{fits(types.DATE)} AND NOT contains({text}, ':')", _DATE),
        (fits(types.TIMESTAMP), _TIMESTAMP),
    ]
    moment = " ".join(f"WHEN {condition} THEN {bit}" for condition, bit in moments if condition)
    with_pattern = csv.date_format or csv.timestamp_format
    return (
        f"CASE WHEN {text} IS NULL OR {text} = '' THEN 0 {moment if with_pattern else ''} "
        f"WHEN {matches(number, '0|-?[1-9][0-9]*')} THEN {whole} "
        f"WHEN {fits(types.DOUBLE)} THEN "
        f"CASE WHEN {matches(number, no_number)} THEN {_TEXT} ELSE {_FRACTION} END "
        f"WHEN {fits(types.BOOLEAN)} THEN {_BOOLEAN} {moment} ELSE {_TEXT} END"
    )


def _type(bits: int, csv: CsvFormat) -> DataType:
    if bits == _DATE | _TIMESTAMP and not any(map(csv.pattern_of, types.DATETIMES)):
        return types.TIMESTAMP
    return next((data_type for allowed, data_type in _TYPES if bits and not bits & ~allowed), types.STRING)
