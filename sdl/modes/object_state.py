"""Increments by a state that each input gives out itself."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, cast

from sdl.context import Context
from sdl.dataobjects.base import (
    DataObject,
    FileSource,
    FileTarget,
    FrameSource,
    Reading,
    Selection,
    SourceFile,
)
from sdl.dataobjects.increments import IncrementalFileSource, IncrementalSource
from sdl.engines.frames import count_rows
from sdl.errors import SdlError
from sdl.modes.base import Choice, ExecutionMode, IfStateIsMissing, NoData, Task, Wiring
from sdl.modes.state import StateStore
from sdl.storage.partitions import restrict


class DataObjectStateIncrementalMode(ExecutionMode, frozen=True, kw_only=True):
    """Reads the files, or the rows of a table, that are new since the action last published."""

    incremental: ClassVar[bool] = True
    takes_rewrites_as_new: ClassVar[bool] = True
    blank_state: ClassVar[Any] = {}

    if_state_is_missing: IfStateIsMissing = "Fail"
    """What a first run does if an Append target already has data. `SkipExisting` takes all that the inputs
    hold at that moment as loaded."""

    def wiring_problems(self, wiring: Wiring) -> Iterator[SdlError]:
        for source in _tracked(wiring):
            if isinstance(source, IncrementalSource) and (reason := source.incremental_problem()):
                yield SdlError(f"{source.label} cannot be read incrementally: {reason}", self.origin.span)
        if not _tracked(wiring):
            hint = "use a DataFrameIncrementalMode or a PartitionDiffMode"
            yield SdlError("no input of the action can be read incrementally", self.origin.span, hint)

    def prepare(self, context: Context, wiring: Wiring, store: StateStore) -> None:
        states = store.peek()
        for source in _tracked(wiring):
            if isinstance(source, IncrementalSource) and isinstance(states, dict) and source.id in states:
                source.expect_state(context, states[source.id])
        if self.if_state_is_missing != "Fail" or store.exists():
            return
        # The state is looked for again, since another process may just have made the first load.
        if (target := _filled_target(context, wiring)) and not store.exists():
            raise self._missing(target, store)

    def object_states(self, store: StateStore) -> Mapping[str, str]:
        return store.peek() or {}

    def _missing(self, target: DataObject, store: StateStore) -> SdlError:
        return SdlError(
            f"{target.label} has data, but {store.folder} has no state that tells which, "
            "so it might be appended twice",
            self.origin.span,
            "give the --state-path and --env of the earlier runs, rebuild it with --full-refresh, "
            "or set ifStateIsMissing = LoadAll or SkipExisting",
        )

    def choose(self, task: Task) -> Choice:
        context, wiring, store = task.context, task.wiring, task.store
        stored = None if task.rebuild else store.load(dict[str, str])
        store.guard(wiring.save_modes)
        states = dict(stored or {})
        choice = _files(task, states) if wiring.copies_files else _rows(task, states)
        is_first = stored is None and not task.rebuild
        if is_first and self.if_state_is_missing == "SkipExisting" and _filled_target(context, wiring):
            store.save(states)
            raise NoData("all that its inputs hold now counts as loaded")
        if is_first and self.if_state_is_missing == "Fail" and store.exists():
            if target := _filled_target(context, wiring):  # Only a failed rebuild has left that file.
                raise self._missing(target, store)
        if is_first:
            store.save({})  # Nothing is loaded yet, whatever another action adds to the same target.
        if not (choice.files or any(choice.readings.values())):
            raise NoData(f"{', '.join(source.label for source in _tracked(wiring))} has nothing new")
        return choice


def _tracked(wiring: Wiring) -> Sequence[DataObject]:
    capability = IncrementalFileSource if wiring.copies_files else IncrementalSource
    return [source for source in wiring.inputs if isinstance(source, capability)]


def _files(task: Task, states: dict[str, str]) -> Choice:
    source = cast(IncrementalFileSource, task.wiring.input)
    files: Sequence[SourceFile]
    with source.blamed():
        files, states[str(source.id)] = source.files_since(task.context, states.get(source.id), task.given)
    return Choice(partitions=task.given, files=files, partial=True, state=states)


def _rows(task: Task, states: dict[str, str]) -> Choice:
    readings: dict[str, Reading | None] = {}
    for source in cast(Sequence[IncrementalSource], _tracked(task.wiring)):
        partitions = restrict(task.given, source.partition_columns)
        with source.blamed():
            increment = source.read_since(task.context, states.get(source.id), partitions)
        readings[source.id], states[str(source.id)] = increment
    return Choice(partitions=task.given, readings=readings, partial=True, state=states)


def _filled_target(context: Context, wiring: Wiring) -> DataObject | None:
    appended = (output for output in wiring.outputs if wiring.save_modes[output.id] == "Append")
    return next((output for output in appended if _has_data(context, output, wiring.copies_files)), None)


def _has_data(context: Context, target: DataObject, as_files: bool) -> bool:
    with target.blamed():
        if isinstance(target, FileTarget) and not target.keeps_files:
            return False
        if as_files:
            return isinstance(target, FileSource) and bool(target.list_files(context, Selection()))
        reading = target.read(context, Selection()) if isinstance(target, FrameSource) else None
        return reading is not None and count_rows(context.engine, reading.frame) > 0
