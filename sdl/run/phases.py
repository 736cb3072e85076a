"""Takes the selected actions through prepare, init and exec."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from datetime import UTC, datetime
from graphlib import TopologicalSorter
from queue import SimpleQueue

from sdl.actions.base import Action, Feeds, Refused
from sdl.actions.subfeed import SubFeed, united
from sdl.config import masking
from sdl.context import Context, Phase, log
from sdl.dataobjects.base import DataObject, Metrics
from sdl.dataobjects.housekeeping import check_housekeeping
from sdl.errors import SdlError
from sdl.run import backfill
from sdl.run.dag import Dag
from sdl.run.housekeeping import Housekeeper
from sdl.run.journal import Journal
from sdl.run.result import ActionResult, RunResult, State
from sdl.storage.partitions import Partitions, restrict

Progress = Callable[[Phase, RunResult], None]
"""Told of each change of state, possibly from another thread."""


class Phases:
    def __init__(self, dag: Dag, partitions: Partitions, progress: Progress | None = None) -> None:
        self._dag = dag
        self._partitions = partitions
        self._progress = progress
        self._order = dag.in_order()
        self._housekeeper = Housekeeper(dag)
        self.result = RunResult({action.id: ActionResult() for action in self._order})
        self._done: Mapping[str, ActionResult] = {}

    def resume(self, done: Mapping[str, ActionResult]) -> None:
        """These actions have finished in an earlier attempt, and take part in no phase."""
        self._done = done
        self._order = [action for action in self._order if action.id not in done]
        self.result.actions = {**self.result.actions, **done}

    def feeds_of(self, action: Action) -> Feeds:
        """What the action's predecessors have passed on, in the latest phase."""
        feeds = {}
        for source in (reference.target for reference in action.inputs):
            if writers := self._dag.writers[source.id]:
                feeds[source.id] = united([self.result.actions[id].feeds[source.id] for id in writers])
            else:
                feeds[source.id] = SubFeed(
                    partitions=restrict(self._partitions, source.partition_columns), is_start=True
                )
        return feeds

    @contextmanager
    def _attempt(self, context: Context, action: Action, reached: State) -> Iterator[ActionResult]:
        """Logs one phase of one action, and turns its failure into its state."""
        result, label, phase = self.result.actions[action.id], action.typed_label, context.phase
        log.info("%s: %s started", label, phase)
        try:
            yield result
        except Exception as error:
            result.feeds = error.feeds if isinstance(error, Refused) else {}
            if context.cancelled.is_set():
                result.state, result.message = "CANCELLED", "the run was interrupted"
            else:
                causes = error.problems if isinstance(error, Refused) else [error]
                result.errors = [_as_sdl_error(cause, action) for cause in causes]
                result.state, result.message = "FAILED", "\n".join(map(str, result.errors))
                self.result.failed_phase = phase
            log.error("%s: %s %s", label, phase, result.state.lower())
        else:
            if result.state == "SKIPPED":
                log.info("%s: %s skipped, as %s", label, phase, result.message)
            else:
                result.state = reached
                log.info("%s: %s succeeded%s", label, phase, _summary(result))
        self._report(phase)

    def _report(self, phase: Phase) -> None:
        if self._progress:
            self._progress(phase, self.result)

    def _cancel_if_blocked(self, action: Action, phase: Phase) -> bool:
        for id in self._dag.predecessors[action.id]:
            if self.result.actions[id].state in ("FAILED", "CANCELLED"):
                result = self.result.actions[action.id]
                result.state, result.message, result.feeds = "CANCELLED", f"{id} did not succeed", {}
                log.warning("%s: %s cancelled, as %s", action.typed_label, phase, result.message)
                return True
        return False

    def prepare(self, context: Context) -> None:
        """Goes through all actions, so that every broken connection is reported at once."""
        tested: dict[str, SdlError | None] = {}

        def test_once(data_object: DataObject, test: Callable[[Context], None]) -> None:
            if data_object.id not in tested:
                try:
                    with data_object.blamed():
                        test(context)
                    tested[data_object.id] = None
                except SdlError as error:
                    tested[data_object.id] = error
            if failure := tested[data_object.id]:
                raise failure

        for action in self._order:
            with self._attempt(context, action, "PREPARED"):
                for input in action.inputs:
                    if not self._dag.writers[input.id]:
                        test_once(input.target, input.target.prepare_read)
                        action.require_fresh(context, input.target)
                for output in action.all_outputs:
                    test_once(output.target, output.target.prepare_write)
                action.prepare(context)
                action.prepare_mode(context)

    def leave_out_gaps(self, context: Context) -> None:
        self._partitions = backfill.without_gaps(context, self._dag, self._partitions)

    def again(self) -> Phases:
        """For another pass of exec."""
        return Phases(self._dag, self._partitions, self._progress)

    def init(self, context: Context) -> None:
        for action in self._order:
            if not self._cancel_if_blocked(action, "Init"):
                with self._attempt(context, action, "INITIALIZED") as result:
                    result.feeds = action.init(context, self.feeds_of(action))
                    for output in action.all_outputs:
                        check_housekeeping(context, output.target)

    def execute(self, context: Context, workers: int, journal: Journal) -> None:
        """A failure cancels only what depends on it."""
        for action in self._order:
            self.result.actions[action.id].feeds = {}
        sorter = TopologicalSorter(self._dag.predecessors)
        sorter.prepare()
        finished: SimpleQueue[tuple[str, Future[None] | None]] = SimpleQueue()
        futures: list[Future[None]] = []
        with ThreadPoolExecutor(workers, thread_name_prefix="sdl-action") as pool:
            try:
                while sorter.is_active():
                    for id in sorter.get_ready():
                        action = self._dag.actions[id]
                        if id in self._done or self._cancel_if_blocked(action, "Exec"):
                            finished.put((id, None))
                        else:
                            future = pool.submit(self._execute_one, context, action, journal)
                            futures.append(future)
                            future.add_done_callback(lambda done, id=id: finished.put((id, done)))  # type: ignore[misc]
                    id, done = finished.get()
                    if done:
                        done.result()
                    sorter.done(id)
            except BaseException:
                context.cancelled.set()
                context.engine.interrupt()
                pool.shutdown(wait=False, cancel_futures=True)
                running = {future for future in futures if not future.done()}
                while running := wait(running, timeout=0.1).not_done:
                    context.engine.interrupt()  # A query that was just about to start has missed it.
                raise
        self._housekeeper.finish(context, self.result)

    def _execute_one(self, context: Context, action: Action, journal: Journal) -> None:
        with self._attempt(context, action, "SUCCEEDED") as result:
            result.state, result.started, start = "STARTED", datetime.now(UTC), time.perf_counter()
            self._report("Exec")
            try:
                result.feeds, result.message = action.execute(context, self.feeds_of(action))
            finally:
                result.seconds = time.perf_counter() - start
            journal.note_finished(context, self._dag, action, result)
            if result.message:
                result.state = "SKIPPED"
            else:
                self._housekeeper.after_write(context, action, result.feeds)


def _as_sdl_error(error: Exception, action: Action) -> SdlError:
    if isinstance(error, SdlError):
        failure = error
    else:
        failure = SdlError(f"{type(error).__name__}: {error}")
        failure.__cause__ = error
    failure.owner = failure.owner or action.label
    failure.span = failure.span or action.origin.span
    return masking.scrub(failure)


def describe_metrics(metrics: Metrics) -> str:
    for key, unit in (("records_written", "row"), ("files_written", "file")):
        if key in metrics:
            return f"{metrics[key]:,} {unit}{'' if metrics[key] == 1 else 's'}"
    return ""


def _summary(result: ActionResult) -> str:
    if result.started is None:
        return ""
    written = ", ".join(f"{describe_metrics(metrics)} to {id}" for id, metrics in result.metrics.items())
    return f" in {result.seconds:.2f} s: {written}"
