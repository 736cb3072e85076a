"""What only the whole config tells about checks: who applies them, and whether anyone can."""

from collections.abc import Iterable, Iterator

from sdl.actions.checks import subject_of
from sdl.actions.frames import FrameAction
from sdl.dataobjects.base import DataObject, FrameSource, FrameTarget
from sdl.errors import SdlError
from sdl.run.dag import Dag


def checked_on_read(dag: Dag, objects: Iterable[DataObject]) -> frozenset[str]:
    return frozenset(
        data.id
        for data in objects
        if data.has_checks and not any(dag.actions[id].writes_outputs for id in dag.writers.get(data.id, ()))
    )


def input_counts_wanted(dag: Dag) -> frozenset[str]:
    return frozenset(
        input.id
        for action in dag.actions.values()
        if action.execution_condition and "count#" in action.execution_condition.expression.text
        for input in action.inputs
    )


def problems(dag: Dag, objects: Iterable[DataObject]) -> Iterator[SdlError]:
    for data in objects:
        for problem in (*_rule_problems(data), *_rejects_problems(dag, data)):
            problem.owner = data.label
            yield problem


def _rule_problems(data: DataObject) -> Iterator[SdlError]:
    if data.max_age and type(data).last_change is DataObject.last_change:
        yield SdlError(f"a {type(data).__name__} cannot tell the age of its data", data.span_of("max_age"))
    if not data.has_checks:
        return
    reason = data.frame_problem() if isinstance(data, FrameSource | FrameTarget) else "it only gives files"
    if reason:
        place = data.span_of("constraints" if data.constraints else "expectations")
        yield SdlError(
            f"checks need rows, but {reason}", place, "check an object that the files are copied to"
        )
    names: set[str] = set()
    for constraint in data.constraints:
        if constraint.name in names:
            yield SdlError(f'two constraints are named "{constraint.name}"', constraint.name.span)
        names.add(constraint.name)
    names.clear()
    for expectation in data.expectations:
        yield from expectation.problems_on(subject_of(data))
        # Several bounds on the number of rows may share its name.
        if expectation.name in names and expectation.name != "count":
            yield SdlError(f'two expectations are named "{expectation.name}"', expectation.name.span)
        names.add(expectation.name)


def _rejects_problems(dag: Dag, data: DataObject) -> Iterator[SdlError]:
    if data.max_reject_share is not None:
        place = data.span_of("max_reject_share")
        if not 0 <= data.max_reject_share <= 1:
            yield SdlError("maxRejectShare is a share from 0 to 1", place, "for 5%, write 0.05")
        elif not data.rejects_id:
            yield SdlError("maxRejectShare needs a rejectsId", place)
    if not data.rejects_id:
        return
    rejects, place = data.rejects_id.target, data.rejects_id.id.span
    writers = [dag.actions[id] for id in dag.writers.get(data.id, ())]
    if not data.constraints:
        yield SdlError("rejectsId needs constraints, which say what is rejected", place)
    elif rejects.rejects_id:
        message = "an object cannot take its own rejected rows"
        yield SdlError(message if rejects is data else f"{rejects.label} would reject rows in turn", place)
    elif reason := rejects.frame_problem():
        yield SdlError(f"{rejects.label} cannot take rows: {reason}", place)
    elif rejects.default_save_mode in ("Ignore", "Merge"):
        message = f"with saveMode {rejects.default_save_mode}, {rejects.label} could lose rejected rows"
        yield SdlError(message, place, "give it saveMode = Append")
    elif not all(isinstance(a, FrameAction) for a in writers) or (not writers and dag.readers.get(data.id)):
        cause = "its files are copied whole" if writers else "no action writes this object"
        hint = "move constraints and rejectsId to the output of the action that reads it"
        yield SdlError(f"rows are rejected as they are written, but {cause}", place, hint)
    for writer in writers:
        if [reference.id for reference in writer.all_outputs].count(
            data.rejects_id.id
        ) > 1 and rejects is not data:
            message = f"{writer.label} would write {rejects.label} twice"
            yield SdlError(message, place, "give each output a rejects object of its own")
