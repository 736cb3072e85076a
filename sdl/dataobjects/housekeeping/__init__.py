"""After a write, old partitions are removed, archived or compacted."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from sdl.config.catalog import Catalog
from sdl.config.model import ConfigObject
from sdl.context import Context
from sdl.dataobjects import save_modes
from sdl.dataobjects.base import DataObject, Write
from sdl.dataobjects.compaction import Maintainable
from sdl.dataobjects.housekeeping.archived import ArchiveLog
from sdl.dataobjects.increments import Partitioned
from sdl.errors import SdlError
from sdl.storage.folder import Folder
from sdl.storage.partitions import Partition, Partitions, describe, restrict


class Move(NamedTuple):
    source: Partition
    target: Partition | None
    """None removes the partition."""


Planner = Callable[[Sequence[Partition]], Sequence[Move]]
"""From the stored partitions."""


class HousekeepingMode(ConfigObject, frozen=True, kw_only=True):
    catalog: ClassVar[Catalog | None] = Catalog(
        "HousekeepingMode",
        "sdl.housekeeping_modes",
        dict.fromkeys(
            ("PartitionArchiveCompactionMode", "PartitionRetentionMode"), "sdl.dataobjects.housekeeping.modes"
        ),
    )

    description: str | None = None
    """What it is for."""

    @property
    def archives(self) -> bool:
        return False

    @property
    def compacts(self) -> bool:
        return False

    def moves(self, context: Context, id: str, partitions: Sequence[Partition]) -> Sequence[Move]:
        """`id` is the object's."""
        raise NotImplementedError

    def to_compact(self, context: Context, id: str, partitions: Sequence[Partition]) -> Partitions:
        return ()


class Housekept(Maintainable, Partitioned, frozen=True, kw_only=True):
    if TYPE_CHECKING:  # A struct can inherit attributes from only one of its bases.
        housekeeping_mode: HousekeepingMode | None = None

    def housekeeping_problems(self) -> Iterator[SdlError]:
        if self.housekeeping_mode and not self.partition_columns:
            hint = "list the partition columns in partitions, or remove housekeepingMode"
            yield SdlError("housekeeping needs a partitioned object", self.span_of("housekeeping_mode"), hint)

    @property
    def locked_folder(self) -> Folder:
        """The one that holds the object's lock."""
        raise NotImplementedError

    def stored_partitions(self, context: Context) -> Partitions:
        return restrict(self.list_partitions(context).partitions, self.partition_columns)

    def archive_log(self, stored: Sequence[Partition]) -> ArchiveLog:
        return ArchiveLog(self.locked_folder, restrict(stored, self.partition_columns))

    def checked_moves(self, context: Context, moves: Sequence[Move]) -> Sequence[Move]:
        """With the targets spelled as the object does. Raises for one that it cannot make."""
        raise NotImplementedError

    def relocate(self, context: Context, plan: Planner) -> Sequence[Move]:
        """Takes the object's lock, and makes all moves in one commit. Gives those that had rows."""
        raise NotImplementedError

    def planned_moves(self, context: Context, partitions: Sequence[Partition]) -> Sequence[Move]:
        assert self.housekeeping_mode
        moves = self.housekeeping_mode.moves(context, self.id, restrict(partitions, self.partition_columns))
        return (
            [move for move in self.checked_moves(context, moves) if move.source != move.target]
            if moves
            else ()
        )


def check_housekeeping(context: Context, output: DataObject, write: Write | None = None) -> None:
    """Before a write is published, since a failure after it would make a rerun write the rows again."""
    if not (isinstance(output, Housekept) and (mode := output.housekeeping_mode)):
        return
    with output.blamed():
        stored, arriving = output.stored_partitions(context), write.staged_partitions if write else ()
        partitions = restrict([*stored, *arriving], output.partition_columns)
        output.planned_moves(context, partitions)
        mode.to_compact(context, output.id, partitions)
        if write and write.request.save_mode.startswith("Overwrite"):
            replaces = save_modes.replaces(write.request, output.partition_columns, arriving)
            for source, target in output.archive_log(stored).read():
                if replaces(source) and not replaces(target):
                    old, archive = describe(source), describe(target)
                    raise SdlError(
                        f"cannot overwrite {old}, whose rows were archived in {archive}",
                        output.span_of("housekeeping_mode"),
                        "filter out the archived partitions, add late rows with Append, or replace all "
                        "partitions with saveMode OverwriteOptimized",
                    )


def archived_partitions(output: DataObject, stored: Sequence[Partition]) -> Sequence[Partition]:
    """They count as loaded."""
    if not (isinstance(output, Housekept) and output.housekeeping_mode):
        return ()
    return [source for source, _ in output.archive_log(stored).read()]
