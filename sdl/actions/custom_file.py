"""A transfer that passes each file through a user's function."""

from __future__ import annotations

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from tempfile import TemporaryFile
from typing import Any, BinaryIO

from sdl.actions.transfer import FileTransferAction
from sdl.context import Context
from sdl.custom.code import CustomCode
from sdl.dataobjects.base import SourceFile
from sdl.dataobjects.samples import Fetched, few
from sdl.errors import SdlError
from sdl.storage.folder import StoredFile


class _Lent(io.RawIOBase):
    """A stream that the user's code may close, as a `with` around it does."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._position = 0

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._stream.write(data)
        self._position += len(data)
        return len(data)

    def tell(self) -> int:
        return self._position


class CustomFileAction(FileTransferAction, frozen=True, kw_only=True):
    """Copies files, each through Python code."""

    transformer: CustomCode
    """A function `(options, input, output)`, or a class with such a method `transform`. It reads one binary
    stream and writes the other."""

    def prepare(self, context: Context) -> None:
        self.transformer.function("transform", "input", "output")

    def _arrival_name(self, context: Context, file: SourceFile) -> str:
        """What the source holds says nothing of what arrives."""
        return self._target_name(file)

    def _as_copied(self, context: Context, samples: Sequence[StoredFile]) -> Sequence[StoredFile]:
        def transform(file: StoredFile, destination: BinaryIO) -> None:
            with file.location.filesystem.open(file.path, "rb") as stream:
                self._transform(context, file, stream, destination)

        made = Fetched(context, self.label)
        return [
            made.sample(file.path, file._replace(name=self._target_name(file)), partial(transform, file))
            for file in few(samples) or samples[:1]
        ]

    def _copy(self, context: Context, file: SourceFile, destination: BinaryIO) -> None:
        with self._opened(context, file) as stream:
            self._transform(context, file, stream, destination)

    @contextmanager
    def _opened(self, context: Context, file: SourceFile) -> Iterator[BinaryIO]:
        """Always a local file, in which the code can seek, as reading a ZIP archive needs."""
        if isinstance(file, StoredFile) and file.location.is_local:
            with open(file.path, "rb") as stream:
                yield stream
        else:
            with TemporaryFile() as copy:
                super()._copy(context, file, copy)
                copy.seek(0)
                yield copy

    def _transform(self, context: Context, file: SourceFile, source: BinaryIO, destination: BinaryIO) -> None:
        code = self.transformer.class_name
        function = self.transformer.function("transform", "input", "output")

        def run() -> None:
            with code.running(), io.BufferedWriter(_Lent(destination)) as output:
                result = function(source, output)
                if isinstance(result, BaseException):
                    raise result
            if not isinstance(result, int | None):  # A count may come from the last write.
                hint = "write the new content to output, and raise an exception to fail"
                raise SdlError(f"{code.name} returned a {type(result).__name__}", code.name.span, hint)

        try:
            context.cancelled.call(run)
        except SdlError as error:
            error.message = (
                f"for {file.name if isinstance(file, StoredFile) else file.base_name}, {error.message}"
            )
            raise
