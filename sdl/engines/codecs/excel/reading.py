"""Workbooks as Arrow batches, and their columns."""

from collections.abc import Iterator, Sequence

import pyarrow as pa

from sdl.engines.codecs.columns import Misfit, Place, nulls
from sdl.engines.codecs.excel.cells import Cells, Evidence, inferred_type
from sdl.engines.codecs.excel.sheets import Sheet
from sdl.engines.codecs.excel.tables import Table, loose
from sdl.engines.codecs.inputs import Input
from sdl.engines.formats.excel import ExcelFormat
from sdl.sql.types import Field, Schema


def infer_schema(excel: ExcelFormat, files: Sequence[Input]) -> Schema:
    found: dict[str, Evidence] = {}
    for file in files:
        table = Table(Sheet(file, excel), excel, None)
        cells = Cells(excel, "UTC", table.sheet.is_own)
        # `ORDERID` in one file is the `order_id` of another.
        earlier = {loose(name): name for name in found.keys() - set(table.names)}
        names = [name if name in found else earlier.pop(loose(name), name) for name in table.names]
        evidence = [found.setdefault(name, Evidence()) for name in names]
        for column, header in zip(evidence, table.headers, strict=True):
            column.is_filled |= bool(header) or not excel.header
        for _, columns in table.batches():
            for column, values in zip(evidence, columns, strict=True):
                cells.weigh(values, column)
    return Schema(
        tuple(Field(name, inferred_type(seen, excel)) for name, seen in found.items() if seen.is_filled)
    )


def read(
    excel: ExcelFormat, file: Input, schema: Schema, zone: str, declared: bool
) -> Iterator[pa.RecordBatch]:
    sheet = Sheet(file, excel)
    table, cells = Table(sheet, excel, schema if declared else None), Cells(excel, zone, sheet.is_own)
    sources = table.columns_of(schema, declared)
    for numbers, columns in table.batches():
        place = Place.of_batch(len(numbers), excel.mode)
        for column in () if excel.header else range(len(sources), len(columns)):
            for number, cell in zip(numbers, columns[column], strict=True):
                if cell is not None:
                    hint = "add a column to `schema`, or set the option `endColumn`"
                    raise sheet.error(f"the row has more than {len(sources)} columns", hint, number, column)
        arrays = []
        for field, source in zip(schema, sources, strict=True):
            try:
                arrays.append(
                    nulls(len(numbers), field.type)
                    if source is None
                    else cells.values(columns[source], field.type, place.inside(field.name))
                )
            except Misfit as misfit:
                raise sheet.error(misfit.problem, misfit.hint, numbers[misfit.row], source) from None
        yield place.batch(arrays, schema, excel.mode)
