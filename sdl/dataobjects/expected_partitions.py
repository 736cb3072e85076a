"""A partition that is asked for must exist, unless the object says that it need not."""

from collections.abc import Sequence

from sdl.context import Context
from sdl.errors import SdlError
from sdl.expressions import RecordExpression
from sdl.sql import types
from sdl.storage.folder import Folder
from sdl.storage.partitions import Partition, Partitions, describe


class PartitionCondition(RecordExpression):
    fields = "elements map<string,string>"
    returns = types.BOOLEAN


def written_in_run(context: Context, id: str) -> list[Partition]:
    """One that got no rows leaves no trace in a table, yet is not missing."""
    written: list[Partition] = context.memo.setdefault(("written partitions", id), [])
    return written


def note_written_in_run(context: Context, id: str, columns: Sequence[str], partitions: Partitions) -> None:
    # A later read compares whole partitions, so a column that the request leaves open is filled in.
    written_in_run(context, id).extend({**dict.fromkeys(columns), **partition} for partition in partitions)


def require_partitions(
    context: Context,
    folder: Folder,
    wanted: Partitions,
    stored: Sequence[Partition],
    condition: PartitionCondition | None,
) -> None:
    require_listed(context, str(folder.location), folder.columns, wanted, stored, condition)


def require_listed(
    context: Context,
    subject: str,
    partition_columns: Sequence[str],
    wanted: Partitions,
    stored: Sequence[Partition],
    condition: PartitionCondition | None,
) -> None:
    """Checks those that name a leading run of the partition columns."""
    columns = list(partition_columns)
    lengths = {len(partition) for partition in wanted}
    existing = {tuple(found[column] for column in columns[:length]) for found in stored for length in lengths}
    missing = [
        partition
        for partition in wanted
        if list(partition) == columns[: len(partition)] and tuple(partition.values()) not in existing
    ]
    if missing and condition:
        verdicts = condition.evaluate(context, [{"elements": partition} for partition in missing])
        missing = [partition for partition, expected in zip(missing, verdicts, strict=True) if expected]
    if missing:
        raise SdlError(
            f"{subject} has no partition {', '.join(map(describe, missing[:5]))}",
            hint="correct the partition values, or set expectedPartitionsCondition",
        )
