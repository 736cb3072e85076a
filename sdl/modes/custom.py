"""Modes whose choice is made by a user's Python function."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, TypeVar

import msgspec

from sdl.config.model import Text
from sdl.config.user_code import PythonObject
from sdl.context import Context
from sdl.custom.code import CustomCode
from sdl.dataobjects.base import DataObject, FileSource, FrameSource, Reading, Selection
from sdl.dataobjects.increments import Partitioned
from sdl.engines.frames import filtered
from sdl.errors import SdlError, did_you_mean
from sdl.expressions import Expression
from sdl.modes.base import Choice, ComparingMode, NoData, Task, Wiring
from sdl.modes.state import StateStore
from sdl.storage.folder import StoredFile
from sdl.storage.partitions import Partitions, as_texts, restrict

Answer = TypeVar("Answer")
_PartitionValues = list[dict[str, Any]]


class ObjectView:
    """A data object, as a custom mode sees it."""

    def __init__(self, context: Context, target: DataObject) -> None:
        self.id = str(target.id)
        self.partition_columns = [str(column) for column in target.partition_columns]
        self._context = context
        self._target = target

    def partitions(self) -> list[dict[str, str | None]]:
        if not isinstance(self._target, Partitioned):
            return []
        found = self._target.list_partitions(self._context).partitions
        return sorted(as_texts(found), key=lambda partition: [value or "" for value in partition.values()])

    def files(self) -> list[str]:
        """Their paths, relative to the object's folder."""
        return list(_files_by_name(self._context, self._target))


def _files_by_name(context: Context, source: DataObject) -> dict[str, StoredFile]:
    files = source.list_files(context, Selection()) if isinstance(source, FileSource) else ()
    return {file.name: file for file in files if isinstance(file, StoredFile)}


class _PythonMode(ComparingMode, frozen=True, kw_only=True):
    chooses_partitions: ClassVar[bool] = True

    class_name: PythonObject
    """As `package.module.name`: a function `(options, action_id, input, output, partition_values)`, or a
    class with such a method `apply`."""
    options: Mapping[str, Text] = {}
    """Strings for the function's `options`."""

    def _function(self) -> Callable[..., Any]:
        code = CustomCode(class_name=self.class_name, options=self.options)
        return code.function("apply", "action_id", "input", "output", "partition_values")

    def prepare(self, context: Context, wiring: Wiring, store: StateStore) -> None:
        self._function()

    def _ask(self, task: Task, kind: type[Answer]) -> Answer | None:
        function, wiring, name = self._function(), task.wiring, self.class_name.name
        views = (ObjectView(task.context, side) for side in (wiring.input, self.compared(wiring)))
        with self.class_name.running():
            answer = function(str(wiring.action_id), *views, list(as_texts(task.given)))
        try:
            return None if answer is None else msgspec.convert(answer, kind)
        except msgspec.ValidationError as error:
            raise SdlError(f"{name} gave an unusable result: {error}", name.span) from error

    def _partitions(self, values: _PartitionValues, objects: Sequence[DataObject]) -> Partitions:
        """A misspelt column would be dropped, and everything be processed."""
        name = self.class_name.name
        if not values:
            raise NoData(f"{name} selected no partition")
        columns = {column.lower(): column for side in objects for column in side.partition_columns}
        for column in (column for partition in values for column in partition or [""]):
            if column.lower() not in columns:
                message = f'{name} gave a value for "{column}", which is no partition column'
                raise SdlError(message, name.span, did_you_mean(column, columns.values()))
        return as_texts(values)


class CustomPartitionMode(_PythonMode, frozen=True, kw_only=True):
    """Python code gives the partitions to process: a list of dicts, or None to keep the given ones."""

    def choose(self, task: Task) -> Choice | None:
        values = self._ask(task, _PartitionValues)
        return None if values is None else Choice(partitions=self._partitions(values, task.wiring.inputs))


class _CustomChoice(msgspec.Struct, forbid_unknown_fields=True):
    partition_values: _PartitionValues | None = None
    output_partition_values: _PartitionValues | None = None
    filter: str | None = None
    files: list[str] | None = None
    options: dict[str, str] = {}


class CustomMode(_PythonMode, frozen=True, kw_only=True):
    """Python code gives None, or a dict with any of `partition_values`, `output_partition_values`, `filter`,
    `files` and `options`."""

    def choose(self, task: Task) -> Choice | None:
        answer, wiring = self._ask(task, _CustomChoice), task.wiring
        if answer is None:
            return None
        partitions, outputs = task.given, None
        if answer.partition_values is not None:
            partitions = self._partitions(answer.partition_values, wiring.inputs)
        if answer.output_partition_values is not None:
            outputs = self._partitions(answer.output_partition_values, wiring.outputs)
        files = None if answer.files is None else self._files(task, answer.files)
        selection = Selection(restrict(partitions, wiring.input.partition_columns), files)
        readings = answer.filter and {wiring.input.id: self._filtered(task, selection, answer.filter)}
        return Choice(
            partitions=partitions,
            output_partitions=outputs,
            files=files,
            readings=readings or {},
            partial=bool(files or readings),
            options=answer.options,
        )

    def _files(self, task: Task, names: Sequence[str]) -> list[StoredFile]:
        name, source = self.class_name.name, task.wiring.input
        if not names:
            raise NoData(f"{name} selected no file")
        files = _files_by_name(task.context, source)
        if unknown := [wanted for wanted in names if wanted not in files]:
            message = f'{name} selected "{unknown[0]}", which is no file of {source.label}'
            raise SdlError(message, name.span, "choose among input.files()")
        return [files[wanted] for wanted in dict.fromkeys(names)]

    def _filtered(self, task: Task, selection: Selection, condition: str) -> Reading:
        name, source = self.class_name.name, task.wiring.input
        if task.wiring.copies_files or task.wiring.deletes_after_read or not isinstance(source, FrameSource):
            message = f"{name} gave a filter for rows, but the action copies or deletes whole files"
            raise SdlError(message, name.span, "select files or partition_values")
        with source.blamed():
            reading = source.read(task.context, selection)
        if reading is None:
            raise NoData(f"{source.label} has no data")
        return Reading(filtered(task.context.engine, reading.frame, Expression(Text(condition)).tree()))
