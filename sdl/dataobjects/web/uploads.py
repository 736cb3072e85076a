"""Files for a web service, which are held back until the action publishes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO
from uuid import uuid4

from sdl.context import Context
from sdl.dataobjects import metrics
from sdl.dataobjects.base import WriteRequest
from sdl.dataobjects.web import content, pages
from sdl.dataobjects.web.settings import WebService
from sdl.errors import SdlError
from sdl.storage.folder import StoredFile, local_file
from sdl.storage.partitions import Partition

if TYPE_CHECKING:
    from sdl.dataobjects.web.client import Client


class Uploads:
    request: WriteRequest
    is_first = False
    staged_partitions: Sequence[Partition] = ()
    added: Sequence[StoredFile] | None = None

    def __init__(self, context: Context, service: WebService) -> None:
        self._context, self._service = context, service
        self._files: list[StoredFile] = []
        self.id = uuid4().hex
        self.metrics = metrics.of_no_files()

    def follows(self, write_id: str) -> bool:
        return False

    def begin(self, request: WriteRequest) -> None:
        self.request = request

    @contextmanager
    def create(self, partition: Partition, name: str, overwrite: bool) -> Iterator[BinaryIO]:
        path = self._context.scratch.new_folder() / "upload"
        with path.open("wb") as stream:
            yield stream
        self._files.append(local_file(path, name, partition))
        self.metrics = metrics.with_file(self.metrics, self._files[-1].size)

    def staged_files(self) -> Sequence[StoredFile]:
        return self._files

    def files_after(self) -> Sequence[StoredFile]:
        return self._files

    def publish(self) -> None:
        from sdl.dataobjects.web.client import connect

        pages.forget(self._context, self._service)
        with connect(self._context, self._service) as client:
            for number, file in enumerate(self._files):
                try:
                    self._send(client, number, file)
                except SdlError as error:
                    error.message = f"cannot send {file.name}: {error.message}"
                    if number:
                        error.message += f"; {number:,} of {len(self._files):,} files were sent"
                        error.hint = error.hint or "a rerun sends those again"
                    raise

    def _send(self, client: Client, number: int, file: StoredFile) -> None:
        """Another try of the action, as after its timeout, goes on where the last one has stopped."""
        from sdl.dataobjects.web.retries import Unavailable

        service, path = self._service, Path(file.path)
        key = (Uploads, service.id, self.request.action_id, number, content.digest(path))
        outcome = self._context.memo.get(key)
        if outcome == "sent":
            return
        is_once_only = service.write_method == "POST" and not service.retry.repeat_post
        hint = "it may have arrived, so it is not sent again; retry.repeatPost = true allows that"
        if outcome == "in doubt" and is_once_only:
            raise SdlError("its POST was broken off", service.url.text.span, hint)
        self._context.memo[key] = "in doubt"
        try:
            client.upload(service.url.text, path, service.mime_type or content.mime_type(path, file.name))
        except Unavailable as error:
            if is_once_only and error.may_have_arrived:
                raise SdlError(error.message, error.span, hint) from error
            del self._context.memo[key]
            raise
        self._context.memo[key] = "sent"
