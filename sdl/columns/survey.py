"""Follows the columns through all actions of a config."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from sdl.actions.base import Action
from sdl.actions.frames import FrameAction
from sdl.columns.actions import Analysed, analyse, as_read_by
from sdl.columns.declared import declared_columns, listing_problems, with_listed
from sdl.columns.links import NOTHING_KNOWN, OTHERS, ColumnId, Columns, Flow, How, Links
from sdl.columns.outlines import made_of_all, stored
from sdl.context import Context
from sdl.dataobjects.base import DataObject
from sdl.errors import SdlError
from sdl.sql.schemas import unite, without
from sdl.sql.types import Schema
from sdl.storage.location import canonical, local_path

Remember = Callable[[Action, Mapping[str, Columns], Callable[[], Analysed]], Analysed]


class Survey(NamedTuple):
    objects: Mapping[str, Columns]
    flows: Mapping[str, Sequence[Flow]]
    """Into each object that has any, in an order in which writers come before readers."""
    problems: Sequence[SdlError]

    def names(self, object_id: str) -> list[str]:
        columns = self.objects[object_id]
        return columns.schema.names + [OTHERS] * columns.is_open

    def sources(self, column: ColumnId) -> Iterable[tuple[Flow, Links]]:
        """One step back."""
        name = column.name.lower()
        for flow in self.flows.get(column.object_id, ()):
            if links := flow.sources.get(name, flow.sources.get(OTHERS)):
                yield flow, links


def keeps_columns(data: DataObject, writers: Sequence[Action]) -> bool:
    """Whether it may have other columns than those that its writers can be seen to give it."""
    return not (writers and data.uri) or not all(
        isinstance(action, FrameAction)
        and all(
            action.write_mode(o.target).startswith("Overwrite") for o in action.all_outputs if o.id == data.id
        )
        for action in writers
    )


def survey(
    context: Context,
    objects: Mapping[str, DataObject],
    actions: Sequence[Action],
    exported: Mapping[str, Schema],
    traces: bool,
    remember: Remember | None = None,
    unknown: Iterable[str] = (),
) -> Survey:
    """The actions are whole and in order. `unknown` are the outputs of those that are left out."""
    return _Surveyor(objects, actions, exported, set(unknown)).run(context, traces, remember)


class _Surveyor:
    def __init__(
        self,
        objects: Mapping[str, DataObject],
        actions: Sequence[Action],
        exported: Mapping[str, Schema],
        unknown: set[str],
    ) -> None:
        self._objects = objects
        self._actions = actions
        self._exported = exported
        self._unknown = unknown
        self._writers: dict[str, list[Action]] = defaultdict(list)
        for action in actions:
            for output in action.all_outputs:
                self._writers[output.id].append(action)
        self._flows: dict[str, list[Flow]] = {}
        self._columns: dict[str, Columns] = {}

    def run(self, context: Context, traces: bool, remember: Remember | None) -> Survey:
        problems = []
        for action in self._actions:
            inputs = {r.target.id: self._columns_of(r.id) for r in (*action.inputs, *action.recursive_inputs)}
            work = partial(analyse, action, context, inputs)
            flows, found = remember(action, inputs, work) if remember else work()
            problems += found
            for id, flow in flows.items():
                self._flows.setdefault(id, []).append(flow)
        columns = {id: self._columns_of(id) for id in self._objects}
        for id, data in self._objects.items():
            if data.sensitive_columns or data.released_columns:
                problems += listing_problems(data, columns[id])
        return Survey(columns, (self._mirrors(columns) if traces else {}) | self._flows, problems)

    def _columns_of(self, id: str) -> Columns:
        if id in self._columns:
            return self._columns[id]
        data, flows, writers = self._objects[id], self._flows.get(id, []), self._writers.get(id, [])
        is_final = len(flows) == len(
            writers
        )  # A recursive input is read before its writers have had their turn.
        columns = with_listed(data, self._best_known(data, flows if is_final else [], writers))
        if is_final:
            self._columns[id] = columns
        return columns

    def _best_known(self, data: DataObject, flows: Sequence[Flow], writers: Sequence[Action]) -> Columns:
        declared = declared_columns(data)
        if not declared.is_open or data.id in self._unknown:
            return declared
        exported = self._exported.get(data.id) if self._exported and keeps_columns(data, writers) else None
        parts = [
            flow.columns
            for flow, writer in zip(flows, writers, strict=False)
            if isinstance(writer, FrameAction) or exported is None
        ]
        if exported is not None:
            parts.insert(0, Columns(exported))
        elif not data.uri or (writers and not flows):
            parts.append(NOTHING_KNOWN)  # A database's table may have columns of its own.
        if len(parts) == 1 and not parts[0].is_open and declared is NOTHING_KNOWN:
            return parts[0]
        schema, guessed = Schema(()), any(part.guessed for part in parts)
        for part in parts:
            try:
                schema = unite(schema, part.schema)
            except SdlError:
                schema, guessed = unite(schema, part.schema, keep_old_types=True), True
        schema = Schema(schema.fields + without(declared.schema, schema.names).fields)
        return Columns(schema, not parts or any(part.is_open for part in parts), guessed)

    def _mirrors(self, columns: Mapping[str, Columns]) -> dict[str, list[Flow]]:
        """Into the objects that no action writes, from those whose data they show."""
        objects, flows = self._objects.values(), defaultdict(list)
        places = {data.id: local_path(data.uri) or canonical(data.uri) for data in objects if data.uri}
        shared = Counter(places.values())
        for data in (data for data in objects if data.id not in self._writers):
            has_twin = shared[places.get(data.id, "")] > 1
            if not has_twin and type(data).shows_rows_of is DataObject.shows_rows_of:
                continue
            for other in (other for other in objects if other is not data):
                is_origin = other.id in self._writers or (
                    other.sensitive_columns and not data.sensitive_columns
                )
                if data.shows_rows_of(other):
                    rows = made_of_all([stored(other.id, columns[other.id], True)], How.ASSUMED)
                elif has_twin and is_origin and places.get(other.id) == places[data.id]:
                    rows = as_read_by(data, other, stored(other.id, columns[other.id], True))
                else:
                    continue
                flows[data.id].append(rows.flow(None, traces=True))
        return dict(flows)
