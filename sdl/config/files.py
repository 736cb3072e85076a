"""Finds, merges and resolves the files of a config."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sdl import hocon
from sdl.config import masking
from sdl.config.diagnostics import ConfigError
from sdl.config.user_code import UserCode
from sdl.errors import SdlError, did_you_mean
from sdl.source import Source, Span

SUFFIXES = (".properties", ".json", ".conf")
"""From the lowest precedence to the highest."""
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


def read_config(
    locations: Sequence[Location],
    environment: str | None = None,
    overrides: Iterable[str | tuple[str, object]] = (),
) -> ConfigFiles:
    """A location is a file, a folder, or a mapping of values, which wins over files."""
    if not locations:
        raise _refusal("no config is given", "name a file or a folder")
    places = [Path(location) for location in locations if not isinstance(location, Mapping)]
    paths = config_paths(places)
    extra = [_environment_file(environment, places)] if environment else []
    paths = [path for path in paths if not any(path.samefile(file) for file in extra)]
    documents = [hocon.parse_file(path) for path in paths]
    documents += [hocon.parse(Source("values", _as_json(m))) for m in locations if isinstance(m, Mapping)]
    layers = [*documents, *map(hocon.parse_file, extra), *map(_override, overrides)]
    resolved = hocon.resolve(layers, os.environ)
    masking.learn(resolved.root)
    folders = [*(path.parent for path in paths), *(place for place in places if place.is_dir()), Path()]
    sources = [source for layer in layers for source in layer.sources]
    with_included = [path for source in sources if (path := Path(source.name)).is_file()]
    return ConfigFiles(resolved, documents, sources, with_included, UserCode(folders))


def config_paths(places: Iterable[str | Path]) -> list[Path]:
    """From the lowest precedence to the highest."""
    paths = _unique([file for place in places for file in _files_at(Path(place))])
    return sorted(paths, key=lambda path: SUFFIXES.index(path.suffix.lower()))


def split_locations(text: str) -> list[str]:
    """At commas, unless they are part of a path."""
    return [text] if os.path.exists(text) else [part.strip() for part in text.split(",") if part.strip()]


def _override(setting: str | tuple[str, object]) -> hocon.Document:
    """The text of a `-D`, or a key with a Python value."""
    if isinstance(setting, str):
        return hocon.parse_override(setting)
    return hocon.parse(Source("overrides", f"{setting[0]} = {_as_json(setting[1])}"))


def _as_json(values: Any) -> str:
    import json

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


def _files_at(place: Path) -> list[Path]:
    if str(place).startswith("cp:"):
        raise _refusal(f"{place} is on Java's classpath, which sdl lacks", "give the path of the file")
    if not place.exists():
        siblings = [str(path) for path in place.parent.glob("*")]
        raise _refusal(f'config location "{place}" not found', did_you_mean(str(place), siblings))
    files = list(_walk(place, set())) if place.is_dir() else [place]
    files = [file for file in files if file.suffix.lower() in SUFFIXES]
    if not files:
        raise _refusal(f'"{place}" holds no config', "config files end in .conf, .json or .properties")
    return files


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """A folder's own files in sorted order, then those of its subfolders."""
    if folder.resolve() in seen:
        return
    seen.add(folder.resolve())
    try:
        entries = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        raise _refusal(f'cannot list "{folder}": {error.strerror}') from error
    yield from (path for path in entries if not path.is_dir() and not _is_log4j_setup(path))
    for path in entries:
        if path.is_dir() and path.name != ENVIRONMENTS_FOLDER and not (path / DATA_MARKER).exists():
            yield from _walk(path, seen)


def _is_log4j_setup(path: Path) -> bool:
    return path.name.startswith("log4j") and path.suffix != ".conf"


def check_environment_name(name: str) -> None:
    if not name.replace("-", "").replace("_", "").isalnum():
        raise _refusal(f'"{name}" is not a name for an environment', "use letters, digits, - and _")


def _environment_file(name: str, places: list[Path]) -> Path:
    check_environment_name(name)
    folders = [place if place.is_dir() else place.parent for place in places]
    bases = [*folders, *(Path(os.path.normpath(folder / "..")) for folder in folders), Path()]
    candidates = [base / ENVIRONMENTS_FOLDER for base in bases]
    for folder in candidates:
        if (folder / f"{name}.conf").is_file():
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
        files = {os.path.realpath(span.source.name): span for span in spans} if len(spans) > 1 else {}
        if len(files) > 1:
            names = ";".join(span.source.name for span in files.values())
            message = f"the ID is defined in several files: {kind}~{id}={names}"
            hint = "keep one definition; to override an attribute, use -D or --env"
            yield SdlError(message, list(files.values())[1], hint, f"{kind}~{id}")
