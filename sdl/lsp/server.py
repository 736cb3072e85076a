"""The protocol's messages. Everything runs on one thread, as each project has its working directory."""

import asyncio
import gc
import logging
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import chdir, contextmanager
from functools import partial
from typing import Any, Protocol

import msgspec
from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.workspace import PositionCodec

from sdl import __version__
from sdl.config.masking import mask
from sdl.errors import SdlError
from sdl.lsp import navigation
from sdl.lsp.completion import complete
from sdl.lsp.cursor import Cursor
from sdl.lsp.discovery import Options
from sdl.lsp.fixes import fixes
from sdl.lsp.hover import hover
from sdl.lsp.project import Project, Version, check_failed
from sdl.lsp.symbols import symbols
from sdl.lsp.workspace import Workspace
from sdl.source import Span

_PAUSE = 0.002
"""Seconds in which a further edit, one that is waiting already, takes the place of the last."""
_POLL = 1.0
"""Seconds between looks at the saved files. Not every editor reports their changes."""
_IDLE_POLLS = 10
"""Garbage is collected after so many without an edit; a collection would delay the diagnostics."""


class _AtPosition(Protocol):
    text_document: types.TextDocumentIdentifier
    position: types.Position


def _is_no_refusal(record: logging.LogRecord) -> bool:
    """pygls logs a traceback for each error that it answers with, even for a refused rename."""
    error = record.exc_info and record.exc_info[1]
    return not (isinstance(error, JsonRpcException) and error.code == types.LSPErrorCodes.RequestFailed)


