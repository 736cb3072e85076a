"""Where a column comes from, and what depends on it."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import msgspec

from sdl.columns.links import OTHERS, ColumnId
from sdl.columns.survey import Survey
from sdl.config.diagnostics import ConfigError
from sdl.errors import SdlError, did_you_mean
from sdl.run.columns import columns_of
from sdl.run.pipeline import Pipeline
from sdl.sql.types import VOID

CONDITION = "condition"


class Link(msgspec.Struct, frozen=True):
    source: str
    """As `ID.COLUMN`. The column `*` stands for those that are not known."""
    target: str
    """The same, or just an ID for a `condition`."""
    action: str | None
    how: str
    """`copied`, `computed`, `encrypted`, `decrypted`; `assumed` or `unknown` where it may be in there; or
    `condition` where it chooses, matches, groups or sorts the rows."""


class Lineage(msgspec.Struct, frozen=True):
    column: str
    type: str | None
    upstream: Sequence[Link]
    """Nearest first, each once. Of conditions, it has those of the column's own object."""
    downstream: Sequence[Link]


def lineage_of(pipeline: Pipeline, object_id: str, name: str, survey: Survey | None = None) -> Lineage:
    """A `survey` must be traced."""
    data = pipeline.data_object(object_id)
    survey = survey or columns_of(pipeline, traces=True)
    columns = survey.objects[object_id]
    field = columns.schema.find(name)
    if field is None and not columns.is_open:
        known = columns.schema.names
        hint = did_you_mean(name, known) or f"the columns are {', '.join(known)}"
        raise ConfigError([SdlError(f'it has no column "{name}"', None, hint, data.label)])
    start = ColumnId(object_id, field.name if field else OTHERS)
    conditions = [
        Link(str(source), object_id, flow.action_id, CONDITION)
        for flow in survey.flows.get(object_id, ())
        for source in sorted(flow.conditions)
    ]
    upstream = _walk(start, partial(_links_into, survey))
    is_guess = columns.guessed or (columns.is_open and object_id in survey.flows)
    kind = str(field.type) if field and field.type != VOID and not is_guess else None
    return Lineage(str(start), kind, upstream + conditions, _walk(start, _links_out_of(survey)))


Steps = Iterable[tuple[ColumnId | None, Link]]
"""Each link, with the column at its far end."""


def _links_into(survey: Survey, column: ColumnId) -> Iterator[tuple[ColumnId, Link]]:
    for flow, links in survey.sources(column):
        for source, how in sorted(links.items()):
            yield source, Link(str(source), str(column), flow.action_id, how.name.lower())


def _links_out_of(survey: Survey) -> Callable[[ColumnId], Steps]:
    readers: dict[str, dict[str, None]] = defaultdict(dict)
    for target, flows in survey.flows.items():
        for source in {source for flow in flows for source in flow.source_objects()}:
            readers[source][target] = None

    def steps(column: ColumnId) -> Steps:
        for target in readers[column.object_id]:
            for end in (ColumnId(target, name) for name in survey.names(target)):
                for flow, links in survey.sources(end):
                    if column in links:
                        yield end, Link(str(column), str(end), flow.action_id, links[column].name.lower())
            for flow in survey.flows[target]:
                if column in flow.conditions:
                    yield None, Link(str(column), target, flow.action_id, CONDITION)

    return steps


def _walk(start: ColumnId, steps: Callable[[ColumnId], Steps]) -> list[Link]:
    links, seen, pending = [], {start}, deque([start])
    while pending:
        for end, link in steps(pending.popleft()):
            links.append(link)
            if end and end not in seen:
                seen.add(end)
                pending.append(end)
    return links
