"""Follows the columns through all actions of a config."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from sdl.actions.base import Action
from sdl.actions.frames import FrameAction
from sdl.columns.actions import Analysed, analyse
from sdl.columns.declared import declared_columns, listing_problems, with_listed
from sdl.columns.links import NOTHING_KNOWN, OTHERS, ColumnId, Columns, Flow, Links
from sdl.columns.mirrors import mirrors
from sdl.columns.steps import Given
from sdl.context import Context
from sdl.dataobjects.base import DataObject
from sdl.errors import SdlError
from sdl.sql.schemas import unite, without
from sdl.sql.types import Schema

Remember = Callable[[Action, Mapping[str, Columns], Callable[[], Analysed]], Analysed]


class Survey(NamedTuple):
    objects: Mapping[str, Columns]
    flows: Mapping[str, Sequence[Flow]]
    """Into each object that has any, in an order in which writers come before readers."""
    problems: Sequence[SdlError]
    given: Mapping[str, Given]
    """By the actions that were followed."""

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
        problems, given = [], {}
        for action in self._actions:
            inputs = {r.target.id: self._columns_of(r.id) for r in (*action.inputs, *action.recursive_inputs)}
            work = partial(analyse, action, context, inputs)
            flows, found, given[action.id] = remember(action, inputs, work) if remember else work()
            problems += found
            for id, flow in flows.items():
                self._flows.setdefault(id, []).append(flow)
        columns = {id: self._columns_of(id) for id in self._objects}
        for id, data in self._objects.items():
            if data.sensitive_columns or data.released_columns:
                problems += listing_problems(data, columns[id])
        mirrored = mirrors(self._objects.values(), self._writers, columns) if traces else {}
        return Survey(columns, mirrored | self._flows, problems, given)

    def _columns_of(self, id: str) -> Columns:
        if id in self._columns:
            return self._columns[id]
        data, flows, writers = self._objects[id], self._flows.get(id, []), self._writers.get(id, [])
        # A recursive input is read before its writers have had their turn.
        is_final = len(flows) == len(writers)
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
