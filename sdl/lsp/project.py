"""One config, checked again whenever its files change."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import chdir, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from sdl import hocon
from sdl.columns.declared import declared_columns
from sdl.columns.links import NOTHING_KNOWN, Columns
from sdl.columns.survey import Survey
from sdl.config import masking
from sdl.config.diagnostics import ConfigError
from sdl.config.files import ConfigFiles, environment_folders, read_config
from sdl.config.memory import Memory
from sdl.dataobjects.base import DataObject
from sdl.errors import SdlError
from sdl.hocon.includes import SUFFIXES
from sdl.logs import log
from sdl.lsp.haste import HastyCache
from sdl.lsp.outline import Outline, outlines_of
from sdl.lsp.slots import Slot
from sdl.run.columns import columns_of, has_sensitive_columns, schemas_file
from sdl.run.pipeline import Pipeline, all_problems, validate
from sdl.source import Source


class Setup(NamedTuple):
    """The arguments of the `sdl lint` that the server stands in for."""

    folder: Path
    """The working directory."""
    config: tuple[str, ...]
    env: str | None = None
    overrides: tuple[str, ...] = ()
    master: str | None = None


def check_failed(error: Exception) -> SdlError:
    """For an error that nobody has foreseen."""
    log.critical("checking the config failed", exc_info=error)
    hint = "sdl lint may tell more; the server's log has the traceback"
    return SdlError(f"checking failed: {type(error).__name__}: {error}", hint=hint)


class Project:
    def __init__(self, setup: Setup, unsaved: Mapping[str, str]) -> None:
        """`unsaved` are the editor's texts by real path; `edit` tells of each change."""
        self.setup = setup
        self._unsaved = unsaved
        self.memory, self.column_cache = Memory(), HastyCache()
        self._latest: Version | SdlError | None = None
        for path, text in self._unsaved.items():
            self.memory.disk.edit(path, text)

    def edit(self, path: str, text: str | None) -> None:
        self.memory.disk.edit(path, text)
        if self.uses(path) or self.uses(str(Path(path).parent)):
            self._latest = None

    def refresh(self) -> bool:
        """Whether a saved file has changed."""
        if has_changed := self.memory.disk.refresh():
            self._latest = None
        return has_changed

    def uses(self, path: str) -> bool:
        return self.memory.disk.has_consulted(path)

    def path_of(self, source: Source) -> str | None:
        """None for a text that is no file, such as an override."""
        path = self.memory.disk.real(self.setup.folder / source.name)
        return path if self.uses(path) else None

    def read(self) -> ConfigFiles:
        setup = self.setup
        self._latest = None
        with chdir(setup.folder):
            return read_config(setup.config, setup.env, setup.overrides, self.memory)

    @property
    def latest(self) -> Version | SdlError:
        """An error where not even the files were found."""
        if self._latest is None:
            try:
                with chdir(self.setup.folder):
                    self._latest = Version(self, validate(self.read(), master=self.setup.master))
            except SdlError as error:
                error.span = error.span and error.span.in_file()
                self._latest = error
            except Exception as error:
                self.memory.readings.clear()
                self._latest = check_failed(error)
        return self._latest

    @property
    def is_complete(self) -> bool:
        return not isinstance(self._latest, Version) or self._latest.is_complete

    def problems(self, in_haste: bool = False) -> Sequence[SdlError]:
        """In haste, each call makes one round of checks, until it `is_complete`."""
        is_new = self._latest is None
        if isinstance(latest := self.latest, Version):
            if not (in_haste and is_new):
                with chdir(self.setup.folder):
                    latest.check_on(to_the_end=not in_haste)
            return latest.problems
        return latest.problems if isinstance(latest, ConfigError) else [latest]

    @contextmanager
    def trying(self, texts: Mapping[str, str]) -> Iterator[None]:
        """With these texts for a while. It spoils the version at hand."""
        try:
            for path, text in texts.items():
                self.edit(path, text)
            yield
        finally:
            for path in texts:
                self.edit(path, self._unsaved.get(path))


