"""What an execution mode is told, and what it answers."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Literal

import msgspec

from sdl.config.catalog import Catalog
from sdl.config.model import ConfigObject, Ref
from sdl.context import Context
from sdl.dataobjects.base import DataObject, Reading, SaveMode, SourceFile, Writable
from sdl.engines.base import Frame
from sdl.errors import SdlError
from sdl.expressions import PARTITIONS_TYPE, RUN_FIELDS, RecordExpression, run_record
from sdl.modes.state import StateStore
from sdl.sql import types
from sdl.sql.types import Schema
from sdl.storage.partitions import Partitions

IfStateIsMissing = Literal["Fail", "LoadAll", "SkipExisting"]


class NoData(Exception):
    """The input is absent or has nothing new, so the action is skipped."""


class Wiring(msgspec.Struct, frozen=True, kw_only=True):
    """What the config says of the mode's action."""

    action_id: str
    input: DataObject
    """The main one."""
    inputs: Sequence[DataObject]
    """All that may be filtered."""
    output: Writable
    """The main one."""
    outputs: Sequence[Writable]
    save_modes: Mapping[str, SaveMode]
    """By the output's ID."""
    copies_files: bool
    transforms: bool
    deletes_after_read: bool

    @property
    def save_mode(self) -> SaveMode:
        return self.save_modes[self.output.id]


class Task(msgspec.Struct, frozen=True, kw_only=True):
    """One execution of the action, whose outputs are locked."""

    context: Context
    wiring: Wiring
    given: Partitions
    is_start: bool
    rebuild: bool
    """The outputs are about to be replaced, so whatever they hold does not count."""
    store: StateStore
    map_partitions: Callable[[Partitions], Partitions]
    """Through the transformers; one result for each partition."""
    transformed: Callable[[Frame], Frame | None]
    """What the main output would get for these rows of the main input. None if that takes other inputs."""

    @property
    def shares_output(self) -> bool:
        return bool(self.context.config.co_writers.get(self.wiring.action_id))


class Choice(msgspec.Struct, frozen=True, kw_only=True):
    partitions: Partitions = ()
    """For all inputs."""
    as_given: bool = False
    """The input is taken as it would be without a mode; only the state changes."""
    output_partitions: Partitions | None = None
    """By default those of the inputs, mapped by the transformers."""
    confined: bool = False
    """More is read than the output partitions hold, so rows outside them are not written."""
    files: Sequence[SourceFile] | None = None
    """Just these of the main input."""
    readings: Mapping[str, Reading | None] = {}
    """Inputs that the mode has read itself, by ID. None stands for no rows."""
    partial: bool = False
    """Rows are left out by more than the partition values."""
    options: Mapping[str, str] = {}
    """For the transformers."""
    state: Any = None
    """Stored if, and only if, the outputs are published."""
    state_after: Callable[[Frame], Any] | None = None
    """In place of `state`: makes it from the rows that the main output will hold."""
    finish: Callable[[], None] | None = None
    """Called once they are."""


class ExecutionMode(ConfigObject, frozen=True, kw_only=True):
    catalog: ClassVar[Catalog | None] = Catalog(
        "ExecutionMode",
        "sdl.execution_modes",
        {
            "CustomMode": "sdl.modes.custom",
            "CustomPartitionMode": "sdl.modes.custom",
            "DataFrameIncrementalMode": "sdl.modes.cursor",
            "DataObjectStateIncrementalMode": "sdl.modes.object_state",
            "FailIfNoPartitionValuesMode": "sdl.modes.simple",
            "FileIncrementalMoveMode": "sdl.modes.file_move",
            "PartitionDiffMode": "sdl.modes.partition_diff",
            "ProcessAllMode": "sdl.modes.simple",
        },
    )

    incremental: ClassVar[bool] = False
    """It leaves out what earlier runs have loaded."""
    chooses_partitions: ClassVar[bool] = False
    """It selects whole partitions, rather than rows or files."""
    keeps_given_partitions: ClassVar[bool] = True
    matches_loaded_rows: ClassVar[bool] = False
    """Rows that it meets a second time are not loaded again."""
    consumes: ClassVar[bool] = False
    """It removes the main input's files."""
    reads_all: ClassVar[bool] = False
    takes_rewrites_as_new: ClassVar[bool] = False
    """It would load the rows of a rebuilt input once more."""
    blank_state: ClassVar[Any] = None
    """The state that says that nothing is loaded, whatever the output holds."""

    @property
    def selects(self) -> bool:
        """Whether its choice may depend on what is loaded. A custom mode may compare with the output."""
        return self.incremental or self.chooses_partitions

    def wiring_problems(self, wiring: Wiring) -> Iterator[SdlError]:
        yield from ()

    def replaces_by_increment(self, output: Writable) -> bool:
        """Whether an overwrite leaves nothing of earlier runs in that output."""
        return self.incremental

    def compared(self, wiring: Wiring) -> Writable:
        return wiring.output

    def rebuild_problem(self) -> str | None:
        """Why its settings rule out a full refresh."""
        return None

    def prepare(self, context: Context, wiring: Wiring, store: StateStore) -> None:
        """Changes nothing."""

    def clean_up(self, context: Context, wiring: Wiring, store: StateStore) -> None:
        """What `Choice.finish` has left undone in a process that died. The outputs are locked."""

    def object_states(self, store: StateStore) -> Mapping[str, str]:
        """For the run's record: how far each input has been read, by its ID."""
        return {}

    def check_columns(self, read: Schema, written: Schema | None) -> None:
        """In init, with the columns of the main input, and of the output that it compares with."""

    def choose(self, task: Task) -> Choice | None:
        """None leaves the input as it would be without a mode. Raises `NoData` to skip the action."""
        raise NotImplementedError


class ComparingMode(ExecutionMode, frozen=True, kw_only=True):
    alternative_output_id: Ref[Writable] | None = None
    """An object to compare with in place of the main output, usually one further downstream."""

    def compared(self, wiring: Wiring) -> Writable:
        return self.alternative_output_id.target if self.alternative_output_id else wiring.output

    def rebuild_problem(self) -> str | None:
        return "its mode has an alternativeOutputId" if self.alternative_output_id else None


class ApplyCondition(RecordExpression):
    fields = f"{RUN_FIELDS}, givenPartitionValues {PARTITIONS_TYPE}, isStartNode boolean"
    returns = types.BOOLEAN

    def holds(self, task: Task) -> bool:
        record = {"givenPartitionValues": task.given, "isStartNode": task.is_start}
        return bool(self.evaluate(task.context, [run_record(task.context) | record])[0])