class Server:
    def __init__(self) -> None:
        self._client = LanguageServer("sdl", __version__, types.TextDocumentSyncKind.Full)
        self._workspace = Workspace((), Options(), PositionCodec())
        self._published: dict[str, list[types.Diagnostic]] = {}
        self._edited: dict[str, int] = {}
        """The versions that wait for their diagnostics."""
        self._timer: asyncio.TimerHandle | None = None
        self._idle_polls = 0

    def serve(self) -> None:
        quick_fixes = types.CodeActionOptions([types.CodeActionKind.QuickFix])
        features: list[tuple[str, Callable[[Any], Any], object]] = [
            (types.INITIALIZE, self._initialize, None),
            (types.TEXT_DOCUMENT_DID_OPEN, self._open, None),
            (types.TEXT_DOCUMENT_DID_CHANGE, self._change, None),
            (types.TEXT_DOCUMENT_DID_SAVE, self._save, None),
            (types.TEXT_DOCUMENT_DID_CLOSE, self._close, None),
            (types.TEXT_DOCUMENT_COMPLETION, self._complete, types.CompletionOptions([".", "{"])),
            (types.TEXT_DOCUMENT_HOVER, self._hover, None),
            (types.TEXT_DOCUMENT_DEFINITION, self._definition, None),
            (types.TEXT_DOCUMENT_REFERENCES, self._references, None),
            (types.TEXT_DOCUMENT_PREPARE_RENAME, self._prepare_rename, None),
            (types.TEXT_DOCUMENT_RENAME, self._rename, None),
            (types.TEXT_DOCUMENT_CODE_ACTION, self._code_actions, quick_fixes),
            (types.TEXT_DOCUMENT_DOCUMENT_SYMBOL, self._symbols, None),
        ]
        for method, handler, options in features:
            self._client.feature(method, options)(partial(handler))  # pygls sets attributes on it.
        logging.getLogger("pygls.protocol.json_rpc").addFilter(_is_no_refusal)
        sys.setrecursionlimit(3000)  # Its parsers take more calls for each level of a config.
        gc.freeze()
        gc.enable()
        self._client.start_io()

    def _initialize(self, params: types.InitializeParams) -> None:
        try:
            options = msgspec.convert(params.initialization_options or {}, Options)
        except msgspec.ValidationError as error:
            self._tell(types.MessageType.Error, f"sdl ignores its initialization options: {error}")
            options = Options()
        known = self._client.workspace
        folders = [*known.folders, *filter(None, [known.root_uri])]
        self._workspace = Workspace(folders, options, known.position_codec)
        asyncio.get_running_loop().call_later(_POLL, self._poll)

    def _tell(self, kind: types.MessageType, message: str) -> None:
        self._client.window_show_message(types.ShowMessageParams(kind, message))

    def _open(self, params: types.DidOpenTextDocumentParams) -> None:
        self._workspace.refresh()
        self._take(params.text_document, params.text_document.text)

    def _change(self, params: types.DidChangeTextDocumentParams) -> None:
        document = params.text_document
        self._take(document, self._workspace.edited(document.uri, params.content_changes))

    def _take(
        self, document: types.TextDocumentItem | types.VersionedTextDocumentIdentifier, text: str
    ) -> None:
        self._workspace.edit(document.uri, text)
        self._edited[document.uri] = document.version
        self._publish_soon()

    def _save(self, params: types.DidSaveTextDocumentParams) -> None:
        self._workspace.refresh()
        self._workspace.reconsider()
        self._publish_soon()

    def _close(self, params: types.DidCloseTextDocumentParams) -> None:
        self._workspace.edit(params.text_document.uri, None)
        self._publish_soon()

    def _poll(self) -> None:
        asyncio.get_running_loop().call_later(_POLL, self._poll)
        self._idle_polls += 1
        if self._workspace.refresh():
            self._publish_soon()
        elif self._idle_polls == _IDLE_POLLS:
            gc.unfreeze()
            gc.collect()
            gc.freeze()

    def _publish_soon(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(_PAUSE, self._publish)

    def _publish(self) -> None:
        try:
            current, goes_on = self._workspace.diagnostics(), not self._workspace.is_complete
        except Exception as error:
            failure = self._workspace.diagnostic(check_failed(error))
            current, goes_on = {uri: [failure] for uri in self._edited}, False
        changed = [uri for uri in self._published | current if self._published.get(uri) != current.get(uri)]
        edited, self._published, self._edited, self._idle_polls = self._edited, current, {}, 0
        for uri in [*(uri for uri in changed if uri not in edited), *edited]:  # A version comes last.
            message = types.PublishDiagnosticsParams(uri, current.get(uri, []), edited.get(uri))
            self._client.text_document_publish_diagnostics(message)
        if goes_on:
            self._publish_soon()
        gc.freeze()

    @contextmanager
    def _version(self, uri: str) -> Iterator[Version | None]:
        path = self._workspace.path(uri)
        project = self._workspace.project(path) if path in self._workspace.texts else None
        if project is None or not isinstance(version := project.latest, Version):
            yield None
            return
        try:
            with chdir(project.setup.folder):
                yield version
        except SdlError as error:
            raise JsonRpcException(mask(str(error)), types.LSPErrorCodes.RequestFailed) from None

    @contextmanager
    def _cursor(self, params: _AtPosition) -> Iterator[Cursor | None]:
        workspace, uri = self._workspace, params.text_document.uri
        with self._version(uri) as version:
            if version is None:
                yield None
                return
            path = workspace.path(uri)
            source, outline = version.written(path)
            yield Cursor(version, path, source, outline, workspace.lines(source).offset(params.position))

    def _locations(self, project: Project, spans: Iterable[Span]) -> list[types.Location]:
        placed = ((project.path_of(span.source), span) for span in spans)
        return [
            types.Location(self._workspace.uri(path), self._workspace.range(s)) for path, s in placed if path
        ]

    def _edit(self, project: Project, edits: Iterable[tuple[Span, str]]) -> types.WorkspaceEdit:
        changes = defaultdict(list)
        for span, text in edits:
            for location in self._locations(project, [span]):
                changes[location.uri].append(types.TextEdit(location.range, text))
        return types.WorkspaceEdit(dict(changes))

    def _complete(self, params: types.CompletionParams) -> list[types.CompletionItem] | None:
        with self._cursor(params) as cursor:
            if cursor is None:
                return None
            by_brace = params.context and params.context.trigger_character == "{"
            if by_brace and not cursor.source.text.endswith("${", 0, cursor.offset):
                return None  # A new line comes next, and Enter would accept a suggestion.
            start, end, suggestions = complete(cursor)
            word = self._workspace.lines(cursor.source).range(start, end)
            return [
                types.CompletionItem(
                    label,
                    kind=kind,
                    detail=detail,
                    documentation=types.MarkupContent(types.MarkupKind.Markdown, docs) if docs else None,
                    sort_text=f"{rank:05}",
                    filter_text=label,  # Neovim 0.11 does not narrow the list without it.
                    text_edit=types.TextEdit(word, text or label),
                )
                for rank, (label, kind, detail, docs, text) in enumerate(suggestions)
            ]

    def _hover(self, params: types.HoverParams) -> types.Hover | None:
        with self._cursor(params) as cursor:
            if not (found := cursor and hover(cursor)):
                return None
            span, text = found
            return types.Hover(
                types.MarkupContent(types.MarkupKind.Markdown, text), self._workspace.range(span)
            )

    def _definition(self, params: types.DefinitionParams) -> list[types.Location] | None:
        with self._cursor(params) as cursor:
            if not (cursor and cursor.mention):
                return None
            spans = navigation.definitions(cursor.version, cursor.mention.path)
            return self._locations(cursor.version.project, spans)

    def _references(self, params: types.ReferenceParams) -> list[types.Location] | None:
        with self._cursor(params) as cursor:
            if not (cursor and cursor.mention):
                return None
            found = navigation.references(cursor.version, cursor.mention.path)
            wanted = (m.span for m in found if params.context.include_declaration or not m.is_definition)
            return self._locations(cursor.version.project, wanted)

    def _prepare_rename(self, params: types.PrepareRenameParams) -> types.PrepareRenamePlaceholder | None:
        with self._cursor(params) as cursor:
            if not (cursor and (mention := cursor.mention)):
                return None
            navigation.require_renamable(cursor.version, mention.path)
            return types.PrepareRenamePlaceholder(self._workspace.range(mention.span), mention.path[-1])

    def _rename(self, params: types.RenameParams) -> types.WorkspaceEdit | None:
        with self._cursor(params) as cursor:
            if not (cursor and cursor.mention):
                return None
            edits = navigation.rename(cursor.version, cursor.mention.path, params.new_name)
            if edits and (warning := navigation.consequence(cursor.mention.path)):
                self._tell(types.MessageType.Warning, warning)
            return self._edit(cursor.version.project, edits)

    def _code_actions(self, params: types.CodeActionParams) -> list[types.CodeAction] | None:
        workspace, asked = self._workspace, params.range
        with self._version(params.text_document.uri) as version:
            if version is None:
                return None
            project, path = version.project, workspace.path(params.text_document.uri)
            own = [p for p in version.problems if p.span and project.path_of(p.span.source) == path]
            return [
                types.CodeAction(
                    f'Change to "{text}"',
                    types.CodeActionKind.QuickFix,
                    [diagnostic],
                    is_preferred=rank == 0,
                    edit=self._edit(project, [(span, text)]),
                )
                for problem, diagnostic in zip(own, map(workspace.diagnostic, own), strict=True)
                if diagnostic.range.start.line <= asked.end.line
                and asked.start.line <= diagnostic.range.end.line
                for rank, (span, text) in enumerate(fixes(problem))
            ]

    def _symbols(self, params: types.DocumentSymbolParams) -> list[types.DocumentSymbol] | None:
        with self._version(params.text_document.uri) as version:
            if not (version and (outline := version.outline(self._workspace.path(params.text_document.uri)))):
                return None
            return symbols(version.root, outline, self._workspace.lines(outline.source))
