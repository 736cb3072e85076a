"""Files taken as lines of text, or as bytes."""

from collections.abc import Mapping
from typing import ClassVar

from sdl.engines.formats.common import TEXT_OPTIONS, Format, LineFormat
from sdl.engines.formats.options import Option, boolean
from sdl.errors import SdlError
from sdl.sql import types
from sdl.sql.types import Field, Schema


class TextFormat(LineFormat, frozen=True, kw_only=True):
    name: ClassVar[str] = "text"
    endings: ClassVar[tuple[str, ...]] = ("txt",)
    columns: ClassVar[Schema] = Schema((Field("value", types.STRING),))
    option_table: ClassVar[Mapping[str, Option]] = {**TEXT_OPTIONS, "wholetext": Option("whole", boolean)}

    whole: bool = False
    """Whether a file is one row."""

    def reads(self, file_name: str) -> bool:
        return True

    def check_writable(self, schema: Schema) -> None:
        if [field.type for field in schema] != [types.STRING]:
            found = ", ".join(f"{field.name} {field.type}" for field in schema) or "none"
            raise SdlError(f"a text file holds one string column, but the columns are: {found}")


class BinaryFormat(Format, frozen=True, kw_only=True):
    name: ClassVar[str] = "binaryFile"
    columns: ClassVar[Schema] = Schema(
        (
            Field("path", types.STRING),
            Field("modificationTime", types.TIMESTAMP),
            Field("length", types.BIGINT),
            Field("content", types.BINARY),
        )
    )

    def reads(self, file_name: str) -> bool:
        return True

    def check_writable(self, schema: Schema) -> None:
        raise SdlError("the format binaryFile can only be read", hint="copy files with a FileTransferAction")
