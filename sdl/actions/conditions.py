"""The conditions that decide whether an action runs, and whether its result may be published."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

from sdl.actions.subfeed import SubFeed
from sdl.config.model import ConfigObject
from sdl.context import Context
from sdl.dataobjects.base import Metrics
from sdl.errors import SdlError, did_you_mean
from sdl.expressions import PARTITIONS_TYPE, RecordExpression
from sdl.sql import types


def _as_texts(metrics: Metrics) -> dict[str, str | None]:
    return {
        key: None if value is None else str(value).lower() if isinstance(value, bool) else str(value)
        for key, value in metrics.items()
    }


class SubFeedsExpression(RecordExpression):
    fields = (
        f"inputSubFeeds map<string, struct<partitionValues: {PARTITIONS_TYPE}, "
        "isDAGStart: boolean, isSkipped: boolean, metrics: map<string,string>>>"
    )
    returns = types.BOOLEAN

    def named_inputs(self) -> Iterator[str]:
        """The keys in `inputSubFeeds.a` and `inputSubFeeds['a']`."""
        from sqlglot import exp

        for column in self._tree.find_all(exp.Column):
            first, *rest = (part.name for part in column.parts)
            if first.lower() != "inputsubfeeds":
                continue
            if rest:
                yield rest[0]
            elif isinstance(column.parent, exp.Bracket) and column.parent.expressions[0].is_string:
                yield column.parent.expressions[0].name


class ExecutionCondition(ConfigObject, frozen=True, kw_only=True):
    """Takes the place of the rule that an action is skipped when one of its inputs is."""

    expression: SubFeedsExpression
    """Over the map `inputSubFeeds`, whose entries have `isSkipped`, `isDAGStart`, `partitionValues` and
    `metrics`. The action runs if it is true."""
    description: str | None = None
    """Shown when the action is skipped."""

    def input_problems(self, input_ids: Collection[str]) -> Iterator[SdlError]:
        for name in dict.fromkeys(self.expression.named_inputs()):
            if name not in input_ids:
                hint = did_you_mean(name, input_ids) or f"the inputs are {', '.join(input_ids)}"
                yield SdlError(f'"{name}" is no input of this action', self.expression.text.span, hint)

    def holds(self, context: Context, feeds: Mapping[str, SubFeed]) -> bool:
        record = {
            str(id): {
                "partitionValues": feed.partitions,
                "isDAGStart": feed.is_start,
                "isSkipped": feed.skipped,
                "metrics": _as_texts(feed.metrics),
            }
            for id, feed in feeds.items()
        }
        return bool(self.expression.evaluate(context, [{"inputSubFeeds": record}])[0])


class MetricsCondition(RecordExpression):
    fields = "dataObjectId string, key string, value string"
    returns = types.BOOLEAN

    def enforce(self, context: Context, metrics: Mapping[str, Metrics], skipped: bool) -> None:
        """`metrics` are by output."""
        records = [
            {"dataObjectId": str(id), "key": key, "value": value}
            for id, own in metrics.items()
            for key, value in _as_texts({**own, "skipped": skipped}).items()
        ]
        verdicts = self.evaluate(context, records)
        if failed := [record for record, verdict in zip(records, verdicts, strict=True) if verdict]:
            found = ", ".join(f"{r['key']} = {r['value']} on {r['dataObjectId']}" for r in failed)
            raise SdlError(f"MetricsCheckFailed: {found}; nothing was published", self.text.span)
