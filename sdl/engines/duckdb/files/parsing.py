"""Text to typed values, exactly or not at all.

DuckDB's own casts round `1.5` to an integer, read `1_0`, `0x1F` and `epoch`, and take `01-02-03`
for a date. So each cast is guarded: by a cheap test for the usual spelling, else by a pattern.
"""

from collections.abc import Collection

from sdl.engines.duckdb.files.clock import Clock, utc_instant
from sdl.engines.duckdb.files.misfits import Misfit, Misfits
from sdl.engines.duckdb.frame import DuckFrame
from sdl.engines.duckdb.session import Session
from sdl.engines.formats import CsvFormat, TextualFormat
from sdl.engines.formats.numbers import GROUP_MARKS, NUMBER, WHOLE, with_separators
from sdl.sql import types
from sdl.sql.duckdb_names import duckdb_type, quote_text
from sdl.sql.rules.templates import usual_or
from sdl.sql.types import DataType, DecimalType, Schema

_DAY = r"(\d{4}/\d\d?/\d\d?|[+-]?\d{4,6}-\d\d?-\d\d?)"
_TIME = r"[T ]\d\d?:\d\d(:\d\d(\.\d{1,6}0*)?)?"
_OFFSET = r" ?(Z|UTC|[+-](0\d|1[0-8])(:?[0-5]\d)?)"
_MIDNIGHT = rf"[T ]00?:00(:00(\.0+)?)?({_OFFSET})?"


def matches(text: str, pattern: str) -> str:
    return f"regexp_full_match({text}, {quote_text(pattern)})"


def trimmed(text: str) -> str:
    return f"regexp_replace({text}, '^[ \\t]+|[ \\t]+$', '', 'g')"


def _first_of(text: str, attempts: list[str]) -> str:
    return usual_or(text, *attempts) if len(attempts) > 1 else attempts[0]


