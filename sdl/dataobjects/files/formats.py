"""The file objects, one for each format."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from functools import cached_property
from typing import ClassVar, Literal, TypeVar

from msgspec.structs import replace

from sdl.config import secrets
from sdl.config.model import Text
from sdl.context import Context
from sdl.dataobjects.files.base import FileDataObject
from sdl.dataobjects.files.packed import PackedFileDataObject
from sdl.engines.base import Frame
from sdl.engines.formats import (
    BinaryFormat,
    CsvFormat,
    Format,
    JsonFormat,
    OptionError,
    ParquetFormat,
    RelaxedCsvFormat,
    TextFormat,
)
from sdl.engines.formats.avro import AvroFormat
from sdl.engines.formats.excel import ExcelFormat
from sdl.engines.formats.xml import XmlFormat
from sdl.engines.frames import conform
from sdl.errors import SdlError
from sdl.sql import types
from sdl.sql.types import Field, Schema
from sdl.storage.folder import Folder, StoredFile
from sdl.storage.laid_out import LaidOutFolder
from sdl.storage.layouts import Layout

Chosen = TypeVar("Chosen", bound=Format)
Options = Mapping[str, Text]


def format_of(kind: type[Chosen], options: Options) -> Chosen:
    try:
        return kind.from_options(
            {key: value for key, value in options.items() if not secrets.is_pending(value)}
        )
    except OptionError as error:
        error.span = next((key.span for key in options if key == error.key and isinstance(key, Text)), None)
        raise


class CsvFileDataObject(PackedFileDataObject, frozen=True, kw_only=True):
    """CSV files. Without a schema, the header names the columns and all are strings."""

    default_pattern: ClassVar[str] = "*.csv*"

    csv_options: Options = {}
    """Spark's CSV options, such as `delimiter` and `header`."""
    date_column_type: Literal["date", "string"] = "date"
    """Has no effect: dates are written as dates."""

    @cached_property
    def file_format(self) -> Format:
        has_own_names = bool(self.spark_repartition and self.spark_repartition.filename)
        return replace(self._csv(), has_own_names=has_own_names)

    def _csv(self) -> CsvFormat:
        return format_of(CsvFormat, self.csv_options)

    def check_header(self, context: Context, file: StoredFile) -> None:
        if declared := self.schema or (self.schema_min if self._csv().header else None):
            # Planning a scan reads the first lines, and no rows.
            layout, files = self._layout._replace(declared=declared.columns), [file._replace(partition={})]
            layout.scan(context, files, layout.schema_of(context, files, None))


class RelaxedCsvFileDataObject(CsvFileDataObject, frozen=True, kw_only=True):
    """CSV files whose columns differ. Of the `schema`, a column that a file lacks is null."""

    treat_missing_columns_as_corrupt: bool = False
    """All rows of a file that lacks a column are corrupt; the option `mode` says what becomes of them."""
    treat_superfluous_columns_as_corrupt: bool = False
    """Likewise for a file with a column that the schema lacks."""

    def _csv(self) -> CsvFormat:
        return replace(
            format_of(RelaxedCsvFormat, self.csv_options),
            missing_is_corrupt=self.treat_missing_columns_as_corrupt,
            superfluous_is_corrupt=self.treat_superfluous_columns_as_corrupt,
        )

    def problems(self) -> Iterator[SdlError]:
        yield from super().problems()
        if not self.schema:
            yield SdlError(
                '"schema" is missing', self.origin.span, "it names the columns to take from each file"
            )
            return
        for name in self._csv().corrupt_columns:
            if (field := self.schema.columns.find(name)) and field.type != types.STRING:
                yield SdlError(f'the column "{field.name}" must be a string', self.schema.span)


