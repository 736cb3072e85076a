"""Increments by the partitions that the output lacks, or whose input has gained files."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Any, ClassVar, cast

import msgspec

from sdl.config.model import ConfigObject, Positive
from sdl.context import log
from sdl.dataobjects.base import DataObject, Writable
from sdl.dataobjects.housekeeping import archived_partitions
from sdl.dataobjects.increments import Partitioned, PartitionListing
from sdl.dataobjects.partition_values import canonical
from sdl.errors import SdlError
from sdl.expressions import PARTITIONS_TYPE, RUN_FIELDS, RecordExpression, run_record
from sdl.modes.base import ApplyCondition, Choice, ComparingMode, NoData, Task, Wiring
from sdl.sql import types
from sdl.storage.folder import StoredFile
from sdl.storage.partitions import Partition, PartitionFilter, Partitions, describe, restrict, summary

Key = tuple[str | None, ...]
"""The values of the compared columns."""
_LISTS = ("given", "input", "output", "selectedInput", "selectedOutput")


class _DiffExpression(RecordExpression):
    fields = ", ".join([RUN_FIELDS, *(f"{name}PartitionValues {PARTITIONS_TYPE}" for name in _LISTS)])


class DiffCondition(_DiffExpression):
    returns = types.BOOLEAN


class DiffSelection(_DiffExpression):
    returns = types.ArrayType(types.MapType(types.STRING, types.STRING))


class FailCondition(ConfigObject, frozen=True, kw_only=True):
    """A reason to fail the action."""

    expression: DiffCondition
    """Over the same fields as `selectExpression`."""
    description: str | None = None
    """Shown when it is true."""


class Loaded(msgspec.Struct, frozen=True, array_like=True):
    """What one output partition was made from."""

    key: Key
    files: list[str]
    """Their marks."""
    empty: bool = False
    """It gave no rows, and the output cannot show that."""


class PartitionDiffMode(ComparingMode, frozen=True, kw_only=True):
    """Takes the input's partitions that the output lacks, and those that have gained files since."""

    incremental: ClassVar[bool] = True
    chooses_partitions: ClassVar[bool] = True

    partition_col_nb: Positive | None = None
    """How many leading partition columns are compared; otherwise all that input and output share."""
    nb_of_partition_values_per_run: Positive | None = None
    """The most partitions that one run takes, lowest first."""
    apply_condition: ApplyCondition | None = None
    """Over the run, `givenPartitionValues` and `isStartNode`. If it is false, the given values are used as
    they are. Without one, the mode applies when none are given."""
    fail_condition: DiffCondition | None = None
    """Fails the action if it is true. Over the same fields as `selectExpression`."""
    fail_conditions: tuple[FailCondition, ...] = ()
    """Several of those, with descriptions."""
    select_expression: DiffSelection | None = None
    """Gives the output partitions to process. Over the run, `givenPartitionValues`, `inputPartitionValues`,
    `outputPartitionValues`, `selectedInputPartitionValues` and `selectedOutputPartitionValues`."""
    apply_partition_values_transform: bool = False
    """Maps the input's partitions through the transformers before comparing, so the columns may differ."""
    select_additional_input_expression: DiffSelection | None = None
    """Gives the input partitions to read. Only rows of the selected output partitions are written."""

    def columns(self, wiring: Wiring) -> tuple[Sequence[str], Sequence[str]]:
        """Those of the input and of the output that are compared."""
        inner, outer = wiring.input.partition_columns, self.compared(wiring).partition_columns
        if self.apply_partition_values_transform:
            return inner[: self.partition_col_nb], outer[: self.partition_col_nb]
        shared = list(takewhile(lambda p: p[0].lower() == p[1].lower(), zip(inner, outer, strict=False)))
        count = min(len(shared), self.partition_col_nb or len(shared))
        return inner[:count], outer[:count]

    def wiring_problems(self, wiring: Wiring) -> Iterator[SdlError]:
        sides = (wiring.input, self.compared(wiring))
        found = " and ".join(f"{side.label} by [{', '.join(side.partition_columns)}]" for side in sides)
        inner, outer = self.columns(wiring)
        if not (inner and outer and all(isinstance(side, Partitioned) for side in sides)):
            hint = "start both lists of partitions with the same column, or set alternativeOutputId"
            message = f"PartitionDiffMode has no partition column to compare, with {found}"
            yield SdlError(message, self.origin.span, hint)
        elif (self.partition_col_nb or 0) > max(len(inner), len(outer)):
            message = f"partitionColNb is more than the {len(inner)} that can be compared, with {found}"
            yield SdlError(message, self.span_of("partition_col_nb"))
        if self.select_additional_input_expression and (wiring.deletes_after_read or wiring.copies_files):
            span = self.span_of("select_additional_input_expression")
            message = "additional input is only looked at, so it can be neither deleted nor copied"
            yield SdlError(message, span, "use a frame action without deleteDataAfterRead")

    def replaces_by_increment(self, output: Writable) -> bool:
        return not (output.partition_columns or self.alternative_output_id)

    def rebuild_problem(self) -> str | None:
        limited = "its selectExpression may leave partitions out" if self.select_expression else None
        return limited or super().rebuild_problem()

    def choose(self, task: Task) -> Choice | None:
        applies = self.apply_condition.holds(task) if self.apply_condition else not task.given
        if not (applies or task.rebuild):
            return self._as_given(task)
        diff = _Diff(self, task)
        selected = self._selected(diff)
        inputs = diff.behind(selected)
        if selected and self.select_additional_input_expression:
            chosen = diff.evaluate(self.select_additional_input_expression, inputs, selected)
            inputs = inputs if chosen is None else diff.checked(chosen, task.wiring.input.partition_columns)
        self._fail_if_asked(diff, inputs, selected)
        if not (selected and inputs):
            diff.save_adopted()
            raise NoData(f"{task.wiring.input.label} has no new partition")
        log.info("Action~%s takes %s", task.wiring.action_id, summary(inputs))
        state = diff.state_after(selected)
        own_columns = self.apply_partition_values_transform or not self.alternative_output_id
        outputs = diff.partitions(selected) if own_columns else task.map_partitions(diff.behind(selected))
        return Choice(
            partitions=inputs,
            output_partitions=outputs,
            confined=self.select_additional_input_expression is not None,
            files=diff.files_to_read(inputs, selected),
            partial=diff.appends and not diff.grown.isdisjoint(selected),
            state=state,
            finish=None if self.alternative_output_id else lambda: diff.note_empty(state, selected),
        )

    def _as_given(self, task: Task) -> Choice | None:
        """Partitions that are loaded by hand must not count as grown afterwards."""
        if not task.store.exists():
            return None
        given = task.map_partitions(task.given) if self.apply_partition_values_transform else task.given
        columns = self.columns(task.wiring)[1]
        touched = PartitionFilter(restrict(given, columns)).admits
        stored = task.store.load(list[Loaded]) or ()
        kept = [entry for entry in stored if not touched(dict(zip(columns, entry.key, strict=False)))]
        return Choice(partitions=task.given, state=kept)

    def _selected(self, diff: _Diff) -> list[Key]:
        selected = sorted(diff.missing | diff.grown, key=_as_strings)
        if self.select_expression:
            chosen = diff.evaluate(self.select_expression, diff.behind(selected), selected)
            if chosen is not None:
                selected = sorted(diff.keys_of(chosen), key=_as_strings)
        return selected if diff.task.rebuild else selected[: self.nb_of_partition_values_per_run]

    def _fail_if_asked(self, diff: _Diff, inputs: Partitions, selected: Sequence[Key]) -> None:
        single = [FailCondition(expression=self.fail_condition)] if self.fail_condition else []
        for condition in (*single, *self.fail_conditions):
            if diff.evaluate(condition.expression, inputs, selected):
                text = condition.expression.text
                raise SdlError(f"a failCondition is met: {condition.description or text}", text.span)


