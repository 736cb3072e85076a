"""How an action's rows get into one output."""

from typing import NamedTuple, Protocol

from sdl.actions.save_options import SaveModeMergeOptions
from sdl.context import Context
from sdl.dataobjects.base import FrameTarget, FrameWrite, SaveMode, WriteRequest
from sdl.dataobjects.changes import TransactionalTable
from sdl.engines.base import Frame
from sdl.sql.types import Schema
from sdl.storage.partitions import Partitions


class Load(NamedTuple):
    frame: Frame
    request: WriteRequest
    partial: bool = False
    """The rows come from a part of the input, beyond what the request's partitions say."""
    withheld: Frame | None = None
    """Rows of the input that a quality check has set aside. Their keys are not gone."""
    read_partitions: Partitions = ()
    """The main input's partition values, also those that the output is not partitioned by."""
    rebuild: bool = False
    """The stored rows do not count, and the request overwrites them all."""


class Loader(Protocol):
    @property
    def takes_increment(self) -> bool:
        """Whether the rows that a predecessor has just added are all that it needs."""

    @property
    def passes_increment(self) -> bool:
        """Whether its rows are such an increment for a successor."""

    def check(self, context: Context, load: Load) -> Schema:
        """In init: raises if the load cannot work, and gives the columns of a later read."""

    def stage(self, context: Context, write: FrameWrite, load: Load) -> Frame | None:
        """Gives the load's rows, unless they are the write's `staged_rows`. An increment is materialized."""

    def simulate(self, context: Context, load: Load) -> Frame:
        """The rows of the output, if it was empty before."""


class PlainLoader(NamedTuple):
    """Leaves it to the output's save mode."""

    output: FrameTarget
    save_mode: SaveMode

    @property
    def takes_increment(self) -> bool:
        return self.save_mode == "Append"

    @property
    def passes_increment(self) -> bool:
        return self.save_mode == "Append"

    def check(self, context: Context, load: Load) -> Schema:
        return self.output.schema_after(context, load.frame.schema, load.request)

    def stage(self, context: Context, write: FrameWrite, load: Load) -> None:
        write.stage(load.frame, load.request)

    def simulate(self, context: Context, load: Load) -> Frame:
        return load.frame


def merge_loader(output: FrameTarget, options: SaveModeMergeOptions) -> Loader:
    from sdl.actions.keyed.merge import MergeLoader

    assert isinstance(output, TransactionalTable)
    return MergeLoader(output, options)
