"""Finds, merges and resolves the files of a config."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from sdl import hocon
from sdl.config import masking
from sdl.config.diagnostics import ConfigError
from sdl.config.user_code import UserCode
from sdl.disk import SAVED, Disk
from sdl.errors import SdlError, did_you_mean
from sdl.hocon.includes import SUFFIXES
from sdl.source import Source, Span

if TYPE_CHECKING:
    from sdl.config.memory import Memory

ENVIRONMENTS_FOLDER = "envConfig"
DATA_MARKER = ".sdl-data"
"""A folder with this entry holds data that `sdl` wrote, so its JSON files are not config."""

Location = str | os.PathLike[str] | Mapping[str, Any]


class ConfigFiles(NamedTuple):
    resolved: hocon.Resolved
    documents: list[hocon.Document]
    """The project's own, without the environment's file and the overrides."""
    sources: list[Source]
    paths: list[Path]
    user_code: UserCode
    memory: Memory | None


def read_config(
    locations: Sequence[Location],
    environment: str | None = None,
    overrides: Iterable[str | tuple[str, object]] = (),
    memory: Memory | None = None,
) -> ConfigFiles:
    """A location is a file, a folder, or a mapping of values, which wins over files.

    With a `memory`, both this and validation reuse what has not changed since the last time.
    """
    if not locations:
        raise _refusal("no config is given", "name a file or a folder")
    places = [Path(location) for location in locations if not isinstance(location, Mapping)]
    disk, parse_file = (memory.disk, memory.parse_file) if memory else (SAVED, hocon.parse_file)
    paths, extra, folders = disk.kept((*places, environment), lambda: _layout(places, environment, disk))
    documents = [parse_file(path) for path in paths]
    documents += [hocon.parse(Source("values", _as_json(m))) for m in locations if isinstance(m, Mapping)]
    layers = [*documents, *map(parse_file, extra), *map(_override, overrides)]
    resolved = hocon.resolve(layers, os.environ, memory.resolutions if memory else None)
    (memory.learn_credentials if memory else masking.learn)(resolved.root)
    sources = [source for layer in layers for source in layer.sources]
    included = (source for layer in layers for source in layer.sources[1:])
    with_included = [*paths, *extra, *(Path(source.name) for source in included)]
    user_code = UserCode(folders, may_run=memory is None)
    return ConfigFiles(resolved, documents, sources, with_included, user_code, memory)


def _layout(
    places: list[Path], environment: str | None, disk: Disk
) -> tuple[list[Path], list[Path], list[Path]]:
    """The project's own files, that of the environment if any, and the folders for Python code."""
    paths = config_paths(places, disk)
    extra = [_environment_file(environment, places, disk)] if environment else []
    paths = [path for path in paths if not any(disk.real(path) == disk.real(file) for file in extra)]
    folders = [*(path.parent for path in paths), *(place for place in places if place.is_dir()), Path()]
    return paths, extra, list(dict.fromkeys(folders))


def config_paths(places: Iterable[str | Path], disk: Disk = SAVED) -> list[Path]:
    """From the lowest precedence to the highest."""
    paths = _unique([file for place in places for file in _files_at(Path(place), disk)])
    return sorted(paths, key=lambda path: SUFFIXES.index(path.suffix.lower()))


def default_locations(folder: Path = Path()) -> list[str]:
    """What counts as the config of a working directory, if no argument names one."""
    named = split_locations(os.environ.get("SDL_CONFIGURATION", ""))
    return (
        named or [location for location in ("feeds", "application.conf") if (folder / location).exists()][:1]
    )


def split_locations(text: str) -> list[str]:
    """At commas, unless they are part of a path."""
    return [text] if os.path.exists(text) else [part.strip() for part in text.split(",") if part.strip()]


def _override(setting: str | tuple[str, object]) -> hocon.Document:
    """The text of a `-D`, or a key with a Python value."""
    if isinstance(setting, str):
        return hocon.parse_override(setting)
    return hocon.parse(Source("overrides", f"{setting[0]} = {_as_json(setting[1])}"))


