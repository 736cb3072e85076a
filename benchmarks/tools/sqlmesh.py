"""SQLMesh with its tables and state in memory, and a task per core."""

import json
import os
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.pipeline import Pipeline, write_files
from benchmarks.race import Command


def run(bench: Bench, pipeline: Pipeline, folder: Path) -> Command:
    pipeline.make_output_folders(folder)
    plan = ["plan", "--auto-apply", "--no-prompts", "--skip-tests", "--skip-linter", "--no-diff"]
    return [_project(bench, pipeline, folder, to_files=True), *plan]


def lint(bench: Bench, pipeline: Pipeline, folder: Path) -> Command:
    return [_project(bench, pipeline, folder, to_files=False), "info", "--skip-connection"]


def _project(bench: Bench, pipeline: Pipeline, folder: Path, to_files: bool) -> Path:
    def reference(name: str) -> str:
        return pipeline.sources[name].duckdb_scan if name in pipeline.sources else f"bench.{name}"

    connection = {
        "type": "duckdb",
        "concurrent_tasks": os.cpu_count(),
        "register_comments": False,
        "connector_config": {"preserve_insertion_order": False},
    }
    state = {"type": "duckdb", "concurrent_tasks": os.cpu_count()}
    config = {
        "gateways": {"main": {"connection": connection, "state_connection": state}},
        "model_defaults": {"dialect": "duckdb"},
    }
    files = {"config.yaml": json.dumps(config)}
    for step in pipeline.steps:
        model = f"MODEL (name bench.{step.name}, kind FULL);\n{step.sql(reference)};\n"
        # SQLMesh has no kind of model that is a file.
        export = f"COPY (SELECT * FROM @this_model) TO '{step.file}';\n"
        files[f"models/{step.name}.sql"] = model + export if to_files else model
    write_files(folder, files)
    return bench.environment("sqlmesh") / "sqlmesh"
