"""Typed values to the text that CSV and JSON files hold."""

from sdl.engines.duckdb.files.clock import Clock, utc_local
from sdl.engines.duckdb.session import Session
from sdl.engines.formats import TextualFormat
from sdl.sql import types
from sdl.sql.duckdb_names import quote_text
from sdl.sql.types import DataType, DecimalType


class Speller:
    def __init__(self, session: Session, textual: TextualFormat) -> None:
        self._format = textual
        self.clock = Clock(session.settings, textual)

    def text(self, value: str, data_type: DataType) -> str:
        if data_type == types.BINARY:
            return f"to_base64({value})"
        if data_type in types.DATETIMES:
            return self._moment(value, data_type)
        text = f"CAST({value} AS VARCHAR)"
        if isinstance(data_type, DecimalType) and data_type.scale == data_type.precision:
            text = f"replace({text}, '.', '0.')"  # DuckDB leaves out the zero.
        if types.is_numeric(data_type) and self._format.decimal_separator != ".":
            text = f"replace({text}, '.', '{self._format.decimal_separator}')"
        if data_type in types.FLOATS:
            return (
                f"CASE WHEN isnan({value}) THEN {quote_text(self._format.nan)} "
                f"WHEN NOT isinf({value}) THEN {text} "
                f"WHEN {value} > 0 THEN {quote_text(self._format.infinity)} "
                f"WHEN {value} < 0 THEN {quote_text(self._format.negative_infinity)} END"
            )
        return text

    def _moment(self, value: str, data_type: DataType) -> str:
        if pattern := self._format.pattern_of(data_type):
            return self.clock.format(value, data_type, pattern)
        if data_type == types.DATE:
            return _iso(value, "")
        if data_type == types.TIMESTAMP_NTZ:
            return _iso_time(value, "")
        in_utc = _iso_time(utc_local(value), "Z")
        if self.clock.is_utc:
            return in_utc
        local = self.clock.local(value)
        seconds = f"((epoch_us({local}) - epoch_us({value})) // 1000000)"
        offset = (
            f"printf('%s%02d:%02d', CASE WHEN {seconds} < 0 THEN '-' ELSE '+' END, "
            f"abs({seconds}) // 3600, abs({seconds}) // 60 % 60)"
        )
        # Offsets of the 19th century have seconds, which the text would lose.
        zoned = f"{seconds} <> 0 AND {seconds} % 60 = 0"
        return f"CASE WHEN {zoned} THEN {_iso_time(local, '')} || {offset} ELSE {in_utc} END"


def _iso_time(local: str, zone: str) -> str:
    """With milliseconds, as Spark writes it, unless there are microseconds."""
    millis, micros = (_iso(local, f"T%H:%M:%S.{fraction}{zone}") for fraction in ("%g", "%f"))
    return f"CASE WHEN epoch_us({local}) % 1000 = 0 THEN {millis} ELSE {micros} END"


def _iso(value: str, time: str) -> str:
    before_christ = f"printf('%05d', year({value})) || strftime({value}, '-%m-%d{time}')"
    usual = f"strftime({value}, '%Y-%m-%d{time}')"
    return f"CASE WHEN {value} < DATE '0000-01-01' THEN {before_christ} ELSE {usual} END"
