"""Finds the config that an opened file belongs to."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec

from sdl.config.files import ENVIRONMENTS_FOLDER, default_locations, duplicate_ids, split_locations
from sdl.errors import SdlError
from sdl.hocon.includes import SUFFIXES
from sdl.lsp.project import Project, Setup
from sdl.run.pipeline import REQUIRED_SECTIONS, SECTIONS


class Options(msgspec.Struct, forbid_unknown_fields=True):
    """The editor's initialization options."""

    config: list[str] | str = []
    env: str | None = None
    overrides: list[str] = []
    master: str | None = None

    def setup(self, folder: Path, config: list[str], file: Path) -> Setup:
        env = file.stem if file.parent.name == ENVIRONMENTS_FOLDER and file.suffix == ".conf" else self.env
        return Setup(folder, tuple(config), env or None, tuple(self.overrides), self.master or None)


def project_of(
    file: Path, workspace: Path | None, options: Options, project: Callable[[Setup], Project]
) -> Project | None:
    for setup in _stated(file, workspace, options):
        candidate = project(setup)
        if isinstance(candidate.latest, SdlError) or candidate.uses(str(file)):
            return candidate
    top = workspace or file.parent
    guesses = (project(options.setup(top, config, file)) for config in _guesses(file, top))
    best, best_rank = None, 0
    for guess in guesses:
        if (rank := _plausibility(guess, file)) > best_rank:
            best, best_rank = guess, rank
        if rank == _WHOLE:
            break
    return best


def _stated(file: Path, workspace: Path | None, options: Options) -> Iterator[Setup]:
    """By the options, and then as `sdl lint` would find it in each folder above the file."""
    if options.config:
        config = split_locations(options.config) if isinstance(options.config, str) else options.config
        yield options.setup(workspace or Path.cwd(), config, file)
    for folder in file.parents:
        config = default_locations(folder)
        # A `feeds` without a config is some other program's folder.
        if config and all(_holds_config(folder / place, file) for place in config):
            yield options.setup(folder, config, file)


def _holds_config(place: Path, opened: Path) -> bool:
    return opened.is_relative_to(place) or place.is_file() or any(place.rglob("*.conf"))


def _guesses(file: Path, top: Path) -> Iterator[list[str]]:
    """The widest first. The workspace is not taken whole, as it holds data and other programs' JSON."""
    folders = [folder for folder in reversed(file.parents) if top in folder.parents]
    beside = sorted(path.name for path in top.glob("*.conf"))
    others = sorted({path.parent for path in top.glob("[!.]*/*.conf")} - {*folders})
    places = [os.path.relpath(f, top) for f in (*folders, *others) if f.name != ENVIRONMENTS_FOLDER]
    yield from [beside] if len(beside) > 1 else ()
    yield from ([place] for place in (*places, *beside))
    if file.suffix in SUFFIXES:
        yield [os.path.relpath(file, top)]


_FOREIGN, _PARTIAL, _AMBIGUOUS, _WHOLE = range(4)


def _plausibility(project: Project, file: Path) -> int:
    """A folder of separate configs shows by IDs that several files define."""
    try:
        files = project.read()
    except SdlError:
        return _FOREIGN
    # Only validation comes upon the files that values name.
    if not ((file.suffix in SUFFIXES or project.latest) and project.uses(str(file))):
        return _FOREIGN
    if any(any(duplicate_ids(files.documents, name, "")) for name in SECTIONS):
        return _AMBIGUOUS
    if all(name in files.resolved.root.fields for name in REQUIRED_SECTIONS):
        return _WHOLE
    return _PARTIAL if any(looks_like_config(source.text) for source in files.sources) else _FOREIGN


def looks_like_config(text: str) -> bool:
    """Other programs have `.conf` files too."""
    return re.search(rf'(?m)^[ \t]*"?(?:{"|".join(SECTIONS)})"?[ \t]*[{{.=:]', text) is not None
