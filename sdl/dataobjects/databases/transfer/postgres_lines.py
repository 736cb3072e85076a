"""Files of COPY's lines. Spark's executors make them of the rows that they get over JDBC."""

from collections.abc import Sequence

from msgspec.structs import replace

from sdl.dataobjects.databases.columns import MISFIT_HINT, Column
from sdl.engines.base import DataFile, Engine, FileSet, Frame
from sdl.engines.formats.postgres import CopyTextFormat
from sdl.sql.types import Schema

_BATCH_ROWS = 10_000


def header(columns: int) -> str:
    return "\t".join("c" * columns) + "\n"


def copy_format(columns: Sequence[Column], subject: str, longest_line: int = 0) -> CopyTextFormat:
    unbounded = frozenset(column.name for column in columns if column.is_unbounded)
    return CopyTextFormat(longest_line=longest_line, unbounded=unbounded, subject=subject, hint=MISFIT_HINT)


def parsed_lines(copy: CopyTextFormat, schema: Schema, engine: Engine, lines: Frame) -> tuple[Frame, None]:
    """The first column of the frame holds lines of COPY."""
    import pyarrow.compute as pc

    path, longest = engine.embedded.scratch.new_folder() / "rows.txt", 0
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(header(len(schema.fields)))
        for batch in engine.batches(lines, _BATCH_ROWS):
            longest = max(longest, pc.max(pc.binary_length(batch.column(0))).as_py() or 0)
            file.writelines(f"{line}\n" for line in batch.column(0).to_pylist())
    files = FileSet(replace(copy, longest_line=longest + 1), (DataFile(str(path), path.stat().st_size),))
    return engine.scan(files, schema), None
