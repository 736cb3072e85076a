"""One run, from the selector to its record."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import count
from threading import Event

from msgspec.structs import replace

from sdl.config.diagnostics import ConfigError, ConfigWarning
from sdl.context import Context
from sdl.engines import scratch
from sdl.errors import SdlError
from sdl.logs import log
from sdl.modes.state import STATE_FOLDER
from sdl.run import columns, increments, record, run_ids, safety, streaming, transactions, unfinished
from sdl.run.dag import Dag
from sdl.run.journal import JOURNAL_FOLDER, Journal
from sdl.run.phases import Phases, Progress
from sdl.run.pipeline import Pipeline
from sdl.run.request import RunRequest
from sdl.run.result import RunFailed, RunResult
from sdl.run.selector import select
from sdl.run.session import open_context, reveal
from sdl.run.watch.passes import watched
from sdl.storage import decisions
from sdl.storage.lock import LostLock


def check(pipeline: Pipeline, request: RunRequest) -> Dag:
    selected = select(pipeline.dag, request.feed_sel)
    targets = list(
        {o.id: o.target for action in selected.actions.values() for o in action.all_outputs}.values()
    )
    names = (*record.FOLDERS, record.LOCKS_FOLDER, JOURNAL_FOLDER, STATE_FOLDER, decisions.FOLDER)
    state = {f"{request.state_uri}/{name}": "the state folder" for name in names}
    problems = [
        *request.problems(selected),
        *safety.selection_problems(selected),
        *columns.certain_leaks(pipeline, selected),
        *(() if request.test else transactions.selection_problems(pipeline.dag, selected)),
        *safety.target_problems(selected, targets, state),
        *(increments.full_refresh_problems(pipeline.dag, selected, request) if request.full_refresh else ()),
    ]
    if any(not isinstance(problem, ConfigWarning) for problem in problems):
        raise ConfigError(problems)
    for warning in problems:
        log.warning("%s", warning)
    return selected


def run(
    pipeline: Pipeline,
    request: RunRequest,
    progress: Progress | None = None,
    stop: Event | None = None,
    may_publish: Callable[[], bool] = lambda: True,
) -> RunResult:
    """Raises `ConfigError` before anything starts, and `RunFailed` once something has.

    `may_publish` is asked just before each commit, from any thread. If it says no, that action fails.
    """
    selected = check(pipeline, request)
    if request.test == "config":
        log.info("The config is valid; selected: %s", ", ".join(selected.actions))
        return Phases(selected, request.partitions).result
    with ExitStack() as held:
        all_passes = partial(_passes, pipeline, selected, request, held, may_publish)
        clean_up = partial(run, may_publish=may_publish)
        passes = watched(all_passes, pipeline, selected, request, progress, clean_up)
        if request.streaming and not request.test:
            return streaming.loop(passes, pipeline.settings.synchronous_streaming_trigger_interval_sec, stop)
        return next(passes)


def _passes(
    pipeline: Pipeline,
    selected: Dag,
    request: RunRequest,
    held: ExitStack,
    may_publish: Callable[[], bool],
    progress: Progress | None,
) -> Iterator[RunResult]:
    """The first has all phases, the others only exec. Each has its own engine, clock and scratch files."""
    pipeline, selected = reveal(pipeline, selected)
    request = replace(request, access=pipeline.settings.access)
    phases = Phases(selected, request.partitions, progress, pipeline.settings.retry)
    if request.test:
        with opened(pipeline, selected, request, phases.result.run_id) as context:
            _look_ahead(phases, context)
        yield _unless_failed(phases.result)
        return
    guard = _take_turn(request, held, may_publish)
    scratch.remove_ownerless()
    last_id, journal = record.last_run_id(request), Journal(request)
    if request.trigger and (earlier := record.success_of_trigger(request)):
        log.info("Run %d has done this already", earlier.run_id)
        if earlier.run_id == last_id:  # Otherwise the journal is that of a later run, which needs it.
            journal.remove()
        yield earlier
    phases.result.run_id, was_idle = last_id + 1, False
    for number in count():
        result = phases.result
        with opened(pipeline, selected, request, result.run_id) as context:
            if number == 0:
                context = _begin(phases, context, selected, request, journal)
            if not result.failed_phase:
                if result.attempt_id == 1 and not was_idle:
                    result.run_id = run_ids.claim(context, selected, result.run_id)
                context = replace(context, run=replace(context.run, run_id=result.run_id))
                journal.note_attempt(context.run)
                run_record = record.Record(pipeline, request, context.run, selected, result)
                _execute(phases, context, request, run_record, journal, guard)
        if result.failed_phase and result.attempt_id > 1:
            log.warning("Run %d stays unfinished, and new input waits; --fresh abandons it", result.run_id)
        _unless_failed(result)
        if request.streaming:
            journal.remove()
        else:  # Last of all, as whoever sees the run die in a handler will start it again.
            held.push(lambda error, *_: None if error else journal.remove())
        yield result
        was_idle = result.attempt_id == 1 and all(a.state == "SKIPPED" for a in result.actions.values())
        phases = phases.again()
        phases.result.run_id = result.run_id if was_idle else result.run_id + 1


def _unless_failed(result: RunResult) -> RunResult:
    if result.failed_phase:
        raise RunFailed(result)
    return result


@contextmanager
def opened(pipeline: Pipeline, selected: Dag, request: RunRequest, run_id: int) -> Iterator[Context]:
    with open_context(pipeline, request.feed_sel, request.application, run_id) as bare:
        facts = replace(bare.run, parameters=request.parameters)
        context = replace(bare, state_folder=request.state_folder, run=facts)
        yield increments.rebuilding(context, selected) if request.full_refresh else context


def _take_turn(request: RunRequest, held: ExitStack, may_publish: Callable[[], bool]) -> Callable[[], None]:
    """Waits for any other run of the application. Gives the check that comes before each commit."""
    record.check_writable(request)
    lock = held.enter_context(unfinished.turn_of(request))

    def guard() -> None:
        try:
            lock.confirm()
        except LostLock as error:  # No retry gets this one back.
            raise SdlError(f"another run of {request.application} has taken over from this one") from error
        if not may_publish():
            raise SdlError("the run may no longer publish, as its job was taken over or cancelled")

    return guard


def _begin(phases: Phases, context: Context, selected: Dag, request: RunRequest, journal: Journal) -> Context:
    """All that comes before exec. Gives the context of the run that is resumed, if one is."""
    result = phases.result
    if not request.fresh and journal.read():
        resumed = replace(context, run=journal.next_attempt(context.run))
        new_id, result.run_id, result.attempt_id = result.run_id, resumed.run.run_id, resumed.run.attempt_id
        phases.settle(resumed.in_phase("Prepare"), journal)
        if result.failed_phase:
            return resumed
        if journal.is_due():
            phases.resume(done := journal.finished_actions(resumed, selected))
            log.info(
                "Resuming run %d, attempt %d: %d of %d actions are done; --fresh would start over",
                *(result.run_id, result.attempt_id, len(done), len(selected.actions)),
            )
            _look_ahead(phases, resumed)
            return resumed
        result.run_id, result.attempt_id = new_id, 1
    journal.remove()
    _look_ahead(phases, context)
    return context


def _look_ahead(phases: Phases, context: Context) -> None:
    phases.prepare(context.in_phase("Prepare"))
    if not phases.result.failed_phase:
        phases.leave_out_gaps(context.in_phase("Init"))
        phases.init(context.in_phase("Init"))


def _execute(
    phases: Phases,
    context: Context,
    request: RunRequest,
    run_record: record.Record,
    journal: Journal,
    guard: Callable[[], None],
) -> None:
    phases.result.record = run_record.content
    run_record.write()
    try:
        phases.execute(context, request.workers, journal, guard, run_record.keep_current)
    except BaseException:
        run_record.write_if_possible()
        raise
    run_record.finish()
