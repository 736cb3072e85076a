"""A partition that is asked for must exist, unless the object says that it need not."""

from sdl.context import Context
from sdl.errors import SdlError
from sdl.expressions import RecordExpression
from sdl.sql import types
from sdl.storage.folder import Folder, Listing
from sdl.storage.partitions import Partitions, describe


class PartitionCondition(RecordExpression):
    fields = "elements map<string,string>"
    returns = types.BOOLEAN


def require_partitions(
    context: Context,
    folder: Folder,
    wanted: Partitions,
    listing: Listing,
    condition: PartitionCondition | None,
) -> None:
    """Checks those that name a leading run of the partition columns."""
    columns = list(folder.columns)
    lengths = {len(partition) for partition in wanted}
    existing = {
        tuple(found[column] for column in columns[:length])
        for found in listing.partitions
        for length in lengths
    }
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
            f"{folder.location} has no partition {', '.join(map(describe, missing[:5]))}",
            hint="correct the partition values, or set expectedPartitionsCondition",
        )
