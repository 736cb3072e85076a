"""Configs and selections that are well-formed, but would lose data."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence

from sdl.config import secrets
from sdl.dataobjects.base import DataObject
from sdl.errors import SdlError
from sdl.run.dag import Dag
from sdl.storage.location import canonical


def target_problems(
    dag: Dag, objects: Sequence[DataObject], protected: Mapping[str, str]
) -> Iterator[SdlError]:
    """A target's folder holds nothing else. `protected` says what lies at other paths."""
    uris = {obj.id: obj.uri for obj in objects if obj.uri and not secrets.is_pending(obj.uri)}
    paths = {id: canonical(uri) for id, uri in uris.items()}
    places = sorted(
        [
            *((canonical(path), what) for path, what in protected.items()),
            *((paths[obj.id], f"the data of {obj.label}") for obj in objects if obj.id in paths),
        ]
    )
    reported: set[str] = set()
    for target in objects:
        path = paths.get(target.id)
        if path is None or path in reported or not dag.writers.get(target.id):
            continue
        first = bisect_left(places, (path, ""))
        for other, what in places[first : first + 2]:
            if other.startswith(path) and what != f"the data of {target.label}":
                reported.add(path)
                message = f"the target's path holds {what}"
                yield SdlError(
                    message, target.span_of("path"), "give the target a folder of its own", target.label
                )
                break


def name_clashes(objects: Iterable[DataObject]) -> Iterator[SdlError]:
    views: dict[str, DataObject] = {}
    for obj in objects:
        other = views.setdefault(obj.id.replace("-", "_"), obj)
        if other is not obj:
            message = f"{other.label} has the same name in SQL, where - becomes _"
            yield SdlError(message, obj.origin.span, "rename one of them", obj.label)


def selection_problems(dag: Dag) -> Iterator[SdlError]:
    for action in dag.actions.values():
        for output in action.all_outputs:
            writers = dag.writers[output.id]
            replaces = action.write_mode(output.target).startswith("Overwrite")
            if replaces and len(writers) > 1 and not output.target.partition_columns:
                others = [id for id in writers if id != action.id]
                later = dag.with_downstream([action.id])
                if lost := [id for id in others if id not in later]:
                    message = f"it would overwrite what {lost[0]} writes to {output.target.label} in this run"
                    hint = "set saveMode = Append, unite the rows in one action, or select only one of them"
                    yield SdlError(message, output.id.span, hint, action.label)
                    return
        for input in action.inputs if action.consumes_inputs else ():
            earlier = dag.with_upstream([action.id])
            if unfinished := [id for id in dag.readers[input.id] if id not in earlier]:
                message = (
                    f"it would delete the files of {input.target.label}, which {unfinished[0]} reads too"
                )
                yield SdlError(
                    message, input.id.span, "let the other action read this one's output", action.label
                )
