"""Incremental actions in the whole config: which objects are partial, and what may be rebuilt."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from sdl.actions.base import Action
from sdl.context import Context
from sdl.dataobjects.base import DataObject
from sdl.dataobjects.changes import TransactionalTable
from sdl.errors import SdlError
from sdl.modes.base import ComparingMode
from sdl.run.dag import Dag
from sdl.run.request import RunRequest
from sdl.run.settings import Global


def holding_increments(dag: Dag) -> frozenset[str]:
    """The objects that are overwritten with an increment, or with what is made from such an object."""
    found: set[str] = set()
    if not any(action.execution_mode for action in dag.actions.values()):
        return frozenset()
    for action in dag.in_order():
        mode = action.execution_mode
        inherits = not (mode and mode.reads_all) and any(input.id in found for input in action.inputs)
        for output in (reference.target for reference in action.outputs):
            if action.save_mode(output).startswith("Overwrite") and not action.recursive_inputs:
                if inherits or (mode and mode.replaces_by_increment(output)):
                    found.add(output.id)
    return frozenset(found)


def merged_into(dag: Dag) -> frozenset[str]:
    return frozenset(
        r.id for a in dag.actions.values() for r in a.outputs if a.save_mode(r.target) == "Merge"
    )


def consumed_inputs(dag: Dag) -> frozenset[str]:
    return frozenset(source.id for action in dag.actions.values() if (source := action.consumed_input))


def co_writers(dag: Dag) -> dict[str, list[Action]]:
    """Those that write one main output, where the rows of one say nothing of what an incremental one has."""
    found: dict[str, dict[str, Action]] = defaultdict(dict)
    for action in (action for action in dag.actions.values() if action.is_incremental):
        for other in (dag.actions[id] for id in dag.writers[action.main_output.id] if id != action.id):
            if other.is_incremental or not _stands_in_for(other, action):
                found[action.id][other.id], found[other.id][action.id] = other, action
    return {id: list(others.values()) for id, others in found.items()}


def _stands_in_for(other: Action, action: Action) -> bool:
    """As an initial load or a repair does: it reads the same input, or replaces the whole output."""
    output = action.main_output
    replaces_all = _mode_of(other, output.id).startswith("Overwrite") and not output.partition_columns
    return replaces_all or (bool(other.inputs) and other.main_input({}) is action.main_input({}))


def comparison_problems(dag: Dag, actions: Iterable[Action]) -> Iterator[SdlError]:
    """No state can tell an action's own rows in an object that it does not write."""
    for action in actions:
        mode = action.execution_mode
        if isinstance(mode, ComparingMode) and mode.matches_loaded_rows and mode.alternative_output_id:
            id, own = mode.alternative_output_id.id, dag.with_downstream([action.id])
            writers = dag.writers.get(id, [])
            if own.intersection(writers) and (others := [w for w in writers if w not in own]):
                message = f"{others[0]} writes {id} too, so its highest value would hide rows of this input"
                yield SdlError(message, id.span, "remove alternativeOutputId", action.label)


def unsafe_to_reload(dag: Dag) -> frozenset[str]:
    """Actions that overwrite from an input whose files get removed, and those before a repeated append."""
    readers = (dag.actions[id] for source in consumed_inputs(dag) for id in dag.readers[source])
    return _appended_onward(dag) | {
        reader.id for reader in readers if reader.save_mode(reader.main_output).startswith("Overwrite")
    }


def _appended_onward(dag: Dag) -> frozenset[str]:
    """The actions at or before an overwrite of partitions that a reader appends, each time, as they are."""
    overwriters = [
        writer
        for reader in dag.actions.values()
        if _appends(reader) and not (reader.execution_mode and reader.execution_mode.matches_loaded_rows)
        for input in reader.inputs
        for writer in dag.writers[input.id]
        if input.target.partition_columns and _mode_of(dag.actions[writer], input.id).startswith("Overwrite")
    ]
    return frozenset(dag.with_upstream(overwriters))


def _mode_of(writer: Action, output_id: str) -> str:
    return next(writer.write_mode(output.target) for output in writer.all_outputs if output.id == output_id)


