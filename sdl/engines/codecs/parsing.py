"""Text to typed values, exactly or not at all, and the type that a column of text suggests."""

import base64
from enum import IntFlag, auto

import pyarrow as pa
import pyarrow.compute as pc

from sdl.engines.codecs import clock
from sdl.engines.codecs.columns import Place, lost, matches, nulls, try_cast, where
from sdl.engines.formats import TextualFormat
from sdl.engines.formats.hints import misfit_hint
from sdl.engines.formats.numbers import GROUP_MARKS, NUMBER, WHOLE, with_separators
from sdl.sql import types
from sdl.sql.arrow import to_arrow
from sdl.sql.types import DataType, DecimalType

SPACES = " \t\r\n\u00a0"
_DECIMAL = r"[+-]?(\d{1,38}(\.\d{0,38})?|\.\d{1,38})([eE][+-]?\d\d?)?"
_NO_NUMBER = r"(?i)nan|[+-]?inf(inity)?"
_DAY = r"\d{4}-\d\d-\d\d"
_TIME = r"[T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?"
_OFFSET = r"(Z|[+-]\d\d(:?\d\d)?)"
_BASE64 = r"([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?"


class Kind(IntFlag):
    WHOLE = auto()
    LONG = auto()
    """A whole number that a double might round."""
    HUGE = auto()
    """Beyond bigint."""
    FRACTION = auto()
    BOOLEAN = auto()
    DATE = auto()
    TIMESTAMP = auto()
    TEXT = auto()


_TYPES: list[tuple[Kind, DataType]] = [
    (Kind.WHOLE | Kind.LONG, types.BIGINT),
    (Kind.WHOLE | Kind.LONG | Kind.HUGE, DecimalType(38, 0)),
    (Kind.WHOLE | Kind.FRACTION, types.DOUBLE),
    (Kind.BOOLEAN, types.BOOLEAN),
    (Kind.DATE, types.DATE),
    (Kind.DATE | Kind.TIMESTAMP, types.TIMESTAMP),
]


def type_of(kinds: Kind) -> DataType:
    return next((found for allowed, found in _TYPES if kinds and kinds in allowed), types.STRING)


def filled(texts: pa.Array) -> pa.Array:
    """Trimmed, and null where nothing is left."""
    bare = pc.utf8_trim(texts, SPACES)
    return where(pc.not_equal(bare, ""), bare)


