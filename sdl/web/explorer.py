"""A process that answers questions about columns and rows, so that the service need not."""

from __future__ import annotations

import logging
import os
import sys
from functools import cached_property

from sdl.columns.survey import Survey
from sdl.config.diagnostics import problems_in
from sdl.errors import as_sdl_error
from sdl.jobs.link import Link
from sdl.jobs.masked_output import mask_output
from sdl.jobs.site import unpack
from sdl.lineage.columns import CONDITION, lineage_of
from sdl.lineage.graph import Edge, Graph, Node, graph_of
from sdl.lineage.preview import preview_of
from sdl.lineage.profile import Profile, profile_of, stored_profile
from sdl.logs import FULL_TIME, error_record, show_log
from sdl.run.columns import Masks, columns_of
from sdl.run.pipeline import validate
from sdl.run.watch.outcomes import describe
from sdl.sql import types
from sdl.web.diagrams import diagram_of
from sdl.web.questions import Briefing, Column, ColumnLineage, ColumnLink, Columns, Failure, Question, Rows
from sdl.web.replies import as_json

_LONGEST_CELL = 500
_MOST_CELLS = 20_000


class Explorer:
    """Has a method for each topic."""

    def __init__(self, briefing: Briefing) -> None:
        self._site = briefing.site
        self._pipeline = validate(unpack(briefing.packed_config))
        self._masks = Masks(self._pipeline)

    @cached_property
    def _survey(self) -> Survey:
        return columns_of(self._pipeline, traces=True)

    def column_names(self) -> dict[str, list[str]]:
        return {str(id): columns.schema.names for id, columns in self._survey.objects.items()}

    def columns(self, id: str) -> Columns:
        known = self._survey.objects[id]
        columns = [
            Column(f.name, None if f.type == types.VOID else str(f.type), self._masks.hides(id, f.name))
            for f in known.schema
        ]
        return Columns(columns, known.is_open, known.guessed)

    def lineage(self, id: str, name: str) -> ColumnLineage:
        found = lineage_of(self._pipeline, id, name, self._survey)
        upstream, downstream = (
            [ColumnLink(link.source, link.target, link.action, link.how) for link in links]
            for links in (found.upstream, found.downstream)
        )
        graph = self._graph(
            found.column, [link for link in (*upstream, *downstream) if link.how != CONDITION]
        )
        return ColumnLineage(found.column, upstream, downstream, diagram_of(graph))

    def _graph(self, column: str, links: list[ColumnLink]) -> Graph:
        """Each node has the name of its column as the ID, and that of its object as the type."""
        places = {node.id: at for at, node in enumerate(graph_of(self._pipeline).nodes) if not node.is_action}
        pairs = dict.fromkeys((link.source, link.target) for link in links if link.source != link.target)
        labels = dict.fromkeys([column, *(label for pair in pairs for label in pair)])
        nodes = [
            Node(label, label.partition(".")[2], False, label.partition(".")[0], None) for label in labels
        ]
        nodes.sort(key=lambda node: places[node.type])
        order = {node.label: at for at, node in enumerate(nodes)}
        return Graph(nodes, [Edge(a, b, "read" if order[a] < order[b] else "recursive") for a, b in pairs])

    def stored_profile(self, id: str) -> Profile | None:
        return stored_profile(self._pipeline, id, self._site.state_location(self._pipeline))

    def profile(self, id: str) -> Profile:
        return profile_of(self._pipeline, id, self._site.state_location(self._pipeline))

    def preview(self, id: str, limit: int) -> Rows:
        schema, masked, rows, has_more = preview_of(self._pipeline, id, limit)
        kept = rows[: max(1, _MOST_CELLS // max(1, len(schema.fields)))]
        columns = [Column(field.name, str(field.type), field.name in masked) for field in schema]
        return Rows(columns, [list(map(_cell, row)) for row in kept], has_more or len(kept) < len(rows))


def _cell(text: str | None) -> str | None:
    return f"{text[:_LONGEST_CELL]}…" if text and len(text) > _LONGEST_CELL else text


def main(descriptor: str) -> None:
    """It ends with its link."""
    os.nice(5)  # Jobs come first.
    link = Link(int(descriptor))
    mask_output()
    show_log(logging.WARNING, time_format=FULL_TIME)
    explorer = Explorer(link.receive(Briefing))
    while True:
        topic, arguments = link.receive(Question)
        try:
            link.send(as_json(getattr(explorer, topic)(*arguments)))
        except Exception as error:
            failure = as_sdl_error(error)
            traceback = None
            if failure is not error:
                traceback = error_record(failure, with_traceback=True).exc_text
                failure.hint = "the service's log has the traceback"
            link.send(Failure(describe(problems_in(failure)), traceback))


if __name__ == "__main__":
    main(*sys.argv[1:])
