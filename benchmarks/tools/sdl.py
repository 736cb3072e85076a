"""The sdl beside this interpreter, with its default settings."""

import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx

from benchmarks.bench import Bench, BenchmarkError
from benchmarks.pipeline import Pipeline, Source, Step, write_files
from benchmarks.race import Command
from benchmarks.tools.pyspark import submitted

SDL = Path(sys.executable).with_name("sdl")


def run(bench: Bench, pipeline: Pipeline, folder: Path) -> Command:
    _write_config(pipeline, folder)
    return [SDL, "run", "--config", "pipeline.conf", "--feed-sel", "main"]


def run_on_spark(bench: Bench, pipeline: Pipeline, folder: Path) -> Command:
    write_files(folder, {"run_sdl.py": "from sdl.cli import main\n\nmain()\n"})
    return [*submitted(SDL.parent, "run_sdl.py"), *run(bench, pipeline, folder)[1:]]


def dry_run(bench: Bench, pipeline: Pipeline, folder: Path) -> Command:
    return [*run(bench, pipeline, folder), "--test", "dry-run"]


def lint(bench: Bench, pipeline: Pipeline, folder: Path) -> Command:
    _write_config(pipeline, folder)
    return [SDL, "lint", "pipeline.conf"]


@contextmanager
def serving(folder: Path, config: Path) -> Iterator[tuple[httpx.Client, int]]:
    """A client of `sdl serve`, and the ID of its process. Its log lies beside the config."""
    token = subprocess.check_output([SDL, "jobs", "token", "-c", config], cwd=folder, text=True).strip()
    command, log = [SDL, "serve", "-c", config, "--port", "0"], config.with_name("serve.log")
    with log.open("w") as output, subprocess.Popen(command, cwd=folder, stderr=output) as service:
        try:
            while not (url := re.search(r"http://[\d.]+:\d+", log.read_text())):
                if service.poll() is not None:
                    raise BenchmarkError(log.read_text())
                time.sleep(0.05)
            with httpx.Client(
                base_url=url[0], headers={"Authorization": f"Bearer {token}"}, timeout=60
            ) as api:
                yield api, service.pid
        finally:
            service.terminate()


def config_text(pipeline: Pipeline) -> str:
    blocks = [_source(name, source) for name, source in pipeline.sources.items()]
    return "".join([*blocks, *map(_step, pipeline.steps)])


def _write_config(pipeline: Pipeline, folder: Path) -> None:
    write_files(folder, {"pipeline.conf": config_text(pipeline)})


def _source(name: str, source: Source) -> str:
    csv = f'CsvFileDataObject, schema = "{source.spark_schema}"'
    kind = csv if source.csv_columns else "ParquetFileDataObject"
    return f'dataObjects.{name} {{ type = {kind}, path = "{source.path.parent}" }}\n'


def _step(step: Step) -> str:
    if len(step.inputs) == 1:
        action = f"type = CopyAction, inputId = {step.inputs[0]}, outputId = {step.name}"
        transformer = "type = SQLDfTransformer, code"
    else:
        inputs = ", ".join(step.inputs)
        action = f"type = CustomDataFrameAction, inputIds = [{inputs}], outputIds = [{step.name}]"
        transformer = f"type = SQLDfsTransformer, code.{step.name}"
    return f'''
dataObjects.{step.name} {{ type = ParquetFileDataObject, path = "out/~{{id}}" }}
actions.make_{step.name} {{
  {action}
  transformers = [{{ {transformer} = """{step.sql()}""" }}]
  metadata.feed = main
}}
'''
