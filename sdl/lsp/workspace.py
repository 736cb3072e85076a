"""The files that are open in the editor, the projects that they belong to, and their diagnostics."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote
from weakref import WeakKeyDictionary

from lsprotocol import types
from pygls.uris import to_fs_path
from pygls.workspace import PositionCodec

from sdl.config.diagnostics import severity
from sdl.config.masking import mask
from sdl.config.user_code import NotRun
from sdl.errors import SdlError
from sdl.hocon.includes import SUFFIXES
from sdl.lsp.discovery import Options, looks_like_config, project_of
from sdl.lsp.positions import Lines
from sdl.lsp.project import Project, Setup
from sdl.source import Source, Span

_START = types.Range(types.Position(0, 0), types.Position(0, 0))
_SEVERITIES = {"error": types.DiagnosticSeverity.Error, "warning": types.DiagnosticSeverity.Warning}


class Workspace:
    """Files go by their real paths."""

    def __init__(self, folders: Iterable[str], options: Options, codec: PositionCodec) -> None:
        self.texts: dict[str, str] = {}
        self._folders = [Path(os.path.realpath(path)) for uri in folders if (path := to_fs_path(uri))]
        self._options = options
        self._codec = codec
        self._uris: dict[str, str] = {}
        self._owners: dict[str, Project | None] = {}
        self._projects: dict[Setup, Project] = {}
        self._lines: WeakKeyDictionary[Source, Lines] = WeakKeyDictionary()

    def path(self, uri: str) -> str:
        """A text that has no file yet counts as one in the workspace."""
        home = self._folders[0] if self._folders else Path.cwd()
        path = to_fs_path(uri) or home / f"{quote(uri, safe='')}.conf"
        return os.path.realpath(str(path).replace("\0", ""))

    def uri(self, path: str) -> str:
        return self._uris.get(path) or Path(path).as_uri()

    def edit(self, uri: str, text: str | None) -> None:
        """None closes the file."""
        path = self.path(uri)
        if text is None:
            self.texts.pop(path, None)
            self._owners.pop(path, None)
        else:
            self.texts[path], self._uris[path] = text, uri
            if self._owners.get(path) is None and path.endswith(SUFFIXES) and looks_like_config(text):
                self._owners.pop(path, None)
        for project in self._projects.values():
            project.edit(path, text)

    def edited(self, uri: str, changes: Iterable[types.TextDocumentContentChangeEvent]) -> str:
        """The server asks for whole texts, but some clients send ranges all the same."""
        text = self.texts.get(self.path(uri), "")
        for change in changes:
            if isinstance(change, types.TextDocumentContentChangePartial):
                start, end = map(Lines(text, self._codec).offset, (change.range.start, change.range.end))
                text = text[:start] + change.text + text[end:]
            else:
                text = change.text
        return text

    def refresh(self) -> bool:
        """Whether a saved file has changed."""
        return any([project.refresh() for project in self._projects.values()])  # noqa: C419

    def reconsider(self) -> None:
        """Saving may have changed which config a file belongs to."""
        self._owners.clear()

    def project(self, path: str) -> Project | None:
        if path not in self._owners:
            file = Path(path)
            folder = max((f for f in self._folders if file.is_relative_to(f)), default=None)
            self._owners[path] = project_of(file, folder, self._options, self._project_for)
        users = (project for project in self._owners.values() if project and project.uses(path))
        return self._owners[path] or next(users, None)

    def _project_for(self, setup: Setup) -> Project:
        if setup not in self._projects:
            self._projects[setup] = Project(setup, self.texts)
        return self._projects[setup]

    def lines(self, source: Source) -> Lines:
        if source not in self._lines:
            self._lines[source] = Lines(source.text, self._codec)
        return self._lines[source]

    def range(self, span: Span) -> types.Range:
        return self.lines(span.source).range(span.start, span.end)

    @property
    def is_complete(self) -> bool:
        """Whether the last diagnostics were all."""
        return all(project.is_complete for project in self._projects.values())

    def diagnostics(self) -> dict[str, list[types.Diagnostic]]:
        """By URI, for all files of the projects that have a file open. The other projects are let go."""
        opened: dict[Project, list[str]] = defaultdict(list)
        for path in self.texts:
            if project := self.project(path):
                opened[project].append(path)
        self._projects = {project.setup: project for project in opened}
        found: dict[str, dict[object, types.Diagnostic]] = defaultdict(dict)
        for project, paths in opened.items():
            for problem in project.problems(in_haste=True):
                own = problem.span and project.path_of(problem.span.source)
                diagnostic = self.diagnostic(problem, is_placed=bool(own))
                for path in [own] if own else paths:
                    found[self.uri(path)][repr(diagnostic.range), diagnostic.message] = diagnostic
        return {uri: list(unique.values()) for uri, unique in found.items()}

    def diagnostic(self, problem: SdlError, is_placed: bool = True) -> types.Diagnostic:
        is_notice = isinstance(problem, NotRun)
        return types.Diagnostic(
            self.range(problem.span) if problem.span and is_placed else _START,
            mask("\n".join(filter(None, (problem.headline, problem.hint)))),
            types.DiagnosticSeverity.Information if is_notice else _SEVERITIES[severity(problem)],
            source="sdl",
        )
