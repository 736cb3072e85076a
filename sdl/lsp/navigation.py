"""Definitions, references and renaming, for IDs and for the keys that substitutions name."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from sdl.config.diagnostics import severity
from sdl.config.sections import ID_PATTERN
from sdl.errors import SdlError
from sdl.hocon import Object
from sdl.hocon.combine import KeyPath
from sdl.lsp.cursor import substituted
from sdl.lsp.mentions import Mention, mentions_in
from sdl.lsp.outline import unquoted
from sdl.lsp.project import Version
from sdl.lsp.slots import TOP_SHAPES
from sdl.run.columns import schemas_file
from sdl.run.pipeline import SECTIONS
from sdl.source import Source, Span, replace_ranges
from sdl.transformers.base import view_name

Edit = tuple[Span, str]


def is_id(path: KeyPath) -> bool:
    return len(path) == 2 and path[0] in SECTIONS


def definitions(version: Version, path: KeyPath) -> list[Span]:
    """For an entity, where it gets its type; for any other key, the one that wins."""
    slot = version.root.at(path)
    if slot.value is None or slot.parent is None or not isinstance(slot.parent.value, Object):
        return [mention.span for mention in _unique(version, _keys(version, path))]
    last = unquoted(slot.parent.value.key_span(path[-1])).in_file()
    if not is_id(path) and version.project.path_of(last.source):
        return [last]
    keys = [mention.span for mention in _unique(version, _keys(version, path))]
    typed = slot.fields["type"].span.in_file() if "type" in slot.fields else last
    before = [key for key in keys if key.source.name == typed.source.name and key.start <= typed.start]
    return before[-1:] or keys[:1] or [last]


def references(version: Version, path: KeyPath) -> list[Mention]:
    """With the definitions. Those in the files of other environments count too."""
    found = list(_keys(version, path))
    for outline in version.outlines():
        for substitution in outline.substitutions:
            found += substituted(version.root, substitution) if path[-1] in substitution.path else ()
    for root in version.roots() if is_id(path) else ():
        found += mentions_in(root, path[-1])
    return _unique(version, (mention for mention in found if mention.path == path))


def _keys(version: Version, path: KeyPath) -> Iterator[Mention]:
    for outline in version.outlines():
        for field in (field for field in outline.fields if path[-1] in field.keys):
            yield from (Mention(path, span, is_definition=True) for own, span in field.named() if own == path)


def _unique(version: Version, mentions: Iterable[Mention]) -> list[Mention]:
    by_place = {(version.project.path_of(m.span.source) or "", m.span.start): m for m in mentions}
    return [mention for (file, _), mention in sorted(by_place.items(), key=lambda pair: pair[0]) if file]


def require_renamable(version: Version, path: KeyPath) -> None:
    if path[0] in TOP_SHAPES and not is_id(path):
        raise SdlError(f'"{path[-1]}" is neither an ID nor a variable')
    if not any(_keys(version, path)):
        raise SdlError(f'no config file defines "{".".join(path)}" by this name')


def rename(version: Version, path: KeyPath, name: str) -> list[Edit]:
    """Refuses if the config would have more errors, or another meaning. Finding out spoils the version."""
    require_renamable(version, path)
    if not re.fullmatch(ID_PATTERN, name):
        raise SdlError(f'"{name}" is not a valid name', hint="use letters, digits, - and _")
    if name == path[-1]:
        return []
    if any(_keys(version, (*path[:-1], name))) or version.root.at((*path[:-1], name)).value:
        raise SdlError(f'"{name}" exists already')
    if errors := [error for document in version.pipeline.files.documents for error in document.errors]:
        raise SdlError(f"a syntax error may hide some uses: {errors[0]}")
    edits = [(m.span, view_name(name) if m.is_view else name) for m in _spelled_out(version, path)]
    exported = _exported_entries(version, path, name)
    _require_harmless(version, edits, (*path[:-1], name))
    return edits + exported


def _exported_entries(version: Version, path: KeyPath, name: str) -> list[Edit]:
    """Without its entry in the export of schemas, a source's columns would go unchecked."""
    file = schemas_file(version.pipeline)
    if not (is_id(path) and path[0] == "dataObjects" and file.is_file()):
        return []
    try:
        source = Source(str(file), version.project.memory.disk.text(file))
    except (OSError, UnicodeError):
        return []  # A diagnostic tells of it.
    entries = {key[1]: key.span(1) for key in re.finditer(r'"([\w-]+)"\s*:\s*\[', source.text)}
    if path[-1] not in entries or name in entries:
        return []
    return [(source.locate(*entries[path[-1]]), name)]


def _spelled_out(version: Version, path: KeyPath) -> list[Mention]:
    return list(filter(_is_spelled_out, references(version, path)))


def _is_spelled_out(mention: Mention) -> bool:
    """It is not if it is put together, as by `~{id}`."""
    source, start, end = mention.span
    return view_name(source.text[start:end]).lower() == view_name(mention.path[-1]).lower()


def _require_harmless(version: Version, edits: list[Edit], new: KeyPath) -> None:
    project = version.project
    by_file: dict[str, list[Edit]] = defaultdict(list)
    for edit in edits:
        by_file[project.path_of(edit[0].source) or ""].append(edit)
    texts = {}
    for path, own in by_file.items():
        source = own[0][0].source
        fills = [(span.start, span.end, text) for span, text in own]
        texts[path], _ = replace_ranges(source.text, source.locate, fills)
    before = Counter(map(_line_of, project.problems()))
    with project.trying(texts):
        for problem in project.problems():
            before[_line_of(problem)] -= 1
            if before[_line_of(problem)] < 0 and severity(problem) == "error":
                raise SdlError(f"the new name would cause an error: {problem}")
        uses = len(_spelled_out(after, new)) if isinstance(after := project.latest, Version) else 0
    # No error shows where a WITH or an alias takes over a use, or a variable hides one of the environment.
    if uses < len(edits) or (uses > len(edits) and not is_id(new)):
        raise SdlError(f'"{new[-1]}" is in use for something else, so the config would change its meaning')


def _line_of(problem: SdlError) -> object:
    """Renaming changes messages and columns, but no line."""
    span = problem.span
    return span and (span.source.name, span.source.line_and_column(span.start)[0])


def consequence(path: KeyPath) -> str | None:
    """What renaming does beyond the config."""
    if not (is_id(path) and path[0] in ("dataObjects", "actions", "jobs")):
        return None
    return (
        f'Stored data and state stay under the ID "{path[-1]}": a path or a table that is named with ~{{id}} '
        "will be a new one. Python code that names the ID is not changed."
    )
