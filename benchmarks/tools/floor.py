"""A plain SQL script on sdl's own DuckDB: the same reads and writes, with no framework."""

import sys
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.pipeline import Pipeline, write_files
from benchmarks.race import Command


def run(bench: Bench, pipeline: Pipeline, folder: Path) -> Command:
    scans = {name: source.duckdb_scan for name, source in pipeline.sources.items()}
    scans |= {step.name: f"read_parquet('{step.file}')" for step in pipeline.steps}
    copies = [f"copy ({step.sql(scans.__getitem__)}) to '{step.file}'" for step in pipeline.steps]
    write_files(folder, {"script.sql": ";\n".join(["set preserve_insertion_order = false", *copies])})
    pipeline.make_output_folders(folder)
    return [sys.executable, "-c", "import duckdb; duckdb.connect().execute(open('script.sql').read())"]