def _as_json(values: Any) -> str:
    def unquoted(value: Any) -> Any:
        # pyhocon keeps the quotes around a key that holds a dot.
        if isinstance(value, Mapping):
            return {key.strip('"'): unquoted(item) for key, item in value.items()}
        return [unquoted(item) for item in value] if isinstance(value, list | tuple) else value

    plain = values.as_plain_ordered_dict() if hasattr(values, "as_plain_ordered_dict") else values
    return json.dumps(unquoted(plain), indent=2, default=str)


def _unique(paths: list[Path]) -> list[Path]:
    """A file that is named twice counts where it is named last."""
    return list({path.resolve(): path for path in reversed(paths)}.values())[::-1]


def _files_at(place: Path, disk: Disk) -> list[Path]:
    if str(place).startswith("cp:"):
        raise _refusal(f"{place} is on Java's classpath, which sdl lacks", "give the path of the file")
    if not disk.exists(place):
        siblings = [str(path) for path in place.parent.glob("*")]
        raise _refusal(f'config location "{place}" not found', did_you_mean(str(place), siblings))
    files = list(_walk(place, set(), disk)) if place.is_dir() else [place]
    files = [file for file in files if file.suffix.lower() in SUFFIXES]
    if not files:
        raise _refusal(f'"{place}" holds no config', "config files end in .conf, .json or .properties")
    return files


def _walk(folder: Path, seen: set[Path], disk: Disk) -> Iterator[Path]:
    """A folder's own files in sorted order, then those of its subfolders."""
    if folder.resolve() in seen:
        return
    seen.add(folder.resolve())
    try:
        entries = sorted(path for path in disk.entries(folder) if not path.name.startswith("."))
    except OSError as error:
        raise _refusal(f'cannot list "{folder}": {error.strerror}') from error
    yield from (path for path in entries if not path.is_dir() and not _is_log4j_setup(path))
    for path in entries:
        if path.is_dir() and path.name != ENVIRONMENTS_FOLDER and not (path / DATA_MARKER).exists():
            yield from _walk(path, seen, disk)


def _is_log4j_setup(path: Path) -> bool:
    return path.name.startswith("log4j") and path.suffix != ".conf"


def check_environment_name(name: str) -> None:
    if not name.replace("-", "").replace("_", "").isalnum():
        raise _refusal(f'"{name}" is not a name for an environment', "use letters, digits, - and _")


def environment_folders(places: list[Path]) -> list[Path]:
    folders = [place if place.is_dir() else place.parent for place in places]
    bases = [*folders, *(Path(os.path.normpath(folder / "..")) for folder in folders), Path()]
    return [base / ENVIRONMENTS_FOLDER for base in bases]


def _environment_file(name: str, places: list[Path], disk: Disk) -> Path:
    check_environment_name(name)
    candidates = environment_folders(places)
    for folder in candidates:
        if disk.is_file(folder / f"{name}.conf"):
            return folder / f"{name}.conf"
    known = sorted({file.stem for folder in candidates for file in folder.glob("*.conf")})
    hint = f"the environments are {', '.join(known)}" if known else "create it in or beside the config folder"
    raise _refusal(f"{ENVIRONMENTS_FOLDER}/{name}.conf not found", did_you_mean(name, known) or hint)


def _refusal(message: str, hint: str | None = None) -> ConfigError:
    return ConfigError([SdlError(message, hint=hint)])


def duplicate_ids(documents: list[hocon.Document], section: str, kind: str) -> Iterator[SdlError]:
    places: dict[str, list[Span]] = {}
    for document in documents:
        for id, span in document.keys_under(section).items():
            places.setdefault(id, []).append(span)
    for id, spans in places.items():
        # A file that lies in the folder and is included too defines its IDs once.
        files = {span.source.disk.real(span.source.name): span for span in spans} if len(spans) > 1 else {}
        if len(files) > 1:
            names = ";".join(span.source.name for span in files.values())
            message = f"the ID is defined in several files: {kind}~{id}={names}"
            hint = "keep one definition; to override an attribute, use -D or --env"
            yield SdlError(message, list(files.values())[1], hint, f"{kind}~{id}")
