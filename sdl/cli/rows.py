"""Prints rows as a table, CSV or JSON."""

import shutil
import sys
from pathlib import Path

from sdl.cli.tables import printable
from sdl.context import Context
from sdl.engines.base import FileFormat, Frame
from sdl.engines.formats import CsvFormat, JsonFormat
from sdl.engines.frames import count_rows
from sdl.lineage.preview import Shown, cells, first_rows
from sdl.sql import types
from sdl.sql.types import Field, StructType

_WIDEST_CELL = 60


def print_rows(rows: Shown, output: str, limit: int | None) -> None:
    context, frame, schema, masked = rows
    engine = context.engine
    shown = frame if limit is None else first_rows(context, frame, limit)
    if output == "table":
        count = _print_table(schema, engine.rows(cells(context, shown, all_as_text=True)))
    elif output == "csv":
        count = _print_file(context, cells(context, shown, all_as_text=False), CsvFormat())
    else:
        count = _print_file(context, shown, JsonFormat.from_options({"ignoreNullFields": "false"}))
    if masked:
        print(f"Masked as sensitive: {printable(', '.join(masked))}", file=sys.stderr)
    if count == limit and count_rows(engine, first_rows(context, frame, count + 1)) > count:
        print(f"These are the first {count:,} rows; --limit shows more.", file=sys.stderr)


def _print_file(context: Context, frame: Frame, file_format: FileFormat) -> int:
    written = context.engine.write(frame, file_format, str(context.scratch.new_folder()))
    out = sys.stdout.buffer
    with Path(written.files[0].path).open("rb") as file:
        if isinstance(file_format, JsonFormat):
            out.write(b"[")
            out.writelines((b",\n" if number else b"\n") + line.rstrip() for number, line in enumerate(file))
            out.write(b"\n]\n")
        else:
            shutil.copyfileobj(file, out)
    out.flush()
    return written.rows


def _print_table(schema: StructType, rows: list[tuple[str | None, ...]]) -> int:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    def column(field: Field) -> Column:
        is_text = field.type == types.STRING or not isinstance(field.type, types.Atomic | types.DecimalType)
        header = Text.assemble(printable(field.name), "\n", (printable(str(field.type)), "dim"))
        return Column(header, justify="left" if is_text else "right", max_width=_WIDEST_CELL, overflow="fold")

    table = Table(*map(column, schema), box=box.SIMPLE_HEAD, show_edge=False)
    for row in rows:
        table.add_row(*(Text("NULL", "dim") if cell is None else Text(printable(cell)) for cell in row))
    # Squeezing many columns into the terminal's width would leave none of them readable.
    Console(width=(_WIDEST_CELL + 3) * len(schema.fields)).print(table)
    return len(rows)
