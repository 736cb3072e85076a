"""2M rows of eight columns go from PostgreSQL to Parquet. The floor is psql's COPY to a CSV file."""

import subprocess
from functools import partial
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.race import Contender, race
from benchmarks.report import Target
from benchmarks.tools import postgres


def run(bench: Bench) -> str:
    with postgres.database() as database:
        postgres.empty(database)
        subprocess.run(postgres.copy_in(bench, database), check=True, capture_output=True)
        database.sql("vacuum analyze", "checkpoint")
        tools = {
            "sdl": partial(postgres.sdl, database, Path("out/bench/orders"), "table", "files"),
            "floor": lambda _: postgres.psql(database, "\\copy bench.orders to orders.csv csv header"),
            "dlt-connectorx": lambda _: postgres.dlt(bench, database, "read", "connectorx"),
            "dlt": lambda _: postgres.dlt(bench, database, "read", "pyarrow"),
        }
        contenders = [Contender(name, tool, postgres.written_files) for name, tool in tools.items()]
        return race(bench, "pg-read", contenders, Target(2, gigabytes=0.5))
