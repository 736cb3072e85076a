"""A column of cells, which may each have another type, as values of one type."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace
from python_calamine import CellError

from sdl.engines.codecs.columns import Place, matches, nulls, where
from sdl.engines.codecs.excel.package import Digits, Uncomputed
from sdl.engines.codecs.parsing import Kind, Parser, filled, type_of
from sdl.engines.codecs.spelling import spelt
from sdl.engines.formats.excel import DEFAULT_TIMESTAMP_FORMAT, ExcelFormat
from sdl.sql import types
from sdl.sql.types import DataType

_ARROW_TYPES = {
    str: pa.string(),
    float: pa.float64(),
    bool: pa.bool_(),
    date: pa.date32(),
    datetime: pa.timestamp("us"),
}
_ROUNDED = (1e15, 1e30)
"""Whole numbers in this range are taken for IDs of which Excel has kept 15 digits."""
_AS_NULL = 'or set the option `mode` to "PERMISSIVE" to read it as null'
_FAULTS = {
    CellError: ("is an error", f"correct the cell, {_AS_NULL}"),
    Uncomputed: ("is a formula whose result is not stored", f"open and save the file in Excel, {_AS_NULL}"),
}


def as_text(cell: Any) -> str:
    match cell:
        case None:
            return ""
        case bool():
            return str(cell).lower()
        case float():
            return f"{cell:.15g}"
        case CellError():
            return cell.value
        case timedelta():
            minutes, seconds = divmod(abs(cell), timedelta(minutes=1))
            clock = time(0, minutes % 60, seconds.seconds, seconds.microseconds)
            return f"{'-' * (cell < timedelta())}{minutes // 60:02}{str(clock)[2:]}"
    return str(cell)


def _groups(cells: Sequence[Any]) -> Iterator[tuple[type, pa.Array]]:
    """The cells of each Python type, with nulls in place of the others."""
    kinds = set(map(type, cells)) - {type(None)}
    for kind in sorted(kinds, key=str):
        own = cells if len(kinds) == 1 else [cell if type(cell) is kind else None for cell in cells]
        if kind in _ARROW_TYPES:
            yield kind, pa.array(own, _ARROW_TYPES[kind])
        else:
            yield kind, pa.array([None if cell is None else as_text(cell) for cell in own], pa.string())


def _is_rounded(numbers: pa.Array) -> pa.Array:
    return pc.and_(pc.greater_equal(size := pc.abs(numbers), _ROUNDED[0]), pc.less(size, _ROUNDED[1]))


def _number_texts(numbers: pa.Array) -> pa.Array:
    """With the 15 digits that Excel shows, so that the sum of 0.1 and 0.2 is 0.3."""
    is_whole = pc.and_(pc.equal(pc.floor(numbers), numbers), pc.less(pc.abs(numbers), _ROUNDED[0]))
    wholes = where(is_whole, numbers).cast(pa.int64()).cast(pa.string())
    texts = pc.coalesce(wholes, where(pc.invert(is_whole), numbers).cast(pa.string()))
    is_long = pc.greater(pc.binary_length(texts), 16).fill_null(False)
    shorter = pa.array(map(as_text, numbers.filter(is_long).to_pylist()), pa.string())
    return pc.replace_with_mask(texts, is_long, shorter)


class Evidence:
    """What the cells of a column have been."""

    def __init__(self) -> None:
        self.values = Kind(0)
        self.texts = Kind(0)
        """What the text cells look like."""
        self.is_filled = False
        self.has_doubtful_point = False
        """Whether a text such as 1.234 may have been typed for a whole number."""


class Cells:
    def __init__(self, excel: ExcelFormat, zone: str, is_own: bool) -> None:
        self._excel = excel
        self._empty_as_null = not is_own if excel.empty_as_null is None else excel.empty_as_null
        self._plain = Parser(ExcelFormat(), zone)
        pattern = excel.timestamp_format or DEFAULT_TIMESTAMP_FORMAT
        self._judge = Parser(excel)
        self._typed = (
            self._plain
            if is_own
            else Parser(replace(excel, timestamp_format=pattern, timestamp_ntz_format=pattern), zone)
        )
        self._numeric = Parser(replace(excel, decimal_separator=".", thousands_separator=""), zone)

    def values(self, cells: Sequence[Any], data_type: DataType, place: Place) -> pa.Array:
        parts = [self._values(kind, group, data_type, place) for kind, group in _groups(cells)]
        return pc.coalesce(*parts) if parts and data_type != types.VOID else nulls(len(cells), data_type)

    def _values(self, kind: type, group: pa.Array, data_type: DataType, place: Place) -> pa.Array:
        if kind in _FAULTS:
            place.refuse(group.is_valid(), group, *_FAULTS[kind])
            return nulls(len(group), data_type)
        if kind is str:
            return self._typed.values(
                where(pc.not_equal(group, ""), group) if self._empty_as_null else group, data_type, place
            )
        if kind is float:
            return self._numbers(group, data_type, place)
        if kind is datetime:
            texts = pc.replace_substring(spelt(group, types.TIMESTAMP_NTZ, place), "T", " ")
            group = pc.replace_substring_regex(texts, r"\.000$", "")
        return self._plain.values(group.cast(pa.string()), data_type, place)

    def _numbers(self, numbers: pa.Array, data_type: DataType, place: Place) -> pa.Array:
        if data_type == types.DOUBLE:
            return numbers
        if data_type in types.DATETIMES and not self._excel.pattern_of(data_type):
            hint = (
                'give the cell a date format or, for a number like 20240131, set `dateFormat` to "yyyyMMdd"'
            )
            place.refuse(numbers.is_valid(), numbers, f"is a number, not a {data_type}", hint)
        if data_type == types.FLOAT:
            return self._plain.values(numbers.cast(pa.string()), data_type, place)
        hint = "get the column as text; to take the numbers as they are, declare it as double in `schema`"
        is_rounded = _is_rounded(numbers)
        place.refuse(is_rounded, numbers, "may have lost digits, as Excel keeps only 15 of a number", hint)
        texts = _number_texts(where(pc.invert(is_rounded), numbers))
        return self._numeric.values(texts, data_type, place)

    def weigh(self, cells: Sequence[Any], evidence: Evidence) -> None:
        for kind, group in _groups(cells):
            evidence.is_filled |= kind is not str or filled(group).null_count < len(group)
            if kind is str:
                if Kind.TEXT not in evidence.texts:
                    evidence.texts |= self._judge.kinds(group)
                    evidence.has_doubtful_point |= pc.any(
                        matches(filled(group), r"-?[1-9]\d?\d?\.\d{3}"), min_count=0
                    ).as_py()
            elif kind is float:
                evidence.values |= _number_kinds(group)
            elif kind in (Digits, int):
                evidence.values |= self._plain.kinds(group)
            elif kind not in _FAULTS:
                evidence.values |= {bool: Kind.BOOLEAN, date: Kind.DATE, datetime: Kind.TIMESTAMP}.get(
                    kind, Kind.TEXT
                )


def _number_kinds(numbers: pa.Array) -> Kind:
    sizes = pc.abs(numbers)
    if pc.any(pc.or_(pc.not_equal(pc.floor(sizes), sizes), pc.greater_equal(sizes, _ROUNDED[1]))).as_py():
        return Kind.FRACTION
    # Among whole numbers, one that may be rounded is refused when it is read.
    return Kind.WHOLE


def inferred_type(evidence: Evidence, excel: ExcelFormat) -> DataType:
    """Text stays text, unless other cells of its column, or the options, say what it stands for."""
    has_pattern = excel.date_format or excel.timestamp_format
    has_separators = excel.decimal_separator != "." or excel.thousands_separator
    if evidence.has_doubtful_point and evidence.values == Kind.WHOLE and not has_separators:
        return types.STRING
    is_meant = (
        has_pattern
        if evidence.texts in Kind.DATE | Kind.TIMESTAMP
        else has_separators and Kind.FRACTION in evidence.texts
    )
    return type_of(
        evidence.values | evidence.texts if excel.infer_types and (evidence.values or is_meant) else Kind.TEXT
    )