class Parser:
    """Builds the conversions of one scan."""

    def __init__(self, session: Session, textual: TextualFormat) -> None:
        self._format = textual
        self._null = textual.null_value if isinstance(textual, CsvFormat) else ""
        self._plain_numbers = textual.decimal_separator == "." and not textual.thousands_separator
        self.clock = Clock(session.settings, textual)
        self.misfits = Misfits()

    def value(self, text: str, column: tuple[str, ...], data_type: DataType) -> str:
        """Where the text does not fit, this fails the query or, under a lenient mode, is null."""
        if data_type == types.STRING:
            return text
        if self._format.mode != "FAILFAST":
            return self.attempt(text, data_type)
        failure = self.misfits.failure(text, column, data_type)
        if data_type == types.VOID:
            return f'CAST(CASE WHEN NOT {self._is_absent(text)} THEN {failure} END AS "NULL")'
        otherwise = f"CASE WHEN NOT {self._is_absent(text)} THEN {failure} END"
        return _first_of(text, [*self._attempts(text, data_type), otherwise])

    def attempt(self, text: str, data_type: DataType) -> str:
        """Null where the text does not fit."""
        return _first_of(text, self._attempts(text, data_type))

    def fits(self, text: str, data_type: DataType) -> str:
        if data_type == types.STRING:
            return "true"
        fitting = f"{self.attempt(text, data_type)} IS NOT NULL"
        return f"CASE WHEN {fitting} THEN true ELSE {self._is_absent(text)} END"

    def _is_absent(self, text: str) -> str:
        return f"({text} IS NULL OR {trimmed(text)} IN ('', {quote_text(self._null)}))"

    def _attempts(self, text: str, data_type: DataType) -> list[str]:
        if self._null:
            text = f"nullif({text}, {quote_text(self._null)})"
        if data_type == types.VOID:
            return ["NULL"]
        if data_type == types.BINARY:
            return [f"try(from_base64({text}))"]
        if data_type == types.BOOLEAN:
            truth = "WHEN 'true' THEN true WHEN 'false' THEN false"
            return [f"CASE {word} {truth} END" for word in (text, f"lower({trimmed(text)})")]
        if data_type in types.DATETIMES:
            return self._moments(text, data_type)
        if data_type in types.FLOATS:
            return self._floats(text, duckdb_type(data_type))
        return self._exact_numbers(text, data_type)

    def plain_number(self, text: str) -> str:
        """The number with a decimal point and no grouping; null if its separators are misplaced."""
        text = trimmed(text)
        if self._plain_numbers:
            return text
        point, group = self._format.decimal_separator, self._format.thousands_separator
        shape = with_separators(point, group)
        bare = f"regexp_replace({text}, {quote_text(GROUP_MARKS[group])}, '', 'g')" if group else text
        return f"CASE WHEN {matches(text, shape)} THEN replace({bare}, '{point}', '.') END"

    def _exact_numbers(self, text: str, data_type: DataType) -> list[str]:
        sql_type = duckdb_type(data_type)
        scale = data_type.scale if isinstance(data_type, DecimalType) else 0
        number = self.plain_number(text)
        cast = f"TRY_CAST({text} AS {sql_type})"
        usual = f"CASE WHEN {cast}::VARCHAR = {text} THEN {cast} END"
        if not scale:
            return [usual, f"CASE WHEN {matches(number, WHOLE)} THEN TRY_CAST({number} AS {sql_type}) END"]
        plain = rf"[+-]?(\d+\.?|\d*\.\d{{1,{scale}}}0*)"
        fraction = f"length(rtrim(regexp_extract({number}, '\\.(\\d*)', 1), '0'))"
        exponent = f"TRY_CAST(regexp_extract({number}, '[eE](.*)', 1) AS INTEGER)"
        is_zero = matches(number, r"[+-]?0\.?0*[eE].*")
        scientific = f"{matches(number, NUMBER)} AND ({fraction} - {exponent} <= {scale} OR {is_zero})"
        unusual = (
            f"CASE WHEN {scientific} OR {matches(number, plain)} THEN TRY_CAST({number} AS {sql_type}) END"
        )
        if not self._plain_numbers:
            return [unusual]
        return [usual, f"CASE WHEN {matches(text, plain)} THEN {cast} END", unusual]

    def _floats(self, text: str, sql_type: str) -> list[str]:
        number = self.plain_number(text)
        words = {
            "nan": ["nan", self._format.nan],
            "inf": ["inf", "+inf", "infinity", "+infinity", self._format.infinity],
            "-inf": ["-inf", "-infinity", self._format.negative_infinity],
        }
        special = " ".join(
            f"WHEN lower({trimmed(text)}) IN ({', '.join(quote_text(s.lower()) for s in spellings)}) "
            f"THEN '{value}'::{sql_type}"
            for value, spellings in words.items()
        )
        cast = f"TRY_CAST({text if self._plain_numbers else number} AS {sql_type})"
        return [
            f"CASE WHEN isfinite({cast}) AND NOT contains({text}, '_') THEN {cast} END",
            f"CASE {special} END",
        ]

    def _moments(self, text: str, data_type: DataType) -> list[str]:
        if pattern := self._format.pattern_of(data_type):
            return [self.clock.parse(spelling, data_type, pattern) for spelling in (text, trimmed(text))]
        bare = f"ltrim({trimmed(text)}, '+')"
        if data_type == types.DATE:
            day = f"TRY_CAST(regexp_extract({bare}, '^{_DAY}') AS DATE)"
            return [
                f"CASE WHEN {text} LIKE '____-__-__' AND {text} >= '0' THEN TRY_CAST({text} AS DATE) END",
                f"CASE WHEN {matches(bare, f'{_DAY}({_MIDNIGHT})?')} THEN {day} END",
            ]
        in_seconds = f"{text} LIKE '____-__-_____:__:__' AND {text} >= '0'"
        usual = f"CASE WHEN {in_seconds} THEN TRY_CAST({text} AS TIMESTAMP) END"
        unusual = f"CASE WHEN {matches(bare, f'{_DAY}({_TIME})?')} THEN TRY_CAST({bare} AS TIMESTAMP) END"
        if data_type == types.TIMESTAMP_NTZ:
            in_millis = f"CASE WHEN {matches(text, _DAY + _TIME)} THEN TRY_CAST({text} AS TIMESTAMP) END"
            return [usual, in_millis, unusual]
        in_utc = f"CASE WHEN {matches(text, f'{_DAY}{_TIME}Z')} THEN TRY_CAST({text} AS TIMESTAMP) END"
        # DuckDB wants seconds before an offset, and no space.
        tidy = f"regexp_replace({bare}, '([T ]\\d\\d?:\\d\\d)({_OFFSET})$', '\\1:00\\2')"
        tidy = f"replace(regexp_replace({tidy}, ' ([Z+-]|UTC)', '\\1'), 'UTC', 'Z')"
        zoned = f"CASE WHEN {matches(bare, _DAY + _TIME + _OFFSET)} THEN TRY_CAST({tidy} AS TIMESTAMPTZ) END"
        return [self.clock.instant(usual), utc_instant(in_utc), zoned, self.clock.instant(unusual)]

    def hint(self, misfit: Misfit) -> str:
        from sdl.engines.formats.hints import misfit_hint

        return misfit_hint(self._format, misfit.value, misfit.type)


def respell(session: Session, texts: Collection[str], data_type: DataType) -> dict[str, str | None]:
    """DuckDB's spelling of values that Spark cast to text; None for what is no such value."""
    parser = Parser(session, TextualFormat())
    value = "encode(text)" if data_type == types.BINARY else parser.attempt("text", data_type)
    listed = ", ".join(map(quote_text, texts))
    sql = f"SELECT text, ({value})::VARCHAR FROM unnest([{listed}]::VARCHAR[]) t(text)"
    frame = DuckFrame(sql, Schema(()), helpers=parser.clock.helpers)
    with session.cursor(frame) as cursor:
        return dict(cursor.execute(sql).fetchall())
