"""SDLB's objects whose content is whatever a piece of code returns."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import cached_property
from typing import Any, BinaryIO, NamedTuple

from sdl.config.model import Text
from sdl.config.user_code import PythonObject, UserCode
from sdl.context import Context
from sdl.custom.code import CustomCode
from sdl.custom.rows import RowSource
from sdl.dataobjects.base import FileSource, Selection, SourceFile
from sdl.dataobjects.samples import Fetched
from sdl.dataobjects.schemas import DeclaredSchema
from sdl.errors import SdlError
from sdl.storage.folder import StoredFile
from sdl.storage.partitions import Partition

_PIECE = 1 << 20


class CustomDfDataObject(RowSource, frozen=True, kw_only=True):
    """The rows that Python code returns."""

    creator: CustomCode
    """A function `(options)`, or a class with such a method `exec`, that returns a DataFrame, an Arrow table
    or an iterator of either. The class may have a method `schema(options)` that returns Spark DDL."""

    @property
    def _code(self) -> PythonObject:
        return self.creator.class_name

    def prepare(self) -> None:
        self.creator.function("exec")

    def read_rows(self) -> Any:
        return self.creator.function("exec")()

    def _declared(self) -> DeclaredSchema | None:
        return self.schema or self._schema_of_creator

    @cached_property
    def _schema_of_creator(self) -> DeclaredSchema | None:
        if not hasattr(self._code.load(), "schema"):
            return None
        with self._code.running():
            ddl, name = self.creator.function("schema")(), self._code.name
        if not isinstance(ddl, str | None):
            hint = 'return Spark DDL, such as "id int, name string"'
            raise SdlError(f"the schema of {name} is a {type(ddl).__name__}", name.span, hint)
        return None if ddl is None else DeclaredSchema.parse(Text(ddl, name.span), UserCode(()))


class _Created(NamedTuple):
    base_name: str = "custom"
    partition: Partition = {}


class CustomFileDataObject(FileSource, frozen=True, kw_only=True):
    """The bytes that Python code returns, for a file action, as a file named `custom`."""

    creator: CustomCode
    """A function `(options)`, or a class with such a method `exec`, that returns bytes, an open binary file
    or an iterator of bytes."""

    def prepare_read(self, context: Context) -> None:
        self.creator.function("exec")

    def list_files(self, context: Context, selection: Selection) -> Sequence[SourceFile]:
        return [_Created()]

    def sample_files(self, context: Context, selection: Selection) -> Sequence[StoredFile]:
        """The sample is the whole file, which exec then takes: the code is called once."""
        file = _Created()
        return [Fetched(context, self.label).sample("", file, lambda to: self.copy_file(context, file, to))]

    def copy_file(self, context: Context, file: SourceFile, destination: BinaryIO) -> None:
        if not Fetched(context, self.label).copy("", destination):
            context.cancelled.call(self._create, destination)

    def _create(self, destination: BinaryIO) -> None:
        for piece in self._pieces():
            if not isinstance(piece, bytes | bytearray | memoryview):
                name = self.creator.class_name.name
                hint = "return bytes, a file that is open with rb, or an iterator of bytes; encode() text"
                raise SdlError(f"{name} gave {type(piece).__name__} and no bytes", name.span, hint)
            destination.write(piece)

    def _pieces(self) -> Iterator[object]:
        function = self.creator.function("exec")
        with self.creator.class_name.running():
            content = function()
            if hasattr(content, "read"):
                with closing(content):
                    while piece := content.read(_PIECE):
                        yield piece
            else:
                yield from content if isinstance(content, Iterator) else [content]