class Version:
    """The config as it is now. Use it in the project's working directory."""

    def __init__(self, project: Project, pipeline: Pipeline) -> None:
        self.project = project
        self.pipeline = pipeline
        self.root = Slot.top(pipeline.files.resolved.root)
        self._disk = project.memory.disk
        self._disk.consult([schemas_file(pipeline)])
        self._keep(*project.column_cache.round(pipeline, is_first=True))

    def _keep(self, problems: Sequence[SdlError], is_complete: bool) -> None:
        # Masked at once, as reading another project makes masking forget the credentials of this one.
        self.problems, self.is_complete = list(map(masking.scrub, problems)), is_complete

    def check_on(self, to_the_end: bool) -> None:
        """Adds the problems of columns that were left for later."""
        if not self.is_complete:
            pipeline, cache = self.pipeline, self.project.column_cache
            self.project.memory.learn_credentials(pipeline.files.resolved.root)
            found = (
                (all_problems(pipeline, cache), True) if to_the_end else cache.round(pipeline, is_first=False)
            )
            self._keep(*found)

    def survey(self, action_ids: Iterable[str]) -> Survey:
        """Of these actions and those before them."""
        pipeline = self.pipeline
        traces = has_sensitive_columns(pipeline)  # As lint has them, so that they share the cache.
        return columns_of(pipeline, self.project.column_cache, traces, pipeline.dag.with_upstream(action_ids))

    def columns(self, object_id: str) -> Columns:
        if object_id in self.pipeline.data_objects:
            return self.survey(self.pipeline.dag.writers.get(object_id, ())).objects[object_id]
        flawed = self.project.memory.readings.get(f"{DataObject.kind}~{object_id}")
        data = flawed and flawed.entity
        return declared_columns(data) if isinstance(data, DataObject) else NOTHING_KNOWN

    @cached_property
    def masked_values(self) -> Any:
        return masking.masked_values(self.pipeline.files.resolved.root)

    @cached_property
    def _environment_files(self) -> list[Path]:
        """Of all environments, as each may override or use what is renamed."""
        places = [Path(place) for place in self.project.setup.config]
        return [path for folder in environment_folders(places) for path in sorted(folder.glob("*.conf"))]

    @cached_property
    def _files(self) -> list[Path]:
        own = [Path(document.sources[0].name) for document in self.pipeline.files.documents]
        return list({self._disk.real(path): path for path in (*own, *self._environment_files)}.values())

    def outlines(self) -> Iterator[Outline]:
        """A file that is included in several places has one for each."""
        for path in self._files:
            yield from self._outlines_from(path)

    def _outlines_from(self, path: Path) -> list[Outline]:
        return self._disk.kept((Outline, path), lambda: outlines_of(path, self._disk))

    def written(self, path: str) -> tuple[Source, Outline | None]:
        if outline := self.outline(path):
            return outline.source, outline
        return Source(path, self._disk.text(Path(path))), None

    def outline(self, path: str) -> Outline | None:
        """None if the file is no config."""
        for document in self.pipeline.files.documents:
            if any(self._disk.real(source.name) == path for source in document.sources):
                outlines = iter(self._outlines_from(Path(document.sources[0].name)))
                break
        else:
            outlines = self.outlines() if path.endswith(SUFFIXES) else iter(())
        return next((found for found in outlines if self._disk.real(found.source.name) == path), None)

    def roots(self) -> Iterator[Slot]:
        """The values in this environment, then those in none and in each."""
        yield self.root
        documents = self.pipeline.files.documents
        if self.project.setup.env or self.project.setup.overrides:
            yield Slot.top(hocon.resolve(documents, os.environ).root)
        for path in self._environment_files:
            yield Slot.top(hocon.resolve([*documents, hocon.parse_file(path, self._disk)], os.environ).root)