class JsonFileDataObject(PackedFileDataObject, frozen=True, kw_only=True):
    """JSON files: one document, an array or JSON Lines. They are written as JSON Lines."""

    default_pattern: ClassVar[str] = "*.json*"

    json_options: Options = {}
    """Spark's JSON options, such as `timestampFormat`."""
    stringify: bool = False
    """Casts every column to string, on read and write."""

    @cached_property
    def file_format(self) -> Format:
        return format_of(JsonFormat, self.json_options)

    def converted(self, context: Context, frame: Frame) -> Frame:
        if not self.stringify:
            return frame
        return conform(
            context.engine, frame, Schema(tuple(Field(n, types.STRING) for n in frame.schema.names))
        )


class ParquetFileDataObject(FileDataObject, frozen=True, kw_only=True):
    """Parquet files, whose columns are united by name."""

    default_pattern: ClassVar[str] = "*.parquet*"
    is_columnar: ClassVar[bool] = True

    parquet_options: Options = {}
    """Spark's Parquet options, such as `compression`."""

    @cached_property
    def file_format(self) -> Format:
        return format_of(ParquetFormat, self.parquet_options)


_RAW_FORMATS: dict[str, type[Format]] = {
    "text": TextFormat,
    "binaryFile": BinaryFormat,
    "csv": CsvFormat,
    "json": JsonFormat,
    "parquet": ParquetFormat,
    "avro": AvroFormat,
    "xml": XmlFormat,
    "excel": ExcelFormat,
}
RawFormat = Literal[
    "text",
    "binaryFile",
    "csv",
    "json",
    "parquet",
    "avro",
    "xml",
    "excel",
    "com.databricks.spark.avro",
    "com.databricks.spark.xml",
    "com.crealytics.spark.excel",
]


class RawFileDataObject(FileDataObject, frozen=True, kw_only=True):
    """Files of any kind, for file actions. With `customFormat`, their content can be read as rows."""

    file_name: str = "*"
    """A glob pattern for the names of the object's files."""
    custom_format: RawFormat | None = None
    """`text` gives a row for each line, in the column `value`; `binaryFile` gives one for each file."""
    options: Options = {}
    """Spark's options for that format."""
    custom_partition_layout: Layout | None = None
    """In place of `column=value` folders, for file actions: text with `%column%` or `%column:regex%` for each
    partition column. The file's name follows directly."""

    @cached_property
    def folder(self) -> Folder:
        if self.custom_partition_layout is None:
            return super().folder
        return LaidOutFolder(self.location, self.partitions, self.custom_partition_layout, self.file_name)

    def _matches(self, name: str) -> bool:
        return self.custom_partition_layout is not None or super()._matches(name)

    def prepare_write(self, context: Context) -> None:
        super().prepare_write(context)
        if (layout := self.custom_partition_layout) and layout.has_wildcard:
            raise SdlError("a layout with * cannot be written", layout.text.span)

    @cached_property
    def file_format(self) -> Format:
        name = (self.custom_format or "binaryFile").rpartition(".")[2]
        return format_of(_RAW_FORMATS[name], self.options)

    @property
    def file_pattern(self) -> str:
        return self.file_name

    def holds(self, file_name: str) -> bool:
        if fnmatchcase(file_name.lower(), self.file_name.lower()):
            return True
        # Written rows get their format's ending, whatever `fileName` says.
        is_writable = self.custom_format not in (None, "binaryFile")
        return is_writable and fnmatchcase(file_name, f"part-*{self.file_format.suffix}")

    def reads_back(self, schema: Schema) -> bool:
        return self.custom_format != "text" and super().reads_back(schema)

    def frame_problem(self) -> str | None:
        if self.custom_partition_layout:
            return "a customPartitionLayout is for file actions only"
        return None if self.custom_format else "it has no customFormat"

    def problems(self) -> Iterator[SdlError]:
        yield from super().problems()
        if layout := self.custom_partition_layout:
            layout.require_columns(self.partitions)
            if self.file_name.startswith("*"):
                layout.require_closed_end()
        if self.schema and self.custom_format in ("text", "binaryFile"):
            yield SdlError(
                f"the format {self.custom_format} has fixed columns", self.schema.span, "remove schema"
            )
