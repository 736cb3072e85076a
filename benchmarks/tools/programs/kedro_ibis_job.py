"""Runs the steps of job.json with Kedro as a library, on the Ibis datasets that Kedro ships for DuckDB."""

import json
from collections.abc import Callable
from pathlib import Path

from ibis import Table
from kedro.io import DataCatalog
from kedro.pipeline import Node, Pipeline
from kedro.runner import SequentialRunner
from kedro_datasets.ibis import FileDataset


def dataset(name: str, path: str, csv_columns: list[str]) -> FileDataset:
    as_text = {"header": True, "auto_detect": False, "columns": dict.fromkeys(csv_columns, "varchar")}
    return FileDataset(
        path,
        "csv" if csv_columns else "parquet",
        table_name=name,
        connection={"backend": "duckdb", "preserve_insertion_order": False},
        load_args=as_text if csv_columns else None,
    )


def query(sql: str) -> Callable[..., Table]:
    def run(*tables: Table) -> Table:
        return tables[0].get_backend().sql(sql)

    return run


job = json.loads(Path("job.json").read_text())
catalog = DataCatalog({name: dataset(name, path, columns) for name, path, columns in job["files"]})
nodes = [Node(query(sql), inputs, name, name=f"make_{name}") for name, inputs, sql in job["steps"]]
# The datasets share one connection, which threads cannot.
SequentialRunner().run(Pipeline(nodes), catalog)