def recursion_problems(dag: Dag, settings: Global) -> Iterator[SdlError]:
    allowed = {reference.id for reference in settings.allow_as_recursive_input}
    for action in dag.actions.values():
        outputs = [output.id for output in action.outputs]
        for input in (r for r in action.recursive_inputs if r.id not in allowed and hasattr(r, "target")):
            if input.id not in outputs or not isinstance(input.target, TransactionalTable):
                fault = "is no table" if input.id in outputs else "is no output of the action"
                hint = f"to read it anyway, add global.allowAsRecursiveInput = [{input.id}]"
                yield SdlError(f'the recursive input "{input.id}" {fault}', input.id.span, hint, action.label)


def rebuilding(context: Context, selected: Dag) -> Context:
    rebuilt = _rebuilt_actions(selected)
    targets = {output.id for id in rebuilt for output in selected.actions[id].all_outputs}
    run = replace(context.run, rebuilt_actions=rebuilt)
    return replace(context, run=run, overwrite_all_allowed=context.overwrite_all_allowed | targets)


def _rebuilt_actions(selected: Dag) -> frozenset[str]:
    """The incremental ones, and those that would otherwise append the rebuilt rows a second time."""
    actions = selected.actions
    incremental = {id for id, a in actions.items() if a.is_incremental}
    return frozenset(
        id for id in selected.with_downstream(incremental) if id in incremental or _appends(actions[id])
    )


def _appends(action: Action) -> bool:
    return any(action.save_mode(output.target) == "Append" for output in action.outputs)


def full_refresh_problems(dag: Dag, selected: Dag, request: RunRequest) -> Iterator[SdlError]:
    if request.partitions or request.streaming:
        yield SdlError(
            "--full-refresh rebuilds whole targets, once", hint="give it no partition values or loop"
        )
    rebuilt, partial = _rebuilt_actions(selected), holding_increments(dag)
    for action in selected.actions.values():
        if action.keeps_history:
            yield _refusal(action, "it keeps a history, which its input cannot give back")
        elif action.id in rebuilt:
            yield from (_refusal(action, reason) for reason in _obstacles(dag, action, partial))
            yield from _left_behind(dag, selected, action)
    if not rebuilt and not any(action.keeps_history for action in selected.actions.values()):
        hint = "run without it, or select an action with an incremental executionMode"
        yield SdlError("--full-refresh has nothing to rebuild", hint=hint)


def _refusal(action: Action, reason: str) -> SdlError:
    hint = f"leave it out by adding ,-ids:{action.id} to the selector"
    return SdlError(f"--full-refresh is refused, as {reason}", action.origin.span, hint, action.label)


def _obstacles(dag: Dag, action: Action, partial: frozenset[str]) -> Iterator[str]:
    if reason := action.execution_mode and action.execution_mode.rebuild_problem():
        yield reason
    if not (action.is_incremental or _mirrors_appends(dag, action)):
        yield "it would append the rebuilt rows again, to rows that its input cannot give back"
    if action.recursive_inputs:
        yield "it builds on its recursive inputs"
    for output in action.all_outputs:
        if others := [id for id in dag.writers[output.id] if id != action.id]:
            yield f"{others[0]} writes {output.target.label} too"
    for source in (reference.target for reference in action.inputs):
        if consumer := _consumer(dag, source):
            yield f"{consumer} removes data from {source.label}, so not all that was loaded is still there"
        elif source.id in partial:
            yield f"{source.label} holds only the latest increment"


def _mirrors_appends(dag: Dag, action: Action) -> bool:
    """Whether all that it has ever appended is still in its inputs."""
    written = [input for input in action.inputs if not action.reads_whole(input.id)]
    modes = {_mode_of(dag.actions[id], input.id) for input in written for id in dag.writers[input.id]}
    return modes == {"Append"} and not (action.breaks_lineage or action.execution_mode)


def _consumer(dag: Dag, source: DataObject) -> str | None:
    if getattr(source, "housekeeping_mode", None):
        return "its housekeepingMode"
    return next((id for id in dag.readers[source.id] if dag.actions[id].consumed_input is source), None)


def _left_behind(dag: Dag, selected: Dag, action: Action) -> Iterator[SdlError]:
    for reader in (dag.actions[id] for id in dag.successors[action.id] if id not in selected.actions):
        tracks = reader.execution_mode and reader.execution_mode.takes_rewrites_as_new
        if (tracks or reader.consumed_input) and _appends(reader):
            message = f"--full-refresh is refused, as {reader.id} would append the rebuilt rows again"
            yield SdlError(message, action.origin.span, f"select {reader.id} too", action.label)
