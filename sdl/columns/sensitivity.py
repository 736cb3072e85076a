"""Which columns hold sensitive values, and where they reach an object that is not cleared for them."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from sdl.actions.base import Action
from sdl.columns.links import OTHERS, ColumnId, Flow, How, Links, combined
from sdl.columns.survey import Survey
from sdl.dataobjects.base import DataObject
from sdl.errors import SdlError

Taints = dict[str, Links]
"""By the lower-case name of a column, or `OTHERS`: the sensitive columns in it, and how they came there."""

_MOST_NAMED = 5
_HINTS = {
    How.UNKNOWN: "columns on the way are not known: run sdl schemas export or declare a schema; or else ",
    How.ASSUMED: "a step that cannot be followed counts as passing everything on; ",
}


class Leak(SdlError):
    is_certain = True
    """It holds whatever the columns are that the survey does not know."""


class Mask(NamedTuple):
    """What may be shown of one object."""

    hidden: frozenset[str] = frozenset()
    shown: frozenset[str] = frozenset()
    hides_others: bool = False

    def hides(self, column: str) -> bool:
        name = column.lower()
        return name in self.hidden or (self.hides_others and name not in self.shown)


def _lower(names: Iterable[str]) -> frozenset[str]:
    return frozenset(name.lower() for name in names)


def _plain(links: Links) -> Links:
    return {origin: how for origin, how in links.items() if how is not How.ENCRYPTED}


class Sensitivity:
    def __init__(
        self, survey: Survey, objects: Mapping[str, DataObject], actions: Mapping[str, Action]
    ) -> None:
        """The survey is traced."""
        self._survey = survey
        self._objects = objects
        self._actions = actions
        self._taints: dict[str, Taints] = {}
        self._recursive = {input.id for action in actions.values() for input in action.recursive_inputs}
        self._readers: dict[str, dict[str, None]] = defaultdict(dict)
        for target, flows in survey.flows.items():
            for flow in flows:
                sources = flow.source_objects()
                if flow.action_id:
                    action = actions[flow.action_id]
                    sources.update(input.id for input in (*action.inputs, *action.recursive_inputs))
                for source in sources:
                    self._readers[source][target] = None
        self._spread()
        self._guarded = {
            id
            for source in self._taints
            if self._holds_plain(source)
            for id in (source, *self._readers[source])
        }

    def _spread(self) -> None:
        """Until nothing changes, as recursive inputs make cycles."""
        pending = deque(id for id, data in self._objects.items() if data.sensitive_columns)
        waiting = set(pending)
        while pending:
            waiting.remove(id := pending.popleft())
            taints = self._taints_of(self._objects[id])
            if taints != self._taints.get(id, {}):
                self._taints[id] = taints
                pending += [reader for reader in self._readers[id] if reader not in waiting]
                waiting.update(self._readers[id])

    def _carried(self, links: Links) -> Links:
        """The sensitive columns that arrive through these links."""
        return combined((taint, how) for source, how in links.items() if (taint := self._taint(source)))

    def _taint(self, column: ColumnId) -> Links:
        taints = self._taints.get(column.object_id, {})
        if column.name != OTHERS:
            return taints.get(column.name.lower(), {})
        # A recursive input is read before its columns are known; those that are not listed stand behind this.
        listed = _lower(self._objects[column.object_id].sensitive_columns)
        is_early = column.object_id in self._recursive
        unnamed = (
            links for name, links in taints.items() if name == OTHERS or (is_early and name not in listed)
        )
        return combined((links, How.COPIED) for links in unnamed)

    def _taints_of(self, data: DataObject) -> Taints:
        sensitive, flows = _lower(data.sensitive_columns), self._survey.flows.get(data.id, ())
        written = {name for flow in flows for name in flow.sources}
        taints: Taints = {}
        carried: dict[int, Links] = {}  # The columns behind a Python step share their links.
        unaccounted: Links = {}
        for name in self._survey.names(data.id):
            key, column = name.lower(), ColumnId(data.id, name)
            if _is_released(data, key):
                continue
            if key in sensitive or OTHERS in sensitive:
                taints[key] = {column: How.COPIED}
                continue
            parts = [links for _, links in self._survey.sources(column)]
            if flows and written.isdisjoint((key, OTHERS)) and key != OTHERS:
                parts = [unaccounted := unaccounted or self._all_read_by(flows)]
            carried |= {id(links): self._carried(links) for links in parts if id(links) not in carried}
            if found := combined((carried[id(links)], How.COPIED) for links in parts):
                taints[key] = found
        return taints

    def _all_read_by(self, flows: Sequence[Flow]) -> Links:
        """For a stored column that no writer gives, which may be left from an earlier, less careful one."""
        inputs = (r.id for flow in flows if flow.action_id for r in self._actions[flow.action_id].inputs)
        return {ColumnId(id, name): How.UNKNOWN for id in inputs for name in self._survey.names(id)}

    def _holds_plain(self, object_id: str) -> bool:
        return any(map(_plain, self._taints.get(object_id, {}).values()))

    def guards(self, object_id: str) -> bool:
        """Whether sensitive values are in the object, or at hand while it is written."""
        return object_id in self._guarded

    def mask(self, object_id: str) -> Mask:
        """It also holds for the stored columns that the survey does not know."""
        data, taints = self._objects[object_id], self._taints.get(object_id, {})
        hidden = {name for name, links in taints.items() if _plain(links)} | _lower(data.sensitive_columns)
        flows, released = self._survey.flows.get(object_id, ()), _lower(data.released_columns)
        written = {name for flow in flows for name in flow.sources}
        is_doubtful = bool(flows) and self.guards(object_id) and OTHERS not in written
        cleared = _lower(self._survey.names(object_id)) if OTHERS in written else written
        hides_others = OTHERS in hidden or (is_doubtful and OTHERS not in released)
        return Mask(frozenset(hidden), released | (cleared - hidden), hides_others)

    def leaks(self) -> Iterator[Leak]:
        for id, taints in self._taints.items():
            data = self._objects[id]
            cleared = _lower(data.sensitive_columns)
            uncleared = {
                name: origins
                for name in self._survey.names(id)
                if (
                    origins := {
                        o: how
                        for o, how in _plain(taints.get(name.lower(), {})).items()
                        if o.object_id != id and o.name.lower() not in cleared
                    }
                )
            }
            if uncleared:
                yield self._leak(data, uncleared)
            for name in data.partition_columns:
                if (
                    data.uri
                    and _plain(taints.get(name.lower(), {}))
                    and name.lower() not in _lower(uncleared)
                ):
                    message = (
                        f'the sensitive column "{name}" would be shown in the names of folders and in logs'
                    )
                    yield Leak(message, data.span_of("partitions"), "partition by another column", data.label)

    def _leak(self, data: DataObject, uncleared: Mapping[str, Links]) -> Leak:
        origins = combined((links, How.COPIED) for links in uncleared.values())
        first = ColumnId(data.id, next(iter(uncleared)))
        flows = [flow for flow, links in self._survey.sources(first) if _plain(self._carried(links))]
        flows = flows or list(self._survey.flows[data.id])
        writer = next((self._actions[flow.action_id] for flow in flows if flow.action_id), None)
        subject = f"columns {_listed(sorted(map(str, origins)))} reach" if len(origins) > 1 else ""
        message = f"the sensitive {subject or f'column {next(iter(origins))} reaches'} {data.label}"
        named = [name for name in uncleared if name != OTHERS]
        message += f" as {_listed(named)}" if OTHERS not in uncleared else ""
        message += ", which is not cleared for that" if writer else ", which shows the same data"
        spelt = ", ".join(named[:_MOST_NAMED]) if OTHERS not in uncleared else f'"{OTHERS}"'
        hint = _HINTS.get(max(origins.values()), "") if writer else ""
        hint += f"drop or encrypt it first, or give {data.id} sensitiveColumns or releasedColumns = [{spelt}]"
        span = next(o.id.span for o in writer.all_outputs if o.id == data.id) if writer else data.origin.span
        leak = Leak(message, span, hint, (writer or data).label)
        leak.is_certain = any(
            how is not How.UNKNOWN for links in uncleared.values() for how in links.values()
        )
        return leak


def _is_released(data: DataObject, name: str) -> bool:
    released = _lower(data.released_columns)
    return name in released or (OTHERS in released and name not in _lower(data.sensitive_columns))


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more
