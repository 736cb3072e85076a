"""2M rows of eight columns go from Parquet to a new PostgreSQL table. The floor is psql's COPY from CSV."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.race import Command, Contender, race
from benchmarks.report import Target
from benchmarks.tools import postgres


def run(bench: Bench) -> str:
    file = postgres.orders(bench, "orders.parquet")
    with postgres.database() as database:

        def prepare(tool: Callable[[Path], Command], folder: Path) -> Command:
            postgres.empty(database)
            return tool(folder)

        tools = {
            "sdl": partial(postgres.sdl, database, file.parent, "files", "table"),
            "floor": lambda _: postgres.copy_in(bench, database),
            "dlt": lambda _: postgres.dlt(bench, database, "write", file),
        }
        contenders = [
            Contender(name, partial(prepare, tool), lambda _: postgres.written_table(database))
            for name, tool in tools.items()
        ]
        return race(bench, "pg-write", contenders, Target(4, gigabytes=0.5))
