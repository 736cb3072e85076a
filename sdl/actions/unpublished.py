"""Reads what an earlier action of the same transaction has staged."""

from collections.abc import Sequence
from typing import cast

from sdl.context import Context
from sdl.dataobjects.base import FileWrite, FrameSource, FrameWrite, Reading, Selection, Write
from sdl.engines.frames import within_partitions
from sdl.storage.folder import StoredFile
from sdl.storage.partitions import PartitionFilter, Partitions


def files(write: Write, partitions: Partitions, only_new: bool) -> Sequence[StoredFile]:
    copied = cast(FileWrite, write)
    if only_new:
        return copied.staged_files()
    admits = PartitionFilter(partitions).admits
    return [file for file in copied.files_after() if admits(file.partition)]


def read(
    context: Context, source: FrameSource, write: Write, partitions: Partitions = (), only_new: bool = False
) -> Reading | None:
    if not hasattr(write, "rows_after"):
        return source.read(context, Selection(files=files(write, partitions, only_new)))
    written = cast(FrameWrite, write)
    if only_new:
        return Reading(written.staged_rows())
    return Reading(within_partitions(context.engine, written.rows_after(), partitions))
