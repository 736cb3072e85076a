"""When housekeeping runs: after each write, but never on rows that an action of the run has yet to read."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence

from sdl.actions.base import Action, Feeds
from sdl.actions.subfeed import SubFeed
from sdl.context import Context
from sdl.dataobjects.changes import TransactionalTable
from sdl.dataobjects.housekeeping import Housekept, Move
from sdl.errors import SdlError
from sdl.logs import log
from sdl.run.dag import Dag
from sdl.run.result import RunResult
from sdl.storage.partitions import Partition, PartitionFilter, describe, restrict


def _housekept(action: Action) -> list[Housekept]:
    outputs = (reference.target for reference in action.all_outputs)
    return [output for output in outputs if isinstance(output, Housekept) and output.housekeeping_mode]


class Housekeeper:
    def __init__(self, dag: Dag) -> None:
        self._dag = dag
        self._postponed: dict[str, tuple[Action, Housekept]] = {}

    def after_write(self, context: Context, action: Action, feeds: Feeds) -> None:
        context = action.on_its_engine(context)
        for output in _housekept(action):
            if not self._dag.readers[output.id]:
                _keep_house(context, output)
                continue
            self._postponed[output.id] = action, output
            if len(self._dag.writers[output.id]) == 1:  # Otherwise, the others' partitions are not known yet.
                _keep_house(context, output, _is_passed_on(feeds[output.id]))

    def finish(self, context: Context, result: RunResult) -> None:
        for id, (action, output) in self._postponed.items():
            states = {reader: result.actions[reader].state for reader in self._dag.readers[id]}
            if waiting := [
                reader for reader, state in states.items() if state not in ("SUCCEEDED", "SKIPPED")
            ]:
                log.warning(
                    "%s: housekeeping leaves the new rows, which %s has not read", output.label, waiting[0]
                )
            else:
                _keep_house(action.on_its_engine(context), output)


def _is_passed_on(feed: SubFeed) -> Callable[[Partition], bool]:
    partitions = (*feed.partitions, *(file.partition for file in feed.added or ()))
    return PartitionFilter(partitions).admits if partitions else lambda _: False


def _keep_house(
    context: Context, output: Housekept, is_spared: Callable[[Partition], bool] = lambda _: False
) -> None:
    def due(partitions: Sequence[Partition]) -> list[Partition]:
        return [p for p in restrict(partitions, output.partition_columns) if not is_spared(p)]

    def plan(stored: Sequence[Partition]) -> Sequence[Move]:
        moves = output.planned_moves(context, due(stored))
        if archived := [(source, target) for source, target in moves if target is not None]:
            output.archive_log(stored).add(archived)
        return moves

    mode = output.housekeeping_mode
    assert mode
    try:
        for source, target in output.relocate(context, plan):
            outcome = "removed" if target is None else f"moved to {describe(target)}"
            log.info("%s: the partition %s was %s", output.label, describe(source), outcome)
        stored = due(output.stored_partitions(context)) if mode.compacts else ()
        if chosen := mode.to_compact(context, output.id, stored):
            output.compact(context, chosen)
    except (SdlError, OSError) as error:  # Failing now would make a rerun write the rows again.
        log.warning("%s: housekeeping is left to the next write: %s", output.label, error)


def problems(actions: Iterable[Action]) -> Iterator[SdlError]:
    """An incremental reader would take rows that have only moved for new ones."""
    for action in actions:
        if not (action.execution_mode and action.execution_mode.takes_rewrites_as_new):
            continue
        merges = all(action.save_mode(output.target) == "Merge" for output in action.outputs)
        for input in action.inputs:
            mode = input.target.housekeeping_mode if isinstance(input.target, Housekept) else None
            is_table = isinstance(input.target, TransactionalTable)
            if mode and (mode.archives and not merges if is_table else mode.archives or mode.compacts):
                message = f"it would load rows again that the housekeeping of {input.target.label} moves"
                hint = "use DataFrameIncrementalMode, or archive a copy of the object"
                yield SdlError(message, input.id.span, hint, action.label)
