"""Arrow batches as an xlsx file. Whole columns are spelt at once.

A value that Excel's numbers and dates cannot hold exactly is written as text.
"""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sdl.engines.base import EngineError
from sdl.engines.codecs import clock
from sdl.engines.codecs.columns import Place, joined, matches, text_of, where
from sdl.engines.codecs.excel import parts
from sdl.engines.codecs.excel.package import OWN_MARK
from sdl.engines.codecs.excel.parts import Style
from sdl.engines.codecs.markup import FORBIDDEN, escaped, glued
from sdl.engines.codecs.spelling import spelt
from sdl.engines.formats.excel import MAX_ROWS, ExcelFormat, column_letters
from sdl.sql import types
from sdl.sql.types import DataType, Schema

MAX_TEXT = 32_767
_MAX_SHEET_BYTES = (2 << 30) - (1 << 20)
"""Beyond this, the archive would need Zip64, of which Excel takes only some forms."""
_FIRST_DAY, _LAST_MOMENT = datetime(1900, 3, 1), datetime(9999, 12, 31, 23, 59, 59, 999_000)
"""Excel counts a 29 February 1900, so programs disagree about earlier days."""
_DAYS_TO_1970 = 25_569
_DAY_MILLIS = 86_400_000
_TO_ESCAPE = re.compile("_(?=x[0-9A-Fa-f]{4})|" + FORBIDDEN)
"""Excel spells these as in `_x0007_`."""


def write(
    excel: ExcelFormat, stream: IO[bytes], schema: Schema, batches: Iterable[pa.RecordBatch], zone: str
) -> None:
    with ZipFile(stream, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in parts.other_parts(excel).items():
            archive.writestr(name, content)
        rows = size = 0
        with archive.open(parts.SHEET, "w") as sheet:
            widths = [
                min(60, max(len(f.name) + 2, 20 if f.type in types.DATETIMES[1:] else 14)) for f in schema
            ]
            sheet.write(parts.sheet_start(widths).encode())
            if excel.header:
                names = _text_cells(pa.array(schema.names), Place.of_batch(len(widths)), Style.HEADER)
                sheet.write(_rows([names[column : column + 1] for column in range(len(names))], rows))
                rows += 1
            for batch in batches:
                if rows + len(batch) > MAX_ROWS:
                    hint = "write fewer rows, split them with `partitions`, or use another format"
                    raise EngineError(
                        f"a sheet holds {MAX_ROWS - excel.header:,} rows, but there are more", hint=hint
                    )
                if excel.row_limit is not None and rows + len(batch) > excel.row_limit + 1:
                    raise EngineError(
                        "there are more rows than the option `rowLimit` reads back", hint="remove it"
                    )
                place = Place.of_batch(len(batch))
                columns = zip(batch.columns, schema, strict=True)
                text = _rows(
                    [_cells(values, f.type, place.inside(f.name), zone) for values, f in columns], rows
                )
                rows, size = rows + len(batch), size + len(text)
                if size > _MAX_SHEET_BYTES:
                    raise EngineError(
                        "the sheet would have over 2 GB of XML", hint="split it with `partitions`"
                    )
                sheet.write(text)
            sheet.write(parts.SHEET_END.encode())
        archive.comment = OWN_MARK + str(rows).encode()


def _rows(columns: list[pa.Array], before: int) -> bytes:
    """Each column has what follows the reference in its cells' start tags, or null for no cell."""
    numbers = pa.array(np.arange(before + 1, before + len(columns[0]) + 1)).cast(pa.string())
    cells = [joined(f'<c r="{column_letters(at)}', numbers, '"', column) for at, column in enumerate(columns)]
    return text_of(joined('<row r="', numbers, '">', glued(cells), "</row>"))


def _cells(values: pa.Array, data_type: DataType, place: Place, zone: str) -> pa.Array:
    if data_type == types.BOOLEAN:
        return pc.if_else(values, ' t="b"><v>1</v></c>', ' t="b"><v>0</v></c>')
    if data_type in types.DATETIMES:
        numbers = _serials(values, data_type, zone).cast(pa.string())
        style = Style.DATE if data_type == types.DATE else Style.TIMESTAMP
    elif data_type in types.FLOATS:
        numbers, style = where(pc.is_finite(values), values).cast(pa.string()), Style.PLAIN
    elif types.is_numeric(data_type):
        texts = spelt(values, data_type, place)
        digits = pc.utf8_trim(pc.replace_substring(texts, ".", ""), "-0")
        is_exact = pc.and_not(pc.less_equal(pc.binary_length(digits), 15), matches(texts, r"-?\d{16}.*"))
        numbers, style = where(is_exact, texts), Style.WHOLE if data_type in types.INTEGRALS else Style.PLAIN
    else:
        return _text_cells(spelt(values, data_type, place), place)
    cells = joined(f' s="{style}"><v>', numbers, "</v></c>")
    if numbers.null_count == values.null_count:
        return cells
    return pc.coalesce(cells, _text_cells(spelt(where(numbers.is_null(), values), data_type, place), place))


def _serials(values: pa.Array, data_type: DataType, zone: str) -> pa.Array:
    """Days since 1899, with the time as a fraction; null where that would not read back equal."""
    local = values.cast(pa.timestamp("us"), safe=False)
    if data_type == types.TIMESTAMP and zone != "UTC":
        local = clock.in_zone(values, types.TIMESTAMP_NTZ, zone)
        # An hour comes twice when the clocks go back.
        local = where(pc.equal(clock.in_zone(local, types.TIMESTAMP, zone), values), local)
    local = where(pc.and_(pc.greater_equal(local, _FIRST_DAY), pc.less_equal(local, _LAST_MOMENT)), local)
    micros = local.cast(pa.int64())
    millis = pc.divide(micros, 1000)
    millis = where(pc.equal(pc.multiply(millis, 1000), micros), millis)
    return pc.divide(pc.add(millis, _DAYS_TO_1970 * _DAY_MILLIS).cast(pa.float64()), _DAY_MILLIS)


def _text_cells(texts: pa.Array, place: Place, style: Style | None = None) -> pa.Array:
    if (pc.max(pc.binary_length(texts)).as_py() or 0) > MAX_TEXT:
        # Excel counts UTF-16 units.
        lengths = pc.add(pc.utf8_length(texts), pc.count_substring_regex(texts, r"[\x{10000}-\x{10ffff}]"))
        why = f"is longer than the {MAX_TEXT:,} characters that a cell holds"
        place.refuse(
            pc.greater(lengths, MAX_TEXT), texts, why, "shorten it with left(), or use another format"
        )
    is_odd = pc.match_substring_regex(texts, "_x[0-9A-Fa-f]{4}|" + FORBIDDEN).fill_null(False)
    if odd := texts.filter(is_odd).to_pylist():
        coded = [_TO_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text) for text in odd]
        texts = pc.replace_with_mask(texts, is_odd, pa.array(coded))
    styles = (
        str(style)
        if style
        else pc.if_else(pc.match_substring_regex(texts, r"^[-=+@]"), str(Style.QUOTED), "0")
    )
    return joined(
        ' s="', styles, '" t="inlineStr"><is><t xml:space="preserve">', escaped(texts), "</t></is></c>"
    )
