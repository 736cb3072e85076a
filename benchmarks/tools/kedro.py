"""Kedro on DuckDB, so that no rows pass through Python. Its leanest set-up is a small dataset of our own."""

import json
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.pipeline import Pipeline, write_files
from benchmarks.race import Command
from benchmarks.tools import PROGRAMS

_PYPROJECT = """
[tool.kedro]
package_name = "bench"
project_name = "bench"
kedro_init_version = "1.7.0"
"""


def run(bench: Bench, pipeline: Pipeline, folder: Path) -> Command:
    _write_project(pipeline, folder)
    return [bench.environment("kedro") / "kedro", "run", "--runner", "ThreadRunner"]


def run_as_library(bench: Bench, pipeline: Pipeline, folder: Path) -> Command:
    """Without Kedro's CLI, session and config loader."""
    _write_project(pipeline, folder)
    return [bench.environment("kedro") / "python", "src/bench/pipeline_registry.py"]


def run_on_ibis(bench: Bench, pipeline: Pipeline, folder: Path) -> Command:
    """As a library, with Kedro's stock datasets and no code of ours in their place."""
    files = [(name, str(source.path), source.csv_columns) for name, source in pipeline.sources.items()]
    files += [(step.name, step.file, ()) for step in pipeline.steps]
    steps = [(step.name, step.inputs, step.sql()) for step in pipeline.steps]
    write_files(folder, {"job.json": json.dumps({"files": files, "steps": steps})})
    return [bench.environment("kedro-ibis") / "python", PROGRAMS / "kedro_ibis_job.py"]


def _write_project(pipeline: Pipeline, folder: Path) -> None:
    datasets = {name: {"scan": source.duckdb_scan} for name, source in pipeline.sources.items()}
    datasets |= {step.name: {"scan": f"'{step.file}'", "file": step.file} for step in pipeline.steps}
    catalog = {name: {"type": "bench.pipeline_registry.DuckDbFile", **own} for name, own in datasets.items()}
    files = {
        "pyproject.toml": _PYPROJECT,
        "steps.json": json.dumps([(step.name, step.inputs, step.template) for step in pipeline.steps]),
        "conf/base/catalog.yml": json.dumps(catalog),
        "conf/local/parameters.yml": "{}",
        "src/bench/__init__.py": "",
        "src/bench/settings.py": "",
        "src/bench/pipeline_registry.py": (PROGRAMS / "kedro_job.py").read_text(),
    }
    write_files(folder, files)
    pipeline.make_output_folders(folder)
