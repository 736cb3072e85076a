"""dbt-duckdb on an in-memory database, with a thread per core and no log file."""

import json
import os
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.pipeline import Pipeline, write_files
from benchmarks.race import Command

_RUN = ["run", "--no-write-json"]


def run(bench: Bench, pipeline: Pipeline, folder: Path) -> Command:
    pipeline.make_output_folders(folder)
    return [*_project(bench, pipeline, folder, to_files=True), *_RUN]


def dry_run(bench: Bench, pipeline: Pipeline, folder: Path) -> Command:
    return [*_project(bench, pipeline, folder, to_files=False), *_RUN, "--empty"]


def lint(bench: Bench, pipeline: Pipeline, folder: Path) -> Command:
    return [*_project(bench, pipeline, folder, to_files=False), "parse"]


def _project(bench: Bench, pipeline: Pipeline, folder: Path, to_files: bool) -> Command:
    def reference(name: str) -> str:
        return (
            f"{{{{ source('raw', '{name}') }}}}" if name in pipeline.sources else f"{{{{ ref('{name}') }}}}"
        )

    output = {
        "type": "duckdb",
        "path": ":memory:",
        "threads": os.cpu_count(),
        "settings": {"preserve_insertion_order": False},
    }
    tables = [
        {"name": name, "config": {"meta": {"external_location": source.duckdb_scan, "formatter": "template"}}}
        for name, source in pipeline.sources.items()
    ]
    settings = {
        "dbt_project.yml": {"name": "bench", "profile": "bench", "models": {"+materialized": "table"}},
        "profiles.yml": {"bench": {"target": "main", "outputs": {"main": output}}},
        "models/sources.yml": {"sources": [{"name": "raw", "tables": tables}]},
    }
    files = {name: json.dumps(value) for name, value in settings.items()}
    for step in pipeline.steps:
        config = f"{{{{ config(materialized='external', location='{step.file}') }}}}\n" if to_files else ""
        files[f"models/{step.name}.sql"] = config + step.sql(reference)
    write_files(folder, files)
    return [bench.environment("dbt") / "dbt", "--log-level-file", "none"]