def _as_strings(key: Key) -> list[tuple[bool, str]]:
    return [(value is not None, value or "") for value in key]


class _Diff:
    """The input's partitions beside those of the output, and beside what the last runs read."""

    def __init__(self, mode: PartitionDiffMode, task: Task) -> None:
        self.task, self._mode = task, mode
        self._input_columns, self._columns = mode.columns(task.wiring)
        self._target = mode.compared(task.wiring)
        self._input, output = self._list(task.wiring.input), self._list(self._target)
        self._types = output.types
        existing = (*output.partitions, *archived_partitions(self._target, output.partitions))
        self._existing = set() if task.rebuild else set(map(self._key, existing))
        self._sources: dict[Key, list[Partition]] = defaultdict(list)
        self._files: dict[Key, list[StoredFile]] = defaultdict(list)
        self._match_input()
        stored = () if task.rebuild else task.store.load(list[Loaded]) or ()
        self._loaded = {entry.key: entry for entry in stored if entry.key in self._sources}
        done = self._existing | {key for key, entry in self._loaded.items() if entry.empty}
        self.missing = self._sources.keys() - done
        # What is in the output without a note of its files is taken to be made from the present ones.
        self._adopted = (self._sources.keys() & done) - self._loaded.keys()
        self._loaded |= {key: self._entry(key) for key in self._adopted}
        self.appends = task.wiring.save_mode == "Append" and not task.rebuild
        self.grown = self._reloadable([key for key in self._sources if key in done and self._new_files(key)])

    def _list(self, side: DataObject) -> PartitionListing:
        with side.blamed():
            return cast(Partitioned, side).list_partitions(self.task.context)

    def _key(self, partition: Partition) -> Key:
        values = {column.lower(): value for column, value in canonical(partition, self._types).items()}
        if lacking := [column for column in self._columns if column.lower() not in values]:
            message = f'the partition {describe(partition)} has no value for "{lacking[0]}"'
            hint = f"{self._target.label} is compared by [{', '.join(self._columns)}]"
            raise SdlError(message, self._mode.origin.span, hint)
        return tuple(values[column.lower()] for column in self._columns)

    def _match_input(self) -> None:
        inputs = mapped = restrict(self._input.partitions, self._input_columns)
        if self._mode.apply_partition_values_transform:
            mapped = self.task.map_partitions(inputs)
        keys = {}
        for source, partition in zip(inputs, mapped, strict=True):
            key = keys[tuple(source.values())] = self._key(partition)
            self._sources[key].append(source)
        for file in self._input.files:
            self._files[keys[tuple(file.partition[column] for column in self._input_columns)]].append(file)

    def _entry(self, key: Key) -> Loaded:
        return Loaded(key, [file.mark for file in self._files[key]])

    def _new_files(self, key: Key) -> list[StoredFile]:
        known = set(self._loaded[key].files)
        return [file for file in self._files[key] if file.mark not in known]

    def _reloadable(self, changed: Sequence[Key]) -> set[Key]:
        reloadable = {key for key in changed if self._can_reload(key)}
        if refused := [key for key in changed if key not in reloadable]:
            log.warning(
                "Action~%s: the input's %s changed after it was loaded, and is left alone, since loading it "
                "again would repeat or lose rows; to load it anyway, give it as partition values",
                self.task.wiring.action_id,
                summary(self.behind(refused)),
            )
        return reloadable

    def _can_reload(self, key: Key) -> bool:
        wiring = self.task.wiring
        modes = set(wiring.save_modes.values())
        modes |= {self._target.default_save_mode} if self._mode.alternative_output_id else set()
        if modes & {"Error", "Ignore"}:
            return False
        if "Append" not in modes:
            return modes == {"Merge"} or not wiring.deletes_after_read
        only_grew = set(self._loaded[key].files) <= {file.mark for file in self._files[key]}
        takes_new_files = modes <= {"Append", "Merge"} and self.appends
        takes_new_files &= self._mode.select_additional_input_expression is None
        return takes_new_files and (only_grew or wiring.deletes_after_read)

    def partitions(self, keys: Sequence[Key]) -> Partitions:
        return tuple(dict(zip(self._columns, key, strict=True)) for key in keys)

    def behind(self, keys: Sequence[Key]) -> Partitions:
        return tuple(source for key in keys for source in self._sources[key])

    def keys_of(self, partitions: Sequence[Partition]) -> set[Key]:
        keys = set(map(self._key, partitions))
        if unknown := sorted(keys - self._sources.keys(), key=_as_strings):
            message = f"{summary(self.partitions(unknown))} is selected, but has no source in the input"
            raise SdlError(message, self._mode.span_of("select_expression"))
        return keys

    def checked(self, partitions: Sequence[Partition], columns: Sequence[str]) -> Partitions:
        if stray := [partition for partition in partitions if not restrict([partition or {}], columns)]:
            message = f"{stray[0]} names no partition column of the input"
            raise SdlError(message, self._mode.span_of("select_additional_input_expression"))
        return restrict(partitions, columns)

    def evaluate(self, expression: _DiffExpression, inputs: Partitions, selected: Sequence[Key]) -> Any:
        lists = (
            self.task.given,
            self.behind(sorted(self._sources, key=_as_strings)),
            self.partitions(sorted(self._existing, key=_as_strings)),
            inputs,
            self.partitions(selected),
        )
        record: Mapping[str, Any] = {
            f"{name}PartitionValues": [{str(column): value for column, value in p.items()} for p in values]
            for name, values in zip(_LISTS, lists, strict=True)
        }
        return expression.evaluate(self.task.context, [{**run_record(self.task.context), **record}])[0]

    def files_to_read(self, inputs: Partitions, selected: Sequence[Key]) -> list[StoredFile] | None:
        """Exactly those that the state will name, whatever arrives meanwhile."""
        if not self._input.files:
            return None
        if self._mode.select_additional_input_expression:
            admits = PartitionFilter(inputs).admits
            return [file for file in self._input.files if admits(file.partition)]
        return [
            file
            for key in selected
            for file in (self._new_files(key) if self.appends and key in self.grown else self._files[key])
        ]

    def save_adopted(self) -> None:
        if self._adopted:
            self.task.store.save(list(self._loaded.values()))

    def state_after(self, selected: Sequence[Key]) -> list[Loaded]:
        return list((self._loaded | {key: self._entry(key) for key in selected}).values())

    def note_empty(self, state: Sequence[Loaded], selected: Sequence[Key]) -> None:
        """Also respells the keys, since only the first write tells the types of the output's columns."""
        output = self._list(self._target)
        self._types = output.types
        existing, taken = set(map(self._key, output.partitions)), set(selected)
        noted = []
        for entry, partition in zip(state, self.partitions([entry.key for entry in state]), strict=True):
            key = self._key(partition)
            noted.append(Loaded(key, entry.files, key not in existing if entry.key in taken else entry.empty))
        if noted != state:
            self.task.store.save(noted)
