"""What each save mode does to the stored files, in a folder and in a table alike."""

from collections.abc import Callable, Sequence

from sdl.context import Context
from sdl.dataobjects.base import DataObject, WriteRequest
from sdl.errors import SdlError
from sdl.storage.folder import StoredFile
from sdl.storage.partitions import Partition, PartitionFilter, Speller
from sdl.storage.staging import Staging

OVERWRITES_ALL = ("OverwriteOptimized", "OverwritePreserveDirectories")
"""Without partition values, these modes replace every partition, not just those in the data."""


def check_overwrite_all(context: Context, target: DataObject, request: WriteRequest) -> None:
    if target.partition_columns and request.save_mode in OVERWRITES_ALL and not request.partitions:
        if target.id not in context.overwrite_all_allowed:
            raise SdlError(
                f"saveMode {request.save_mode} without partition values would delete every partition",
                target.span_of("save_mode"),
                "give --partition-values, or list the object in "
                "global.allowOverwriteAllPartitionsWithoutPartitionValues",
            )


def replaces(
    request: WriteRequest, columns: Sequence[str], written: Sequence[Partition], spell: Speller | None = None
) -> Callable[[Partition], bool]:
    """Tells the stored partitions that go, for a write that has rows in the `written` ones."""
    if not request.save_mode.startswith("Overwrite"):
        return lambda _: False
    if not columns or (request.save_mode in OVERWRITES_ALL and not request.partitions):
        return lambda _: True
    partitions = (*request.partitions, *written)
    return PartitionFilter(partitions, spell).admits if partitions else lambda _: False


def arrange_folders(
    staging: Staging, request: WriteRequest, columns: Sequence[str], replaced: Sequence[StoredFile]
) -> None:
    if request.save_mode != "OverwritePreserveDirectories":
        staging.prune_folders_of(replaced)
    # A folder shows that its partition was processed, even if it gave no rows.
    staging.create_partitions(partition for partition in request.partitions if len(partition) == len(columns))
