"""The sdl beside this interpreter, with its default settings."""

import sys
from pathlib import Path

from benchmarks.bench import Bench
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
