"""An editor for tests and benchmarks: pygls's client, talking to a real `sdl lsp`."""

import asyncio
import re
import sys
import time
from pathlib import Path

from lsprotocol import types
from pygls.lsp.client import LanguageClient
from pygls.uris import to_fs_path

SDL = str(Path(sys.executable).with_name("sdl"))
CURSOR = "‸"
PATIENCE = 60


def position_of(text, offset):
    *above, line = re.split(r"\r\n?|\n", text[:offset])
    return types.Position(len(above), len(line.encode("utf-16-le")) // 2)


def offset_of(text, position):
    start = [0, *(end.end() for end in re.finditer(r"\r\n?|\n", text))][position.line]
    return start + len(text[start:].encode("utf-16-le")[: 2 * position.character].decode("utf-16-le"))


def covered(text, place):
    return text[offset_of(text, place.start) : offset_of(text, place.end)]


def edited(text, edits):
    for edit in sorted(edits, key=lambda edit: offset_of(text, edit.range.start), reverse=True):
        text = (
            text[: offset_of(text, edit.range.start)]
            + edit.new_text
            + text[offset_of(text, edit.range.end) :]
        )
    return text


class Editor:
    """Files are named from `folder`, which may be set to any folder within the workspace."""

    def __init__(self, workspace, options=None, environment=None):
        self.folder = workspace
        self.texts, self.published, self.messages = {}, {}, []
        self.history, self.last_heard = [], 0.0
        self._version = 0
        self._loop = asyncio.new_event_loop()
        self._news = asyncio.Event()
        self._client = client = LanguageClient("editor", "1")

        @client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        def _published(params):
            self.published[params.uri] = params
            self.history.append(params)
            self.last_heard = time.perf_counter()
            self._news.set()

        @client.feature(types.WINDOW_SHOW_MESSAGE)
        def _shown(params):
            self.messages.append(params.message)

        self._wait(client.start_io(SDL, "lsp", env=environment))
        params = types.InitializeParams(
            types.ClientCapabilities(), root_uri=workspace.as_uri(), initialization_options=options
        )
        self._wait(client.initialize_async(params))
        self.notify(types.INITIALIZED, types.InitializedParams())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._wait(self._client.shutdown_async(None))
        self.notify(types.EXIT, None)
        self._wait(self._client.stop())
        self._loop.close()

    @property
    def pid(self):
        return self._client._server.pid

    def _wait(self, awaitable):
        return self._loop.run_until_complete(asyncio.wait_for(awaitable, PATIENCE))

    def notify(self, method, params):
        async def send():
            self._client.protocol.notify(method, params)

        self._wait(send())

    def request(self, method, params):
        async def send():
            return await self._client.protocol.send_request_async(method, params)

        return self._wait(send())

    def until(self, condition):
        async def watch():
            while not condition():
                self._news.clear()
                await self._news.wait()

        self._wait(watch())

    def listen(self, seconds):
        self._wait(asyncio.sleep(seconds))

    def uri(self, name):
        return name if ":" in name else (self.folder / name).as_uri()

    def name(self, uri):
        return uri if uri in self.texts else Path(to_fs_path(uri)).relative_to(self.folder).as_posix()

    def text(self, name):
        return self.texts[name] if name in self.texts else (self.folder / name).read_bytes().decode()

    def save(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(text.encode())

    def type(self, name, text=None):
        """Opens or changes a file, and waits for its diagnostics. The text may mark the cursor."""
        uri, marked = self.uri(name), self.text(name) if text is None else text
        text = marked.replace(CURSOR, "")
        self._version += 1
        heard = len(self.history)
        if name in self.texts:
            document = types.VersionedTextDocumentIdentifier(self._version, uri)
            change = types.TextDocumentContentChangeWholeDocument(text)
            self.notify(types.TEXT_DOCUMENT_DID_CHANGE, types.DidChangeTextDocumentParams(document, [change]))
        else:
            item = types.TextDocumentItem(uri, "hocon", self._version, text)
            self.notify(types.TEXT_DOCUMENT_DID_OPEN, types.DidOpenTextDocumentParams(item))
        self.texts[name] = text
        self.until(lambda: any((p.uri, p.version) == (uri, self._version) for p in self.history[heard:]))
        self.place(name, max(0, marked.find(CURSOR)))
        return self

    def place(self, name, offset):
        self.file = name
        self.document = types.TextDocumentIdentifier(self.uri(name))
        self.position = position_of(self.texts[name], offset)

    def at(self, name, marked):
        """Puts the cursor into the first place that reads like this."""
        plain = marked.replace(CURSOR, "")
        assert plain in self.text(name)
        return self.type(name, self.text(name).replace(plain, marked, 1))

    def close(self, name):
        del self.texts[name]
        document = types.TextDocumentIdentifier(self.uri(name))
        self.notify(types.TEXT_DOCUMENT_DID_CLOSE, types.DidCloseTextDocumentParams(document))

    def diagnostics(self, name):
        published = self.published.get(self.uri(name))
        return list(published.diagnostics) if published else []

    def marked(self, name):
        """The text under each diagnostic."""
        return [covered(self.text(name), found.range) for found in self.diagnostics(name)]

    def complete(self):
        params = types.CompletionParams(self.document, self.position)
        return {item.label: item for item in self.request(types.TEXT_DOCUMENT_COMPLETION, params) or ()}

    def hover(self):
        found = self.request(types.TEXT_DOCUMENT_HOVER, types.HoverParams(self.document, self.position))
        return found and found.contents.value

    def _lines(self, locations):
        return [f"{self.name(found.uri)}:{found.range.start.line + 1}" for found in locations or ()]

    def definition(self):
        params = types.DefinitionParams(self.document, self.position)
        return self._lines(self.request(types.TEXT_DOCUMENT_DEFINITION, params))

    def references(self, with_definitions=False):
        params = types.ReferenceParams(types.ReferenceContext(with_definitions), self.document, self.position)
        return self._lines(self.request(types.TEXT_DOCUMENT_REFERENCES, params))

    def prepare_rename(self):
        params = types.PrepareRenameParams(self.document, self.position)
        return self.request(types.TEXT_DOCUMENT_PREPARE_RENAME, params)

    def rename(self, name):
        """The new texts of the files that it changes."""
        params = types.RenameParams(self.document, self.position, name)
        return self._applied(self.request(types.TEXT_DOCUMENT_RENAME, params))

    def _applied(self, edit):
        changes = {self.name(uri): edits for uri, edits in edit.changes.items()} if edit else {}
        return {name: edited(self.text(name), edits) for name, edits in changes.items()}

    def fixes(self):
        """The text of the file after each."""
        here = types.Range(self.position, self.position)
        params = types.CodeActionParams(self.document, here, types.CodeActionContext([]))
        actions = self.request(types.TEXT_DOCUMENT_CODE_ACTION, params) or ()
        return [self._applied(action.edit)[self.file] for action in actions]

    def symbols(self):
        return self.request(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL, types.DocumentSymbolParams(self.document))
