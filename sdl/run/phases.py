"""Takes the selected actions through prepare, init and exec."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from functools import partial

from sdl.actions.base import Action, Feeds, Refused
from sdl.actions.retry import Retry
from sdl.actions.subfeed import SubFeed, united
from sdl.config import masking
from sdl.context import Context, Phase
from sdl.dataobjects.base import DataObject, Metrics
from sdl.dataobjects.housekeeping import check_housekeeping
from sdl.errors import SdlError, as_sdl_error
from sdl.logs import log, working_on
from sdl.run import backfill, execution, scheduling
from sdl.run.dag import Dag
from sdl.run.housekeeping import Housekeeper
from sdl.run.journal import Journal
from sdl.run.result import ActionResult, RunResult, State
from sdl.run.transactions import unit_of, unit_predecessors
from sdl.run.tries import Failure, Retrier, Try, is_transient
from sdl.storage.partitions import Partitions, restrict

Progress = Callable[[Phase, RunResult, str], None]
"""Told of each change of an action's state, with its ID, possibly from another thread."""


class Phases:
    def __init__(
        self, dag: Dag, partitions: Partitions, progress: Progress | None = None, retry: Retry | None = None
    ) -> None:
        self._dag = dag
        self._partitions = partitions
        self._progress = progress
        self._retry = retry
        self._retrier = Retrier(retry or Retry())
        self._order = dag.in_order()
        self._housekeeper = Housekeeper(dag)
        self._results = {action.id: ActionResult() for action in self._order}
        self.result = RunResult(self._results)
        self._done: Mapping[str, ActionResult] = {}
        self._in_doubt: set[str] = set()
        """Actions whose success, if they had one, the earlier attempt could not tell of."""

    def again(self) -> Phases:
        """For another pass of exec."""
        return Phases(self._dag, self._partitions, self._progress, self._retry)

    def settle(self, context: Context, journal: Journal) -> None:
        """The commits that an earlier attempt has left in doubt."""
        for actions in journal.doubts(self._dag):
            self._in_doubt |= {action.id for action in actions}
            with working_on(phase=context.phase, action=actions[0].id):
                try:
                    self._retrier.run(context, actions, partial(_settle, journal, actions))
                except Failure as failure:
                    self._fail(context, failure)

    def resume(self, done: Mapping[str, ActionResult]) -> None:
        """These actions have finished in an earlier attempt, and take part in no phase."""
        self._done = done
        self._order = [action for action in self._order if action.id not in done]
        self._results |= done

    def feeds_of(self, action: Action, unpublished: Mapping[str, ActionResult] = {}) -> Feeds:
        """What the action's predecessors have passed on, in the latest phase."""
        feeds = {}
        for source in (reference.target for reference in action.inputs):
            if writers := self._dag.writers[source.id]:
                results = (unpublished.get(id) or self._results[id] for id in writers)
                feeds[source.id] = united([result.feeds[source.id] for result in results])
            else:
                feeds[source.id] = SubFeed(
                    partitions=restrict(self._partitions, source.partition_columns), is_start=True
                )
        return feeds

    def _report(self, phase: Phase, action: Action) -> None:
        if self._progress:
            self._progress(phase, self.result, action.id)

    def _fail(self, context: Context, failure: Failure) -> None:
        action, error, phase = failure.action, failure.error, context.phase
        result = self._results[action.id]
        result.feeds = error.feeds if isinstance(error, Refused) else {}
        if context.cancelled.is_set():
            result.message = "the run was interrupted"
            result.end("CANCELLED")
        else:
            causes = error.problems if isinstance(error, Refused) else [error]
            result.errors = [_as_error_of(action, cause) for cause in causes]
            for told in result.errors:
                context.scratch.name_origins(told)
            result.message = "\n".join(map(str, result.errors))
            result.end("FAILED")
            self.result.failed_phase = phase
        log.error("%s: %s %s", action.typed_label, phase, result.state.lower())
        self._report(phase, action)

    def _cancel(self, phase: Phase, action: Action, reason: str) -> None:
        result = self._results[action.id]
        result.message, result.feeds = reason, {}
        result.end("CANCELLED")
        with working_on(phase=phase, action=action.id):
            log.warning("%s: %s cancelled, as %s", action.typed_label, phase, reason)
            self._report(phase, action)

    def _cancel_if_blocked(self, phase: Phase, actions: Sequence[Action]) -> bool:
        before = (id for action in actions for id in self._dag.predecessors[action.id])
        blocker = next((id for id in before if self._results[id].state in ("FAILED", "CANCELLED")), None)
        for action in actions if blocker else ():
            self._cancel(phase, action, f"{blocker} did not succeed")
        return blocker is not None

    def _look_ahead(
        self, context: Context, action: Action, reached: State, work: Callable[[Action, Context], Feeds]
    ) -> None:
        result = self._results[action.id]

        def one_try(attempt: Try) -> Feeds:
            result.tries = attempt.number
            return work(action, attempt.context)

        with working_on(phase=context.phase, action=action.id):
            log.info("%s: %s started", action.typed_label, context.phase)
            try:
                result.feeds = self._retrier.run(context, [action], one_try)
            except Failure as failure:
                self._fail(context, failure)
            else:
                result.state, result.tries = reached, 0
                log.info("%s: %s succeeded", action.typed_label, context.phase)
                self._report(context.phase, action)

    def prepare(self, context: Context) -> None:
        """Goes through all actions, so that every broken connection is reported at once."""
        tested: dict[str, SdlError | None] = {}

        def prepare_one(action: Action, context: Context) -> Feeds:
            def test_once(data_object: DataObject, test: Callable[[Context], None]) -> None:
                known = tested.get(data_object.id)
                is_retried = known and is_transient(known) and self._results[action.id].tries > 1
                if data_object.id not in tested or is_retried:
                    try:
                        with data_object.blamed():
                            test(context)
                        tested[data_object.id] = None
                    except SdlError as error:
                        if context.cancelled.is_set():  # The timeout is this action's alone.
                            raise
                        tested[data_object.id] = error
                if failure := tested[data_object.id]:
                    raise failure

            for input in action.inputs:
                if not self._dag.writers[input.id]:
                    test_once(input.target, input.target.prepare_read)
                    action.require_fresh(context, input.target)
            for output in action.all_outputs:
                test_once(output.target, output.target.prepare_write)
            action.prepare(context)
            action.prepare_mode(context)
            return {}

        for action in self._order:
            self._look_ahead(context, action, "PREPARED", prepare_one)

    def leave_out_gaps(self, context: Context) -> None:
        self._partitions = backfill.without_gaps(context, self._dag, self._partitions)

    def init(self, context: Context) -> None:
        for action in self._order:
            if not self._cancel_if_blocked("Init", [action]):
                self._look_ahead(context, action, "INITIALIZED", self._init_one)

    def _init_one(self, action: Action, context: Context) -> Feeds:
        feeds = action.init(context, self.feeds_of(action))
        for output in action.all_outputs:
            check_housekeeping(context, output.target)
        return feeds

    def execute(
        self,
        context: Context,
        workers: int,
        journal: Journal,
        guard: Callable[[], None],
        tick: Callable[[], float | None],
    ) -> None:
        """A failure cancels only what depends on it. `guard` is the executor's, `tick` the scheduler's."""
        units: dict[str, list[Action]] = {}
        for action in self._order:
            self._results[action.id].feeds = {}
            units.setdefault(unit_of(action), []).append(action)
        for id, result in self._done.items():  # The earlier attempt may have ended before its housekeeping.
            if result.state == "SUCCEEDED":
                self._housekeeper.after_write(context, self._dag.actions[id], result.feeds)
            if id in self._in_doubt:
                self._report("Exec", self._dag.actions[id])
        executor = execution.Executor(self._dag, journal, self._retrier, self.feeds_of, self._start, guard)

        def task_for(unit: str) -> Callable[[], None] | None:
            if unit not in units or self._cancel_if_blocked("Exec", units[unit]):
                return None
            return partial(self._execute_unit, context, executor, units[unit])

        with context.cancelled.breaking(context.engine.interrupt):  # Housekeeping is no part of a try.
            scheduling.run_in_order(unit_predecessors(self._dag), task_for, workers, context.cancelled, tick)
        self._housekeeper.finish(context, self.result)

    def _start(self, action: Action) -> ActionResult:
        result = self._results[action.id]
        result.tries += 1
        if result.started is None:
            log.info("%s: Exec started", action.typed_label)
            result.state, result.started = "STARTED", datetime.now(UTC)
            self._report("Exec", action)
        return result

    def _execute_unit(
        self, context: Context, executor: execution.Executor, actions: Sequence[Action]
    ) -> None:
        try:
            with working_on(phase="Exec", action=actions[0].id):
                results = executor.run(context, actions)
        except Failure as failure:
            with working_on(phase="Exec", action=failure.action.id):
                self._fail(context, failure)
            for other in (action for action in actions if action is not failure.action):
                self._cancel("Exec", other, f"{failure.action.id} of its {unit_of(other)} did not succeed")
            return
        for action in actions:
            with working_on(phase="Exec", action=action.id):
                self._finish(action, results[action.id])
        # Only now, as a kill during housekeeping must not keep a success from being told.
        for action in (action for action in actions if results[action.id].state == "SUCCEEDED"):
            with working_on(phase="Exec", action=action.id):
                self._housekeeper.after_write(context, action, results[action.id].feeds)

    def _finish(self, action: Action, outcome: ActionResult) -> None:
        result = self._results[action.id]
        result.feeds, result.message = outcome.feeds, outcome.message
        result.object_states = outcome.object_states
        result.end(outcome.state)
        if result.state == "SKIPPED":
            log.info("%s: Exec skipped, as %s", action.typed_label, result.message)
        else:
            written = ", ".join(f"{describe_metrics(found)} to {id}" for id, found in result.metrics.items())
            log.info("%s: Exec succeeded in %.2f s: %s", action.typed_label, result.seconds, written)
        self._report("Exec", action)


def _settle(journal: Journal, actions: Sequence[Action], attempt: Try) -> None:
    execution.settle(attempt.context.in_phase("Exec"), journal, actions, is_resumed=True)


def _as_error_of(action: Action, error: Exception) -> SdlError:
    failure = as_sdl_error(error, action.label)
    failure.span = failure.span or action.origin.span
    return masking.scrub(failure)


def describe_metrics(metrics: Metrics) -> str:
    for key, unit in (("records_written", "row"), ("files_written", "file")):
        if key in metrics:
            return f"{metrics[key]:,} {unit}{'' if metrics[key] == 1 else 's'}"
    return ""
