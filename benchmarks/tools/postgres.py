"""A PostgreSQL on loopback, and how each tool moves the table bench.orders out of it and into it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from benchmarks.answers import fingerprint
from benchmarks.bench import Bench, draw, pick
from benchmarks.pipeline import write_files
from benchmarks.race import Answer, Command
from benchmarks.tools import PROGRAMS
from benchmarks.tools.sdl import SDL
from tests.servers.database import PASSWORD, USER, Database
from tests.servers.postgres import Postgres, programs

_COLUMNS = {
    "id": ("bigint", "i"),
    "customer": ("int", draw(1, 200_000)),
    "status": ("text", pick(2, "open", "paid", "shipped", "returned")),
    "note": ("text", f"if({draw(3, 4)} = 0, null, 'deliver to door ' || {draw(4, 1000)})"),
    "amount": ("decimal(12, 2)", f"{draw(5, 1_000_000)} * 0.01"),
    "weight": ("double precision", f"{draw(6, 100_000)} / 64"),
    "ordered": ("timestamptz", f"to_timestamp(1700000000 + {draw(7, 30_000_000)})"),
    "is_gift": ("boolean", f"{draw(8, 10)} = 0"),
}
CREATE = f"create table bench.orders ({', '.join(f'{name} {kind}' for name, (kind, _) in _COLUMNS.items())})"


def orders(bench: Bench, file_name: str) -> Path:
    columns = {name: f"({sql})::{kind}" for name, (kind, sql) in _COLUMNS.items()}
    return bench.data(file_name, columns, bench.scaled(2_000_000))


@contextmanager
def database() -> Iterator[Database]:
    with Postgres(durable=True) as server:
        yield server.database()


def empty(database: Database) -> None:
    database.sql("drop schema if exists bench cascade", "create schema bench", "checkpoint")


def url(database: Database) -> str:
    return database.url.replace("jdbc:postgresql://", f"postgresql://{USER}:{PASSWORD}@")


def psql(database: Database, *commands: str) -> Command:
    return [
        programs() / "psql",
        url(database),
        "-v",
        "ON_ERROR_STOP=1",
        *(f"--command={sql}" for sql in commands),
    ]


def copy_in(bench: Bench, database: Database) -> Command:
    return psql(database, CREATE, f"\\copy bench.orders from '{orders(bench, 'orders.csv')}' csv header")


def dlt(bench: Bench, database: Database, direction: str, argument: str | Path) -> Command:
    python = bench.environment("dlt-postgres") / "python"
    return [python, PROGRAMS / "dlt_postgres.py", direction, url(database), argument]


def sdl(database: Database, files: Path, source: str, target: str, folder: Path) -> Command:
    config = f"""
connections.db {database.connection}
dataObjects.table {{ type = JdbcTableDataObject, connectionId = db, table {{ db = bench, name = orders }} }}
dataObjects.files {{ type = ParquetFileDataObject, path = "{files}" }}
actions.copy {{ type = CopyAction, inputId = {source}, outputId = {target}, metadata.feed = main }}
"""
    write_files(folder, {"pipeline.conf": config})
    return [SDL, "run", "--config", "pipeline.conf", "--feed-sel", "main"]


def written_files(folder: Path) -> Answer:
    columns = ", ".join(f"{name}::{kind} as {name}" for name, (kind, _) in _COLUMNS.items())
    files = "orders.csv" if (folder / "orders.csv").exists() else "out/bench/orders/*.parquet"
    with duckdb.connect() as engine:
        return {"orders": fingerprint(engine, f"select {columns} from '{folder}/{files}'")}


def written_table(database: Database) -> Answer:
    values = ", ".join(f"{name}::{kind}" for name, (kind, _) in _COLUMNS.items())
    return {"orders": database.sql(f"select count(*), sum(hashtext(row({values})::text)) from bench.orders")}
