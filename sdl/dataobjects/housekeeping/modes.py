"""The built-in housekeeping modes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from sdl.context import Context
from sdl.dataobjects.housekeeping import HousekeepingMode, Move
from sdl.errors import SdlError
from sdl.expressions import RecordExpression, run_record
from sdl.sql import types
from sdl.sql.types import DataType, MapType
from sdl.storage.partitions import Partition, Partitions, describe

_VALUES = MapType(types.STRING, types.STRING)


class PartitionExpression(RecordExpression):
    fields = (
        "feed string, application string, runId int, runStartTime timestamp, dataObjectId string, "
        "elements map<string,string>"
    )

    def results(
        self, context: Context, id: str, partitions: Sequence[Partition], as_type: DataType | None = None
    ) -> list[tuple[Partition, Any]]:
        run = run_record(context)
        facts = {name: run[name] for name in ("feed", "application", "runId", "runStartTime")}
        records = [{**facts, "dataObjectId": id, "elements": partition} for partition in partitions]
        results = list(
            zip(partitions, self.evaluate(context, records, as_type) if records else (), strict=True)
        )
        for partition, result in results:
            if result is None:
                raise self.unusable("null", partition)
        return results

    def unusable(self, result: str, partition: Partition) -> SdlError:
        return SdlError(
            f"housekeeping gives {result} for the partition {describe(partition)}, so nothing was removed",
            self.text.span,
            "check the names in elements[...], and use coalesce for values that are null or do not parse",
        )


class PartitionTest(PartitionExpression):
    returns = types.BOOLEAN


class PartitionTarget(PartitionExpression):
    def check(self) -> None:
        found = self.result_type()
        if not isinstance(found, MapType) or types.is_nested(found.key) or types.is_nested(found.value):
            hint = "write, for example, map('month', substring(elements['month'], 1, 4))"
            raise SdlError(f"this expression must give a map of values, not a {found}", self.text.span, hint)


class PartitionRetentionMode(HousekeepingMode, frozen=True, kw_only=True):
    """Removes partitions."""

    retention_condition: PartitionTest
    """Over the map `elements`, `feed`, `application`, `runId`, `runStartTime` and `dataObjectId`.
    A partition for which it is false is removed."""

    def moves(self, context: Context, id: str, partitions: Sequence[Partition]) -> Sequence[Move]:
        verdicts = self.retention_condition.results(context, id, partitions)
        return [Move(partition, None) for partition, stays in verdicts if not stays]


class PartitionArchiveCompactionMode(HousekeepingMode, frozen=True, kw_only=True):
    """Moves the rows of partitions into others, and merges small files."""

    archive_partition_expression: PartitionTarget | None = None
    """Over the map `elements`, `feed`, `application`, `runId`, `runStartTime` and `dataObjectId`: a map of
    the partition values that the rows move to. A column that it leaves out keeps its value."""
    compact_partition_expression: PartitionTest | None = None
    """Over the same fields: whether the partition's small files are merged."""

    @property
    def archives(self) -> bool:
        return self.archive_partition_expression is not None

    @property
    def compacts(self) -> bool:
        return self.compact_partition_expression is not None

    def moves(self, context: Context, id: str, partitions: Sequence[Partition]) -> Sequence[Move]:
        expression = self.archive_partition_expression
        return list(_archived(context, id, partitions, expression)) if expression else ()

    def to_compact(self, context: Context, id: str, partitions: Sequence[Partition]) -> Partitions:
        test = self.compact_partition_expression
        return tuple(p for p, chosen in test.results(context, id, partitions) if chosen) if test else ()


def _archived(
    context: Context, id: str, partitions: Sequence[Partition], expression: PartitionTarget
) -> Iterator[Move]:
    for source, values in expression.results(context, id, partitions, _VALUES):
        columns, target = {column.lower(): column for column in source}, dict(source)
        for key, value in dict(values).items():
            if key.lower() not in columns:
                message = f'housekeeping gives a value for "{key}", which is no partition column'
                raise SdlError(message, expression.text.span, f"the columns are {', '.join(source)}")
            if value is None and source[columns[key.lower()]] is not None:
                raise expression.unusable(f'a null "{key}"', source)
            target[columns[key.lower()]] = value
        if target != source:
            yield Move(source, target)
