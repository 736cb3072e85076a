"""The pipeline registry of a Kedro project. As a script, it runs the pipeline with Kedro as a library."""

import json
from collections.abc import Callable
from pathlib import Path

import duckdb
from kedro.io import AbstractDataset, DataCatalog
from kedro.pipeline import Node, Pipeline
from kedro.runner import ThreadRunner

DATABASE = duckdb.connect(config={"preserve_insertion_order": False})


class DuckDbFile(AbstractDataset[str, str]):
    """Loads as SQL that scans the file, and saves the rows of a query."""

    def __init__(self, scan: str, file: str | None = None) -> None:
        self.scan = scan
        self.file = file

    def load(self) -> str:
        return self.scan

    def save(self, query: str) -> None:
        DATABASE.cursor().execute(f"copy ({query}) to '{self.file}'")

    def _describe(self) -> dict[str, str]:
        return {"scan": self.scan}


def _query(template: str) -> Callable[..., str]:
    def query(**scans: str) -> str:
        return template.format_map(scans)

    return query


def register_pipelines() -> dict[str, Pipeline]:
    nodes = [
        Node(_query(template), {input: input for input in inputs}, name, name=f"make_{name}")
        for name, inputs, template in json.loads(Path("steps.json").read_text())
    ]
    return {"__default__": Pipeline(nodes)}


if __name__ == "__main__":
    entries = json.loads(Path("conf/base/catalog.yml").read_text())
    catalog = DataCatalog({name: DuckDbFile(own["scan"], own.get("file")) for name, own in entries.items()})
    ThreadRunner().run(register_pipelines()["__default__"], catalog)
