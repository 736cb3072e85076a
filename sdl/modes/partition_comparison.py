"""Which partitions of the input an output lacks, and which have gained files since they were loaded."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, cast

import msgspec

from sdl.dataobjects.base import DataObject
from sdl.dataobjects.housekeeping import archived_partitions
from sdl.dataobjects.increments import Partitioned, PartitionListing
from sdl.dataobjects.partition_values import canonical
from sdl.errors import SdlError
from sdl.expressions import PARTITIONS_TYPE, RUN_FIELDS, RecordExpression, run_record
from sdl.logs import log
from sdl.modes.base import Task
from sdl.storage.folder import StoredFile
from sdl.storage.partitions import Partition, PartitionFilter, Partitions, describe, restrict, summary

if TYPE_CHECKING:
    from sdl.modes.partition_diff import PartitionDiffMode

Key = tuple[str | None, ...]
"""The values of the compared columns."""
_LISTS = ("given", "input", "output", "selectedInput", "selectedOutput")


class DiffExpression(RecordExpression):
    fields = ", ".join([RUN_FIELDS, *(f"{name}PartitionValues {PARTITIONS_TYPE}" for name in _LISTS)])


class Loaded(msgspec.Struct, frozen=True, array_like=True):
    """What one output partition was made from."""

    key: Key
    files: list[str]
    """Their marks."""
    empty: bool = False
    """It gave no rows, and the output cannot show that."""
    size: int | None = None
    """Of all those files."""


def in_order(keys: Iterable[Key]) -> list[Key]:
    return sorted(keys, key=lambda key: [(value is not None, value or "") for value in key])


class Comparison:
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
        stored = None if task.rebuild else task.store.load(list[Loaded])
        self._loaded = {entry.key: entry for entry in stored or () if entry.key in self._sources}
        self._of_others: set[Key] = set()
        """In the output, but from another action."""
        if task.shares_output and stored is not None and not mode.alternative_output_id:
            self._of_others = (self._sources.keys() & self._existing) - {entry.key for entry in stored}
            self._loaded |= {key: Loaded(key, []) for key in self._of_others}
        done = self._existing | {key for key, entry in self._loaded.items() if entry.empty}
        self.missing = self._sources.keys() - done
        # What is in the output without a note of its files is taken to be made from the present ones.
        self._adopted = (self._sources.keys() & done) - self._loaded.keys()
        self._loaded |= {key: self._entry(key) for key in self._adopted}
        self.appends = task.wiring.save_mode == "Append" and not task.rebuild

    @cached_property
    def grown(self) -> set[Key]:
        return self._reloadable(
            [key for key in self._sources if key not in self.missing and self._new_files(key)]
        )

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
        files = self._files[key]
        return Loaded(key, [file.mark for file in files], size=sum(file.size for file in files))

    def _new_files(self, key: Key) -> list[StoredFile]:
        known = set(self._loaded[key].files)
        return [file for file in self._files[key] if file.mark not in known]

    def _reloadable(self, changed: Sequence[Key]) -> set[Key]:
        reloadable = {key for key in changed if self._can_reload(key)}
        refused = in_order(key for key in changed if key not in reloadable)
        unloaded = [key for key in refused if not self._is_only_rewritten(key)]
        if unloaded and self._mode.if_partition_changed == "Fail":
            raise SdlError(
                f"the input's {summary(self.behind(unloaded))} has files that are not loaded, but loading "
                f"that partition into {self._target.label} again would repeat or lose rows",
                self._mode.origin.span,
                "rebuild with --full-refresh, load it anyway by giving it as partition values, "
                "or set ifPartitionChanged = Skip",
            )
        if refused:
            message = "Action~%s: the input's %s changed after it was loaded, and is left alone"
            log.warning(message, self.task.wiring.action_id, summary(self.behind(refused)))
        return reloadable

    def _is_only_rewritten(self, key: Key) -> bool:
        """As when a predecessor overwrites it with the same rows in every run."""
        is_consumed = self.task.wiring.input.id in self.task.context.config.consumed_inputs
        return not is_consumed and self._loaded[key].size == self._entry(key).size

    def _can_reload(self, key: Key) -> bool:
        wiring = self.task.wiring
        modes = set(wiring.save_modes.values())
        modes |= {self._target.default_save_mode} if self._mode.alternative_output_id else set()
        if modes & {"Error", "Ignore"} or wiring.action_id in self.task.context.config.unsafe_to_reload:
            return False
        if "Append" not in modes:
            return modes == {"Merge"} or key not in self._of_others
        only_grew = set(self._loaded[key].files) <= {file.mark for file in self._files[key]}
        takes_new_files = modes <= {"Append", "Merge"} and self.appends
        takes_new_files &= self._mode.select_additional_input_expression is None
        return takes_new_files and (only_grew or wiring.deletes_after_read)

    def partitions(self, keys: Sequence[Key]) -> Partitions:
        return tuple(dict(zip(self._columns, key, strict=True)) for key in keys)

    def behind(self, keys: Sequence[Key]) -> Partitions:
        return tuple(source for key in keys for source in self._sources[key])

    def keys_within(self, given: Partitions) -> list[Key]:
        spell = partial(canonical, schema=self._input.types)
        admits = PartitionFilter(restrict(given, self._input_columns), spell).admits
        return [key for key, sources in self._sources.items() if any(map(admits, sources))]

    def keys_of(self, partitions: Sequence[Partition]) -> set[Key]:
        keys = set(map(self._key, partitions))
        if unknown := in_order(keys - self._sources.keys()):
            message = f"{summary(self.partitions(unknown))} is selected, but has no source in the input"
            raise SdlError(message, self._mode.span_of("select_expression"))
        return keys

    def checked(self, partitions: Sequence[Partition], columns: Sequence[str]) -> Partitions:
        if stray := [partition for partition in partitions if not restrict([partition or {}], columns)]:
            message = f"{stray[0]} names no partition column of the input"
            raise SdlError(message, self._mode.span_of("select_additional_input_expression"))
        return restrict(partitions, columns)

    def evaluate(self, expression: DiffExpression, inputs: Partitions, selected: Sequence[Key]) -> Any:
        lists = (
            self.task.given,
            self.behind(in_order(self._sources)),
            self.partitions(in_order(self._existing)),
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
            self.task.store.save(self.state_after(()))

    def state_after(self, selected: Sequence[Key]) -> list[Loaded]:
        own = {key: entry for key, entry in self._loaded.items() if key not in self._of_others}
        return list((own | {key: self._entry(key) for key in selected}).values())

    def note_empty(self, state: Sequence[Loaded], selected: Sequence[Key]) -> None:
        """Also respells the keys, since only the first write tells the types of the output's columns."""
        output = self._list(self._target)
        self._types = output.types
        existing, taken = set(map(self._key, output.partitions)), set(selected)
        noted = []
        for entry, partition in zip(state, self.partitions([entry.key for entry in state]), strict=True):
            key = self._key(partition)
            empty = key not in existing if entry.key in taken else entry.empty
            noted.append(Loaded(key, entry.files, empty, entry.size))
        if noted != state:
            self.task.store.save(noted)
