"""Objects that can tell what is new: since a state that they gave out earlier, or by their partitions."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple, cast

from sdl.context import Context
from sdl.dataobjects.base import DataObject, FileSource, FrameSource, Reading, Selection, SourceFile
from sdl.sql.types import Schema
from sdl.storage.folder import Folder, StoredFile
from sdl.storage.partitions import Partition, Partitions


class Increment(NamedTuple):
    reading: Reading | None
    """None if nothing is new."""
    state: str
    """Stands for exactly what has been read up to and including this increment."""


class IncrementalSource(FrameSource, frozen=True, kw_only=True):
    capability: ClassVar[str] = "an object that can be read incrementally"

    def incremental_problem(self) -> str | None:
        """Why its settings rule out such a read, although its type could. Asked in validation."""
        return None

    def expect_state(self, context: Context, state: str) -> None:
        """In prepare: the state that exec will probably give, for an object whose samples cost less by it."""

    def read_since(self, context: Context, state: str | None, partitions: Partitions) -> Increment:
        """In exec: the rows that came after `state`, or all without one. Changes nothing.

        The state is the object's own text; the caller stores it once the rows are published. An object
        whose state cannot stand for just some partitions ignores them. Raises if the state no longer
        fits the data, as after a table was replaced or vacuumed, with a hint at `--full-refresh`.
        """
        raise NotImplementedError


class IncrementalFileSource(FileSource, frozen=True, kw_only=True):
    def files_since(
        self, context: Context, state: str | None, partitions: Partitions
    ) -> tuple[Sequence[SourceFile], str]:
        """As `read_since`, for file actions."""
        raise NotImplementedError


def new_files(
    files: Sequence[StoredFile], state: str | None, are_all: bool
) -> tuple[Sequence[StoredFile], str]:
    """With the next state: the set of files that were read, so that their age does not matter.

    It forgets those that are gone if `files` are all that there are.
    """
    files = [file for file in files if file.is_settled]
    known = set((state or "").split())
    marks = [file.mark for file in files]
    new = [file for file, mark in zip(files, marks, strict=True) if mark not in known]
    return new, " ".join(sorted(marks if are_all else known.union(marks)))


class FolderSource(IncrementalFileSource, frozen=True, kw_only=True):
    """Its files are `StoredFile`s, which can be taken away."""

    def folder_in(self, context: Context) -> Folder:
        raise NotImplementedError

    def files_since(
        self, context: Context, state: str | None, partitions: Partitions
    ) -> tuple[Sequence[StoredFile], str]:
        files = cast(Sequence[StoredFile], self.list_files(context, Selection(partitions)))
        return new_files(files, state, not partitions)


class PartitionListing(NamedTuple):
    partitions: Sequence[Partition]
    files: Sequence[StoredFile]
    """Where the object has them: a read of a `Selection` of some must give just their rows."""
    types: Schema
    """Has the partition columns whose type is known."""


class Partitioned(DataObject, frozen=True, kw_only=True):
    @property
    def knows_partitions(self) -> bool:
        """False if its settings leave them to each run."""
        return True

    def list_partitions(self, context: Context) -> PartitionListing:
        raise NotImplementedError