class Parser:
    def __init__(self, textual: TextualFormat, zone: str = "UTC") -> None:
        self._format = textual
        self._zone = textual.time_zone or zone

    def values(self, texts: pa.Array, data_type: DataType, place: Place) -> pa.Array:
        if data_type == types.STRING:
            return texts
        bare = texts if data_type == types.BINARY else filled(texts)
        values = self._attempt(bare, data_type)
        if values.null_count > bare.null_count:
            bad = lost(bare, values)
            hint = self._hint(texts.filter(bad)[0].as_py(), data_type)
            place.refuse(bad, texts, f"does not fit the type {data_type}", hint)
        return values

    def kinds(self, texts: pa.Array) -> Kind:
        rest, found = pc.unique(filled(texts)).drop_null(), Kind(0)
        has_pattern = self._format.date_format or self._format.timestamp_format
        others = [Kind.WHOLE, Kind.LONG, Kind.HUGE, Kind.FRACTION, Kind.BOOLEAN]
        moments = [Kind.DATE, Kind.TIMESTAMP]
        for kind in moments + others if has_pattern else others + moments:
            if len(rest) and pc.any(fits := self._is(rest, kind).fill_null(False)).as_py():
                rest, found = rest.filter(pc.invert(fits)), found | kind
        return found | Kind.TEXT if len(rest) else found

    def _is(self, texts: pa.Array, kind: Kind) -> pa.Array:
        if kind in Kind.BOOLEAN | Kind.TIMESTAMP:
            return self._attempt(texts, type_of(kind)).is_valid()
        if kind == Kind.DATE:
            return pc.and_not(self._attempt(texts, types.DATE).is_valid(), pc.match_substring(texts, ":"))
        numbers = self._plain(texts)
        if kind == Kind.WHOLE:
            return matches(numbers, r"0|-?[1-9]\d{0,14}")
        if kind == Kind.LONG:
            return self._attempt(where(matches(numbers, r"-?[1-9]\d{0,18}"), texts), types.BIGINT).is_valid()
        if kind == Kind.HUGE:
            return matches(numbers, r"-?[1-9]\d{0,37}")
        # A leading zero or plus marks a code or a telephone number, and 18 digits are more than a double has.
        is_code = matches(numbers, r"-?0\d.*|[+-]?\d+|-?[0.]*([1-9]\.?)(\d\.?){16,}[1-9].*|(?i:nan|inf)")
        return pc.and_not(
            self._attempt(texts, types.DOUBLE).is_valid(), pc.and_not(is_code, pc.equal(texts, "NaN"))
        )

    def _attempt(self, texts: pa.Array, data_type: DataType) -> pa.Array:
        """Null where the text does not fit. Arrow's casts take too much, such as `0x1F`, hence the guards."""
        target = to_arrow(data_type)
        if data_type == types.VOID or texts.null_count == len(texts):
            return nulls(len(texts), data_type)
        if data_type == types.BOOLEAN:
            return _only(texts, "(?i)true|false").cast(target)
        if data_type == types.BINARY:
            coded = _only(pc.replace_substring_regex(texts, r"\s", ""), _BASE64).to_pylist()
            return pa.array([None if text is None else base64.b64decode(text) for text in coded], target)
        if data_type in types.DATETIMES:
            return self._moments(texts, data_type)
        numbers = self._plain(texts)
        if data_type in types.FLOATS:
            values = _only(numbers, NUMBER).cast(target)
            values = where(pc.is_finite(values), values)
            return pc.coalesce(values, _only(where(values.is_null(), texts), _NO_NUMBER).cast(target))
        if isinstance(data_type, DecimalType):
            return try_cast(try_cast(_only(numbers, _DECIMAL), pa.decimal256(76, data_type.scale)), target)
        whole = pc.utf8_ltrim(_only(numbers, WHOLE), "+")
        return try_cast(_replaced(whole, ".", r"\.0*$", ""), target)

    def _plain(self, texts: pa.Array) -> pa.Array:
        """With a decimal point and no grouping; null where the separators are misplaced."""
        point, group = self._format.decimal_separator, self._format.thousands_separator
        texts = _replaced(texts, "\u2212", "^\u2212", "-")
        if point == "." and not group:
            return texts
        texts = _only(texts, with_separators(point, group))
        bare = pc.replace_substring_regex(texts, GROUP_MARKS[group], "") if group else texts
        return pc.replace_substring(bare, point, ".")

    def _moments(self, texts: pa.Array, data_type: DataType) -> pa.Array:
        if not (pattern := self._format.pattern_of(data_type)):
            return self._iso_moments(texts, data_type)
        values = clock.parse(texts, data_type, pattern, self._zone)
        return pc.coalesce(values, self._iso_moments(where(values.is_null(), texts), data_type))

    def _iso_moments(self, texts: pa.Array, data_type: DataType) -> pa.Array:
        texts = _replaced(texts, "/", r"^(\d{4})/(\d\d)/(\d\d)", r"\1-\2-\3")
        texts = _replaced(texts, ".", r"(\.\d{6})0+", r"\1")
        if data_type == types.DATE:
            days = _only(texts, rf"{_DAY}([T ]00:00(:00(\.0+)?)?)?{_OFFSET}?")
            return try_cast(pc.utf8_slice_codeunits(days, 0, 10), pa.date32())
        local = try_cast(_only(texts, f"{_DAY}({_TIME})?"), pa.timestamp("us"))
        if self._format.date_format:
            days = clock.parse(where(local.is_null(), texts), types.DATE, self._format.date_format, "UTC")
            local = pc.coalesce(
                local, where(pc.invert(pc.match_substring(texts, ":")), days).cast(local.type)
            )
        if data_type == types.TIMESTAMP_NTZ:
            return local
        zoned = try_cast(_only(texts, _DAY + _TIME + _OFFSET), to_arrow(data_type))
        return pc.coalesce(zoned, clock.in_zone(local, data_type, self._zone))

    def _hint(self, value: str, data_type: DataType) -> str:
        if data_type == types.TIMESTAMP_NTZ and self._format.name == "excel":  # One option serves both.
            data_type = types.TIMESTAMP
        return misfit_hint(self._format, value, data_type)


def _only(texts: pa.Array, pattern: str) -> pa.Array:
    return where(matches(texts, pattern), texts)


def _replaced(texts: pa.Array, sign: str, pattern: str, replacement: str) -> pa.Array:
    """Replacing is slow, and is skipped unless some text has the `sign`."""
    if not pc.any(pc.match_substring(texts, sign)).as_py():
        return texts
    return pc.replace_substring_regex(texts, pattern, replacement)
