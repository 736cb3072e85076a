"""Files for a web service, which are held back until the action publishes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

from sdl.context import Context
from sdl.dataobjects.base import Metrics, WriteRequest
from sdl.dataobjects.web import content, pages
from sdl.dataobjects.web.settings import WebService
from sdl.errors import SdlError
from sdl.storage.folder import StoredFile
from sdl.storage.location import Location
from sdl.storage.partitions import Partition


def stored_file(path: Path, name: str, partition: Partition) -> StoredFile:
    return StoredFile(Location.of(str(path)), str(path), name, path.stat().st_size, 0.0, partition)


class Uploads:
    request: WriteRequest
    is_first = False
    staged_partitions: Sequence[Partition] = ()
    added: Sequence[StoredFile] | None = None

    def __init__(self, context: Context, service: WebService) -> None:
        self._context, self._service = context, service
        self._files: list[StoredFile] = []
        self.id = uuid4().hex
        self.metrics: Metrics = {"files_written": 0, "bytes_written": 0, "no_data": True}

    def follows(self, write_id: str) -> bool:
        return False

    def begin(self, request: WriteRequest) -> None:
        self.request = request

    @contextmanager
    def create(self, partition: Partition, name: str, overwrite: bool) -> Iterator[BinaryIO]:
        path = self._context.scratch.new_folder() / "upload"
        with path.open("wb") as stream:
            yield stream
        self._files.append(stored_file(path, name, partition))
        total = int(self.metrics["bytes_written"] or 0) + self._files[-1].size
        self.metrics = {"files_written": len(self._files), "bytes_written": total}

    def staged_files(self) -> Sequence[StoredFile]:
        return self._files

    def files_after(self) -> Sequence[StoredFile]:
        return self._files

    def publish(self) -> None:
        from sdl.dataobjects.web.client import Upload, connect

        service = self._service
        pages.forget(self._context, service)
        with connect(self._context, service) as client:
            for sent, file in enumerate(self._files):
                path = Path(file.path)
                upload = Upload(path, service.mime_type or content.mime_type(path, file.name))
                try:
                    client.upload(service.url.text, upload)
                except SdlError as error:
                    raise self._after(sent, file, error) from None

    def _after(self, sent: int, file: StoredFile, error: SdlError) -> SdlError:
        error.message = f"cannot send {file.name}: {error.message}"
        if not sent:
            return error
        error.message += f"; {sent:,} of {len(self._files):,} files were sent, and a rerun sends them again"
        is_repeatable = self._service.write_method == "PUT" or self._service.retry.repeat_post
        # Not as a passing failure, for which the action would be tried again.
        return error if is_repeatable else SdlError(error.message, error.span, error.hint)
