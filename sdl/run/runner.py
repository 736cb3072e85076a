"""One run, from the selector to its record."""

import msgspec

from sdl.config.diagnostics import ConfigError, ConfigWarning
from sdl.context import Context, log
from sdl.errors import SdlError
from sdl.run import record, safety
from sdl.run.dag import Dag
from sdl.run.phases import Phases, Progress
from sdl.run.pipeline import Pipeline
from sdl.run.request import RunRequest
from sdl.run.result import RunFailed, RunResult
from sdl.run.selector import select
from sdl.run.session import open_context, with_secrets


def select_with_secrets(pipeline: Pipeline, selector: str) -> tuple[Pipeline, Dag]:
    selected = _select(pipeline, selector)
    revealed = with_secrets(pipeline, list(selected.actions.values()))
    return revealed, selected if revealed is pipeline else _select(revealed, selector)


def _select(pipeline: Pipeline, selector: str) -> Dag:
    try:
        return select(pipeline.dag, selector)
    except SdlError as error:
        raise ConfigError([error]) from error


def _check(pipeline: Pipeline, request: RunRequest) -> Dag:
    selected = _select(pipeline, request.feed_sel)
    targets = list(
        {o.id: o.target for action in selected.actions.values() for o in action.all_outputs}.values()
    )
    state = {str(request.state_folder / name): "the state folder" for name in ("current", "succeeded")}
    problems = [
        *request.problems(selected),
        *safety.selection_problems(selected),
        *safety.target_problems(selected, targets, state),
    ]
    if any(not isinstance(problem, ConfigWarning) for problem in problems):
        raise ConfigError(problems)
    for warning in problems:
        log.warning("%s", warning)
    return selected


def run(pipeline: Pipeline, request: RunRequest, progress: Progress | None = None) -> RunResult:
    """Raises `ConfigError` before anything starts, and `RunFailed` once something has."""
    selected = _check(pipeline, request)
    if request.test == "config":
        log.info("The config is valid; selected: %s", ", ".join(selected.actions))
        return Phases(selected, request.partitions).result
    pipeline, selected = select_with_secrets(pipeline, request.feed_sel)
    phases = Phases(selected, request.partitions, progress)
    result = phases.result
    if not request.test:
        record.check_writable(request)
        result.run_id = record.next_run_id(request)
    with open_context(pipeline, request.feed_sel, request.application, result.run_id) as context:
        phases.prepare(context.in_phase("Prepare"))
        if not result.failed_phase:
            phases.init(context.in_phase("Init"))
        if not (result.failed_phase or request.test):
            _execute(phases, context, selected, request)
    if result.failed_phase:
        raise RunFailed(result)
    return result


def _execute(phases: Phases, context: Context, selected: Dag, request: RunRequest) -> None:
    result = phases.result
    run_record = record.Record(request, result.run_id)
    result.run_id = run_record.run_id
    facts = msgspec.structs.replace(context.run, run_id=result.run_id)
    run_record.write(facts, selected, result, final=False)
    try:
        phases.execute(msgspec.structs.replace(context, run=facts), request.workers)
    except BaseException:
        run_record.write(facts, selected, result, final=False)
        raise
    run_record.write(facts, selected, result, final=True)
