"""Groups of actions that share `transaction = NAME`, and what rules one out."""

from collections import defaultdict
from collections.abc import Iterator

from sdl.actions.base import Action
from sdl.config.model import Ref
from sdl.dataobjects.base import DataObject, FrameSource, Writable
from sdl.errors import SdlError
from sdl.run.dag import Dag, cycles


def unit_of(action: Action) -> str:
    """Names what is executed as one: its group, or else the action. No ID holds a space."""
    return f"transaction {action.transaction}" if action.transaction else action.id


def unit_predecessors(dag: Dag) -> dict[str, list[str]]:
    found: dict[str, dict[str, None]] = {}
    for id, action in dag.actions.items():
        before = found.setdefault(unit := unit_of(action), {})
        before |= {other: None for p in dag.predecessors[id] if (other := unit_of(dag.actions[p])) != unit}
    return {unit: list(before) for unit, before in found.items()}


def _groups(dag: Dag) -> dict[str, list[Action]]:
    groups = defaultdict(list)
    for action in dag.actions.values():
        if action.transaction:
            groups[unit_of(action)].append(action)
    return groups


def problems(dag: Dag) -> Iterator[SdlError]:
    groups = _groups(dag)
    for cycle in cycles(unit_predecessors(dag)) if groups else ():
        if group := next((unit for unit in cycle if unit in groups), None):
            first, between = groups[group][0], ", ".join(unit for unit in cycle[1:] if unit != group)
            yield SdlError(
                f"{between} would have to run in the middle of the {group}, whose rows it cannot see yet",
                first.span_of("transaction"),
                f"give it transaction = {first.transaction} too, or take an action out of the transaction",
                first.label,
            )
    for group, members in groups.items():
        yield from _member_problems(group, members)


def _member_problems(group: str, members: list[Action]) -> Iterator[SdlError]:
    writers: dict[str, Action] = {}
    for action in members:
        for output in action.all_outputs if action.writes_outputs else ():
            if (other := writers.setdefault(output.id, action)) is not action:
                message = f"{other.id} writes {output.id} too, and the {group} can write it only once"
                yield SdlError(message, output.id.span, "unite the rows in one action", action.label)
    for action in members:
        for input in action.inputs:
            writer = writers.get(input.id)
            if writer and hasattr(input, "target") and (reason := _unreadable(action, input)):
                message = f"it cannot read what {writer.id} stages for {input.id} in the {group}, as {reason}"
                yield SdlError(message, input.id.span, "take it out of the transaction", action.label)


def _unreadable(reader: Action, input: Ref[DataObject]) -> str | None:
    source, mode = input.target, reader.execution_mode
    if not (isinstance(source, Writable) and source.commit_domain is not None):
        return "that shows only once it is published"
    if not reader.writes_outputs:
        return "it works outside sdl"
    if mode and mode.selects and not reader.reads_whole(input.id):
        return "its executionMode goes by what is published"
    if reader.deletes_after_read:
        return "deleteDataAfterRead deletes published files"
    if isinstance(source, FrameSource) and source.columns_added_on_read and not reader.copies_files:
        return "the files have no names yet for its filenameColumn"
    return None


def selection_problems(whole: Dag, selected: Dag) -> Iterator[SdlError]:
    all_groups = _groups(whole)
    for group, members in _groups(selected).items():
        if missing := [action.id for action in all_groups[group] if action.id not in selected.actions]:
            yield SdlError(
                f"the {group} publishes as a whole, but the selector leaves out {', '.join(missing)}",
                members[0].span_of("transaction"),
                f"add ,ids:{'|'.join(missing)} to the selector",
                members[0].label,
            )
        for action in members:
            for input in action.inputs:
                units = {unit_of(selected.actions[id]): id for id in selected.writers[input.id]}
                if units.pop(group, None) and units:
                    message = f"it reads {input.id}, which both the {group} and {min(units.values())} write"
                    hint = "take it out of the transaction, or select just one of the writers"
                    yield SdlError(message, input.id.span, hint, action.label)
