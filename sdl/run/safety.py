"""Configs and selections that are well-formed, but would lose data."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from glob import has_magic
from itertools import product

from sdl.actions.base import Action
from sdl.config import secrets
from sdl.config.model import Ref
from sdl.dataobjects.base import DataObject
from sdl.dataobjects.files.base import FileDataObject
from sdl.errors import SdlError
from sdl.run.dag import Dag
from sdl.storage.location import canonical


def target_problems(
    dag: Dag,
    objects: Sequence[DataObject],
    protected: Mapping[str, str],
    canonical: Callable[[str], str] = canonical,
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
    by_id = {obj.id: obj for obj in objects}  # A reference of the wrong kind has no target.
    for action in dag.actions.values():
        for source, output in product(action.inputs, action.all_outputs):
            if source.id != output.id and {source.id, output.id} <= paths.keys():
                reach, path = paths[source.id], paths[output.id]
                read, written = by_id[source.id], by_id[output.id]
                if path not in reported and _reaches(reach, path) and _alike(read, written):
                    message = f"the path of {read.label} takes in the files of {written.label}"
                    hint = "move the target, or the action would read or replace its own files"
                    yield SdlError(message, output.id.span, hint, action.label)


def _reaches(source: str, folder: str) -> bool:
    """Whether a read of the source, which may be a pattern, gets to files in the folder."""
    patterns, names = source.split("/")[:-1], folder.split("/")[:-1]
    for pattern, name in zip(patterns, names, strict=False):
        if pattern == "**":
            return True
        if pattern != name and not (has_magic(pattern) and fnmatchcase(name, pattern)):
            return False
    return all("=" in name for name in names[len(patterns) :])


def _alike(first: DataObject, second: DataObject) -> bool:
    """Whether one file can belong to both."""
    patterns = [obj.file_pattern for obj in (first, second) if isinstance(obj, FileDataObject)]
    return len(patterns) == 2 and (patterns[0] == patterns[1] or "*" in patterns)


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
    if any(action.consumed_input for action in dag.actions.values()):
        yield from _consumption_problems(dag)


def _consumption_problems(dag: Dag) -> Iterator[SdlError]:
    """Two objects with one path count as one."""
    readers: dict[str, list[tuple[Action, Ref[DataObject]]]] = defaultdict(list)
    for action in dag.actions.values():
        for input in action.inputs:
            readers[canonical(input.target.uri) if input.target.uri else input.id].append((action, input))
    for group in readers.values():
        for action, input in group:
            if len(group) == 1 or input.target is not action.consumed_input:
                continue
            earlier = dag.with_upstream([action.id])
            for other, read in group:
                if other.id not in earlier and (read.id == input.id or _alike(read.target, input.target)):
                    message = f"it would delete the files of {input.target.label}, which {other.id} reads too"
                    hint = "let the other action read this one's output"
                    yield SdlError(message, input.id.span, hint, action.label)
                    break
