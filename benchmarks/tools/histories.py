"""How each tool keeps the history of a table, whose snapshot of the day is `SNAPSHOT`."""

import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from deltalake import DeltaTable

from benchmarks.bench import Bench
from benchmarks.pipeline import write_files
from benchmarks.race import Command
from benchmarks.tools import PROGRAMS
from benchmarks.tools.sdl import SDL

INPUT = "input"
SNAPSHOT = f"{INPUT}/customers.parquet"
DATABASE = "warehouse.duckdb"
_UNORDERED = {"preserve_insertion_order": False}


class Keeper(NamedTuple):
    first_day: Command
    second_day: Command
    versions: Callable[[], str]
    """Gives the relation with all versions, once they are written. `DATABASE` is attached as `db`."""
    is_open: str


def sdl(bench: Bench, columns: dict[str, str], folder: Path) -> Keeper:
    config = f"""
dataObjects.customers {{ type = ParquetFileDataObject, path = {INPUT} }}
dataObjects.history {{
  type = DeltaLakeTableDataObject, path = history, table {{ name = history, primaryKey = [id] }}
}}
actions.keep {{ type = HistorizeAction, inputId = customers, outputId = history, metadata.feed = main }}
"""
    write_files(folder, {"pipeline.conf": config})
    command: Command = [SDL, "run", "--config", "pipeline.conf", "--feed-sel", "main"]

    def live_files() -> str:
        return f"read_parquet({DeltaTable(folder / 'history').file_uris()})"

    return Keeper(command, command, live_files, "year(dl_ts_delimited) = 9999")


def floor(bench: Bench, columns: dict[str, str], folder: Path) -> Keeper:
    """The open rows in one Parquet file and the closed ones in another. It checks no key."""
    differs = " or ".join(f"n.{column} is distinct from o.{column}" for column in columns)
    opened = "now() as valid_from, null::timestamptz as valid_to"
    scripts = {
        "first.sql": f"copy (select *, {opened} from '{SNAPSHOT}') to 'first.parquet'",
        "second.sql": f"""
set preserve_insertion_order = false;
create table changes as select coalesce(n.id, o.id) as key, n.*
  from '{SNAPSHOT}' n full join 'first.parquet' o on n.id = o.id where {differs};
copy (select o.* replace (now() as valid_to) from 'first.parquet' o semi join changes on key = o.id)
  to 'second-closed.parquet';
copy (select o.* from 'first.parquet' o anti join changes on key = o.id
      union all select * exclude (key), {opened} from changes where id is not null) to 'second-open.parquet'
""",
    }
    write_files(folder, scripts)
    run = [sys.executable, "-c", "import duckdb, sys; duckdb.connect().execute(open(sys.argv[1]).read())"]
    return Keeper(
        [*run, "first.sql"], [*run, "second.sql"], lambda: f"'{folder}/second-*.parquet'", "valid_to is null"
    )


def dbt(bench: Bench, columns: dict[str, str], folder: Path) -> Keeper:
    output = {"type": "duckdb", "path": DATABASE, "threads": os.cpu_count(), "settings": _UNORDERED}
    options = "unique_key='id', strategy='check', check_cols='all', hard_deletes='invalidate'"
    files = {
        "dbt_project.yml": json.dumps({"name": "bench", "profile": "bench"}),
        "profiles.yml": json.dumps({"bench": {"target": "main", "outputs": {"main": output}}}),
        "snapshots/history.sql": f"{{% snapshot history %}} {{{{ config({options}) }}}}\n"
        f"select * from read_parquet('{SNAPSHOT}')\n{{% endsnapshot %}}",
    }
    write_files(folder, files)
    program = bench.environment("dbt") / "dbt"
    command: Command = [program, "--log-level-file", "none", "snapshot", "--no-write-json"]
    return Keeper(command, command, lambda: "db.history", "dbt_valid_to is null")


def sqlmesh(bench: Bench, columns: dict[str, str], folder: Path) -> Keeper:
    connection = {"type": "duckdb", "database": DATABASE, "connector_config": _UNORDERED}
    config = {"gateways": {"main": {"connection": connection}}, "model_defaults": {"dialect": "duckdb"}}
    kind = "SCD_TYPE_2_BY_COLUMN (unique_key id, columns *, invalidate_hard_deletes true)"
    typed = ", ".join(f"{name}::{type} AS {name}" for name, type in columns.items())
    model = f"""
MODEL (name bench.history, kind {kind}, start '2024-01-01');
SELECT {typed} FROM read_parquet('{SNAPSHOT}');
"""
    write_files(folder, {"config.yaml": json.dumps(config), "models/history.sql": model})
    program = bench.environment("sqlmesh") / "sqlmesh"
    plan = ["plan", "--auto-apply", "--no-prompts", "--skip-tests", "--execution-time", "2024-01-02"]
    run = ["run", "--end", "2024-01-02", "--skip-janitor"]
    return Keeper([program, *plan], [program, *run], lambda: "db.bench.history", "valid_to is null")


def dlt(bench: Bench, columns: dict[str, str], folder: Path) -> Keeper:
    command: Command = [bench.environment("dlt") / "python", PROGRAMS / "dlt_history.py", SNAPSHOT, DATABASE]
    return Keeper(command, command, lambda: "db.bench.history", "_dlt_valid_to is null")
