"""A file behind a URL."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple, Self
from urllib.parse import unquote, urlsplit

from sdl.config import masking, secrets
from sdl.config.model import ConfigObject, Parsed, Positive, Text
from sdl.config.user_code import UserCode
from sdl.context import Context, log
from sdl.dataobjects.base import FileSource, Selection, SourceFile
from sdl.errors import SdlError
from sdl.storage.folder import StoredFile
from sdl.storage.location import Location
from sdl.storage.partitions import Partition


class Url(Parsed):
    def __init__(self, text: Text) -> None:
        self.text = text

    @classmethod
    def parse(cls, text: Text, user_code: UserCode) -> Self:
        try:
            parts = urlsplit(text)
            is_web = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
            is_file = parts.scheme == "file" and parts.netloc in ("", "localhost") and parts.path
        except ValueError:
            is_web = is_file = False
        if not (is_web or is_file):
            hint = "it starts with https://, http:// or file:"
            if "@" in text:
                hint += ", and a password in it has %2F, %3F and %23 for /, ? and #"
            raise SdlError("this is no valid URL", text.span, hint)
        return cls(text)

    def local_file(self) -> Path | None:
        parts = urlsplit(self.text)
        return self.text.existing_file(unquote(parts.path)) if parts.scheme == "file" else None


class Timeouts(ConfigObject, frozen=True, kw_only=True):
    """How long to wait for a server."""

    connection_timeout_ms: Positive = 10_000
    """For the connection."""
    read_timeout_ms: Positive = 60_000
    """For the next piece of the response."""


class _Download(NamedTuple):
    base_name: str = "result"
    partition: Partition = {}


class WebserviceFileDataObject(FileSource, frozen=True, kw_only=True):
    """The response to a GET request, for a FileTransferAction, as a file named `result`."""

    url: Url
    """An `http:`, `https:` or `file:` URL. A relative `file:` URL starts in the working directory or
    beside the config file."""
    additional_headers: Mapping[str, Text] = {}
    """Sent with the request, and never to another host."""
    timeouts: Timeouts = Timeouts()
    """How long to wait for the server."""
    follow_redirects: bool = True
    """If false, a redirect fails."""

    @property
    def uri(self) -> str | None:
        try:
            file = self.url.local_file()
        except SdlError:  # Prepare reports a missing file.
            return None
        return str(file) if file else None

    def problems(self) -> Iterator[SdlError]:
        for name, value in self.additional_headers.items():
            if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
                yield SdlError(f'"{name}" is no valid name for a header', value.span)
            elif not (secrets.is_pending(value) or re.fullmatch(r"[ -~\t]*", value)):
                yield SdlError(f'the header "{name}" holds a line break or a non-ASCII character', value.span)

    def prepare_read(self, context: Context) -> None:
        if file := self.url.local_file():
            note = f" ({self.metadata.description})" if self.metadata.description else ""
            log.info("%s: offline, reads the local file %s%s", self.label, file, note)
            return
        from sdl.dataobjects import http

        for value in self.additional_headers.values():
            masking.remember(value)
        http.check_reachable(self.url.text, self.timeouts.connection_timeout_ms / 1000)

    def list_files(self, context: Context, selection: Selection) -> Sequence[SourceFile]:
        return [_Download()]

    def _on_disk(self, context: Context) -> StoredFile | None:
        path = self.url.local_file() or context.memo.get(self.label)
        if path is None:
            return None
        location = Location.of(str(path))
        return StoredFile(location, location.path, "result", path.stat().st_size, 0.0, {})

    def sample_files(self, context: Context, selection: Selection) -> Sequence[StoredFile]:
        """The sample is the whole response, which exec then takes: the server is asked once."""
        if self._on_disk(context) is None:
            path = context.scratch.new_folder() / self.id
            with path.open("wb") as stream:
                self.copy_file(context, _Download(), stream)
            context.memo[self.label] = path
        return [file for file in [self._on_disk(context)] if file]

    def copy_file(self, context: Context, file: SourceFile, destination: BinaryIO) -> None:
        if stored := self._on_disk(context):
            return stored.copy_to(destination, context.stop_if_cancelled)
        from sdl.dataobjects import http

        seconds = (self.timeouts.connection_timeout_ms / 1000, self.timeouts.read_timeout_ms / 1000)
        for chunk in http.download(self.url.text, self.additional_headers, seconds, self.follow_redirects):
            context.stop_if_cancelled()
            destination.write(chunk)
