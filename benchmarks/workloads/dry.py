"""A dry run of 1,000 SQL steps, which checks every column."""

from functools import partial
from pathlib import Path

from benchmarks.answers import require_refusal, steps_in_log
from benchmarks.bench import Bench
from benchmarks.queries import varied_pipeline
from benchmarks.race import LOG, Answer, Contender, race
from benchmarks.report import Target
from benchmarks.tools import dbt, sdl


def run(bench: Bench) -> str:
    pipeline = varied_pipeline(bench, 1000)
    require_refusal(bench, sdl.dry_run, pipeline, "no_such_column")
    contenders = [
        Contender("sdl", partial(sdl.dry_run, bench, pipeline), _initialised_actions),
        Contender("dbt", partial(dbt.dry_run, bench, pipeline), steps_in_log(r"PASS=(\d+)")),
    ]
    return race(bench, "dry", contenders, Target(10))


def _initialised_actions(folder: Path) -> Answer:
    return {"steps": (folder / LOG).read_text().count("]: Init succeeded")}
