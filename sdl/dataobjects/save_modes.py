"""What each save mode does to the stored files, in a folder and in a table alike."""

from collections.abc import Callable, Iterable, Sequence

from sdl.context import Context
from sdl.dataobjects.base import DataObject, WriteRequest
from sdl.errors import SdlError
from sdl.storage.folder import StoredFile
from sdl.storage.partitions import Partition, PartitionFilter, Speller, describe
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
    partitions = request.partitions or tuple(written)
    return PartitionFilter(partitions, spell).admits if partitions else lambda _: False


def check_within_given(
    request: WriteRequest,
    written: Sequence[Partition],
    kept: Iterable[Partition],
    spell: Speller | None = None,
) -> None:
    """Replacing another partition would lose its rows, and adding to it would repeat these in a rerun."""
    if request.save_mode == "Overwrite" and request.partitions and written:
        has_new_rows = PartitionFilter(tuple(written), spell).admits
        if other := next(filter(has_new_rows, kept), None):
            raise SdlError(
                f"some rows belong to the stored partition {describe(other)}, which was not given",
                hint="overwrite it too, filter these rows out, or add them with saveMode OverwriteOptimized",
            )


class WrittenInRun:
    """The action that has written each file. What two writers share shows only in exec."""

    def __init__(self, context: Context) -> None:
        self._actions: dict[str, str] = context.memo.setdefault((WrittenInRun, context.run.run_id), {})

    def note(self, request: WriteRequest, added: Iterable[StoredFile]) -> None:
        self._actions.update((file.path, request.action_id) for file in added)

    def spare(self, request: WriteRequest, replaced: Iterable[StoredFile]) -> None:
        for file in replaced:
            if (writer := self._actions.get(file.path, request.action_id)) != request.action_id:
                raise SdlError(
                    f"it would replace {file.path}, which {writer} has written in this run",
                    hint="unite the rows in one action, or give each its own partitions or file names",
                )


def arrange_folders(
    staging: Staging, request: WriteRequest, columns: Sequence[str], replaced: Sequence[StoredFile]
) -> None:
    if request.save_mode == "OverwritePreserveDirectories":
        staging.keep_folders_of(replaced)
    else:
        staging.prune_folders_of(replaced)
    # A folder shows that its partition was processed, even if it gave no rows.
    staging.create_partitions(partition for partition in request.partitions if len(partition) == len(columns))
