"""Who calls which handler, and what only the whole config tells about that."""

from collections.abc import Collection, Iterable, Iterator, Mapping

from sdl.actions.base import Action
from sdl.dataobjects.base import DataObject, FrameTarget
from sdl.errors import SdlError, did_you_mean
from sdl.handlers.alert import Alert
from sdl.handlers.base import Handler, HandlerCall
from sdl.handlers.templates import named_actions
from sdl.run.dag import Dag
from sdl.run.job import Job
from sdl.run.settings import Global


def calls_of(settings: Global, dag: Dag, jobs: Iterable[Job]) -> Iterator[tuple[str, HandlerCall]]:
    """Each with the label of its owner."""
    yield from (("global", call) for call in (*settings.on_failure, *settings.on_success))
    callers: list[Action | Job] = [*dag.actions.values(), *jobs]
    for caller in callers:
        yield from ((caller.label, call) for call in (*caller.on_failure, *caller.on_success))


def handler_problems(
    calls: Iterable[tuple[str, HandlerCall]], handlers: Iterable[Handler], ids: Collection[str]
) -> Iterator[SdlError]:
    """`ids` are those of all actions, broken ones too."""
    for owner, call in calls:
        for problem in call.parameter_problems() if hasattr(call.id, "target") else ():
            problem.owner = owner
            yield problem
    for handler in handlers:
        for template in handler.templates if isinstance(handler, Alert) else ():
            for id in named_actions(template):
                if id not in ids:
                    yield SdlError(
                        f"key not found: Action~{id}", id.span, did_you_mean(id, ids), handler.label
                    )


def log_problems(
    settings: Global, objects: Mapping[str, DataObject], ids: Collection[str]
) -> Iterator[SdlError]:
    """Of the objects that receive facts. `ids` are those of all data objects, broken ones too."""
    listened = [id for listener in settings.state_listeners for id in listener.written_ids.values()]
    for id in listened:
        if id not in ids:
            yield SdlError(f"key not found: DataObject~{id}", id.span, did_you_mean(id, ids), "global")
        elif id in objects and not isinstance(objects[id], FrameTarget):
            yield SdlError(f"rows cannot be written to DataObject~{id}", id.span, owner="global")
    for id in (*listened, *([settings.audit_id.id] if settings.audit_id else [])):
        if id in objects and (reason := objects[id].frame_problem()):
            yield SdlError(f"rows cannot be written to DataObject~{id}: {reason}", id.span, owner="global")
