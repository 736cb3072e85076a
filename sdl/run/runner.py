"""One run, from the selector to its record."""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import count
from threading import Event

from msgspec.structs import replace

from sdl.config.diagnostics import ConfigError, ConfigWarning
from sdl.context import Context, log
from sdl.errors import SdlError
from sdl.modes.state import STATE_FOLDER
from sdl.run import increments, record, safety, streaming
from sdl.run.dag import Dag
from sdl.run.journal import JOURNAL_FOLDER, Journal
from sdl.run.phases import Phases, Progress
from sdl.run.pipeline import Pipeline
from sdl.run.request import RunRequest
from sdl.run.result import RunFailed, RunResult
from sdl.run.selector import select
from sdl.run.session import open_context, with_secrets


def reveal(pipeline: Pipeline, selected: Dag, with_references: bool = True) -> tuple[Pipeline, Dag]:
    """Both again, with the secrets that the selected actions need."""
    revealed = with_secrets(pipeline, list(selected.actions.values()), with_references)
    if revealed is pipeline:
        return pipeline, selected
    return revealed, Dag(revealed.dag.actions[id] for id in selected.actions)


def select_actions(pipeline: Pipeline, selector: str) -> Dag:
    try:
        return select(pipeline.dag, selector)
    except SdlError as error:
        raise ConfigError([error]) from error


def _check(pipeline: Pipeline, request: RunRequest) -> Dag:
    selected = select_actions(pipeline, request.feed_sel)
    targets = list(
        {o.id: o.target for action in selected.actions.values() for o in action.all_outputs}.values()
    )
    state = {
        str(request.state_folder / name): "the state folder"
        for name in ("current", "succeeded", JOURNAL_FOLDER, STATE_FOLDER)
    }
    problems = [
        *request.problems(selected),
        *safety.selection_problems(selected),
        *safety.target_problems(selected, targets, state),
        *(increments.full_refresh_problems(pipeline.dag, selected, request) if request.full_refresh else ()),
    ]
    if any(not isinstance(problem, ConfigWarning) for problem in problems):
        raise ConfigError(problems)
    for warning in problems:
        log.warning("%s", warning)
    return selected


def run(
    pipeline: Pipeline, request: RunRequest, progress: Progress | None = None, stop: Event | None = None
) -> RunResult:
    """Raises `ConfigError` before anything starts, and `RunFailed` once something has."""
    selected = _check(pipeline, request)
    if request.test == "config":
        log.info("The config is valid; selected: %s", ", ".join(selected.actions))
        return Phases(selected, request.partitions).result
    pipeline, selected = reveal(pipeline, selected)
    passes = _passes(pipeline, selected, request, progress)
    if request.streaming and not request.test:
        return streaming.loop(passes, pipeline.settings.synchronous_streaming_trigger_interval_sec, stop)
    return next(passes)


def _passes(
    pipeline: Pipeline, selected: Dag, request: RunRequest, progress: Progress | None
) -> Iterator[RunResult]:
    """The first has all phases, the others only exec. Each has its own engine, clock and scratch files."""
    phases = Phases(selected, request.partitions, progress)
    if not request.test:
        record.check_writable(request)
        phases.result.run_id = record.next_run_id(request)
    run_record = None
    for number in count():
        result = phases.result
        with ExitStack() as stack:
            journal = None if number or request.test else Journal.to_resume(request)
            if journal:
                stack.callback(_close, journal, result)
            opened = stack.enter_context(
                open_context(pipeline, request.feed_sel, request.application, result.run_id)
            )
            context = replace(opened, state_folder=request.state_folder)
            context = increments.rebuilding(context, selected) if request.full_refresh else context
            if journal:
                context = replace(context, run=journal.next_attempt(context.run))
                result.run_id = context.run.run_id
                phases.resume(journal.finished_actions(context, selected))
            if number == 0:
                _look_ahead(phases, context)
            if not (result.failed_phase or request.test):
                run_record = run_record or _claim(context, selected, request)
                result.run_id = run_record.run_id
                if journal is None:
                    journal = Journal.begin(request, result.run_id)
                    stack.callback(_close, journal, result)
                _execute(phases, context, selected, request, run_record, journal)
        if result.failed_phase:
            if context.run.attempt_id > 1:
                log.warning(
                    "Run %d stays unfinished, and new input waits; --fresh abandons it", result.run_id
                )
            raise RunFailed(result)
        yield result
        is_idle = context.run.attempt_id == 1 and all(a.state == "SKIPPED" for a in result.actions.values())
        phases, run_record = phases.again(), run_record if is_idle else None
        phases.result.run_id = result.run_id if is_idle else result.run_id + 1


def _look_ahead(phases: Phases, context: Context) -> None:
    phases.prepare(context.in_phase("Prepare"))
    if not phases.result.failed_phase:
        phases.leave_out_gaps(context.in_phase("Init"))
        phases.init(context.in_phase("Init"))


def _claim(context: Context, selected: Dag, request: RunRequest) -> record.Record:
    run = context.run
    if run.attempt_id > 1:
        return record.Record(request, run.run_id, run.attempt_id)
    return record.Record(request, max(run.run_id, record.run_id_after_stored(context, selected)))


def _close(journal: Journal, result: RunResult) -> None:
    journal.close(
        keep=any(action.state not in ("SUCCEEDED", "SKIPPED") for action in result.actions.values())
    )


def _execute(
    phases: Phases,
    context: Context,
    selected: Dag,
    request: RunRequest,
    run_record: record.Record,
    journal: Journal,
) -> None:
    result = phases.result
    facts = replace(context.run, run_id=result.run_id)
    journal.note_attempt(request, facts)
    run_record.write(facts, selected, result, final=False)
    try:
        phases.execute(replace(context, run=facts), request.workers, journal)
    except BaseException:
        run_record.write(facts, selected, result, final=False)
        raise
    run_record.write(facts, selected, result, final=True)
