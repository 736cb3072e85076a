"""Validating 1,000 SQL steps, with no cache."""

import json
import subprocess
from functools import partial
from pathlib import Path

from benchmarks.answers import require_refusal, steps_in_log
from benchmarks.bench import Bench
from benchmarks.queries import varied_pipeline
from benchmarks.race import Answer, Contender, race
from benchmarks.report import Target
from benchmarks.tools import dbt, sdl, sqlmesh


def run(bench: Bench) -> str:
    pipeline = varied_pipeline(bench, 1000)
    require_refusal(bench, sdl.lint, pipeline, "case when id")
    contenders = [
        Contender("sdl", partial(sdl.lint, bench, pipeline), _actions_in_config),
        Contender("sqlmesh", partial(sqlmesh.lint, bench, pipeline), steps_in_log(r"Models: (\d+)")),
        Contender("dbt", partial(dbt.lint, bench, pipeline), _models_in_manifest),
    ]
    return race(bench, "lint", contenders, Target(7))


def _actions_in_config(folder: Path) -> Answer:
    config = subprocess.check_output(
        [sdl.SDL, "config", "-c", "pipeline.conf", "--format", "json"], cwd=folder
    )
    return {"steps": len(json.loads(config)["actions"])}


def _models_in_manifest(folder: Path) -> Answer:
    return {"steps": len(json.loads((folder / "target/manifest.json").read_text())["nodes"])}
