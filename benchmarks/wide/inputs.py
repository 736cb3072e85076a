"""Seeded input data, made once for each size."""

import hashlib
import shutil
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from string import Template
from typing import NamedTuple

import duckdb

from benchmarks.bench import Bench, draw, pick, progress
from benchmarks.race import measure
from benchmarks.tools.sdl import SDL


class Input(NamedTuple):
    query: Callable[[int], str]
    """DuckDB's SQL for the rows at a size."""
    file: str = "data.parquet"
    """Its ending gives the format. With `split`, `{}` stands for that value."""
    options: str = ""
    """Of COPY."""
    split: str = ""
    """A column whose values each get a file. It is not written."""
    converter: str = ""
    """For formats that DuckDB lacks: a config that copies the Parquet in `$rows` to `$input`."""

    def folder(self, bench: Bench, size: int) -> Path:
        digest = hashlib.sha256(repr((self.query(size), *self[1:])).encode()).hexdigest()[:12]
        home = bench.work / "data" / "wide" / f"{size}-{digest}"
        folder = home / "input"
        # It is made in place and then marked, as an Iceberg table cannot be moved.
        if not (home / "complete").exists():
            progress(f"making {folder}")
            shutil.rmtree(home, ignore_errors=True)
            folder.mkdir(parents=True)
            if self.converter:
                rows = Input(self.query).folder(bench, size)
                (home / "application.conf").write_text(
                    Template(self.converter).substitute(rows=rows, input=folder)
                )
                measure([SDL, "run", "--feed-sel", ".*"], home)
            else:
                self._write(size, folder)
            (home / "complete").touch()
        return folder

    def _write(self, size: int, folder: Path) -> None:
        with chdir(folder), duckdb.connect() as database:
            parts = {self.file: self.query(size)}
            if self.split:
                database.execute(f"create table rows as {self.query(size)}")
                values = database.execute(f"select distinct {self.split} from rows").fetchall()
                part = f"select * exclude ({self.split}) from rows where {self.split} ="
                parts = {self.file.format(value): f"{part} {value}" for (value,) in values}
            for file, query in parts.items():
                Path(file).parent.mkdir(parents=True, exist_ok=True)
                database.execute(f"copy ({query}) to '{file}' {self.options}")


def select(columns: dict[str, str], stop: int, start: int = 0) -> str:
    """Columns are SQL on the row number `i`."""
    items = ", ".join(f"{sql} as {name}" for name, sql in columns.items())
    return f"select {items} from range({start}, {stop}) numbers(i)"


_TYPED = {
    "id": ("bigint", "i"),
    "customer": ("int", draw(1, 200_000)),
    "status": ("string", pick(2, "open", "paid", "shipped", "returned")),
    "note": (
        "string",
        f"if({draw(3, 4)} = 0, null, {pick(9, 'Tür ', 'ring, then door ')} || {draw(4, 1000)})",
    ),
    "amount": ("decimal(12, 2)", f"{draw(5, 1_000_000)} * 0.01"),
    "weight": ("double", f"{draw(6, 100_000)} / 64"),
    "ordered": ("timestamp", "timestamp '2024-01-01' + to_seconds(i)"),
    "due": ("date", f"date '2024-01-01' + {draw(7, 700)}::int"),
    "is_gift": ("boolean", f"{draw(8, 10)} = 0"),
}
COLUMNS = {name: f"({sql})::{type}" for name, (type, sql) in _TYPED.items()}
SCHEMA = f'schema = "{", ".join(f"{name} {type}" for name, (type, _) in _TYPED.items())}"'
ORDERS = Input(lambda rows: select(COLUMNS, rows))

IS_CHANGED = "id % 50 = 7"
CHANGED_ORDERS = Input(
    lambda rows: f"select * replace (if({IS_CHANGED}, 'lost', status) as status) from ({ORDERS.query(rows)})"
)
"""The same keys a day later."""
MORE_ORDERS = Input(lambda rows: select(COLUMNS, rows + rows // 10, rows), "more.parquet")
"""A tenth more, with higher keys and later times."""


def in_partitions(orders: Input, rows_in_each: Callable[[int], int]) -> Input:
    """In folders `part=0`, `part=1` and so on."""
    return Input(
        lambda size: f"select *, id // {rows_in_each(size)} as part from ({orders.query(size)})",
        "part={}/data.parquet",
        split="part",
    )


DAYS = in_partitions(ORDERS, lambda rows: max(1, rows // 10))
NEXT_DAY = in_partitions(MORE_ORDERS, lambda rows: max(1, rows // 10))
