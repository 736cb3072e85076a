"""What the formats share."""

from collections.abc import Mapping
from typing import ClassVar, Literal, Self

from sdl.engines.base import FileFormat
from sdl.engines.formats import options
from sdl.engines.formats.file_names import compression_of, ending_of, may_hold
from sdl.engines.formats.options import IGNORED, Option, one_of, only
from sdl.engines.type_trees import parts
from sdl.errors import SdlError
from sdl.sql import types
from sdl.sql.types import DataType, Schema, StructType

_BY_NAME = "move the files, or narrow `path`"
FILE_OPTIONS = {
    "basePath": only(hint="list the partition columns in `partitions`"),
    "ignoreCorruptFiles": only("false"),
    "ignoreMissingFiles": only("false"),
    "maxRecordsPerFile": only("0", hint="use `sparkRepartition`"),
    "mergeSchema": IGNORED,
    "modifiedAfter": only(hint="use an incremental execution mode"),
    "modifiedBefore": only(hint="use an incremental execution mode"),
    "partitionOverwriteMode": only("dynamic"),
    "pathGlobFilter": only("*", hint=_BY_NAME),
    "recursiveFileLookup": only("false", hint=_BY_NAME),
}
TEXT_OPTIONS = {
    **FILE_OPTIONS,
    "charset": Option("encoding", options.encoding),
    "encoding": Option("encoding", options.encoding),
    "codec": Option("compression", options.compression),
    "compression": Option("compression", options.compression),
    "lineSep": Option("line_separator", options.not_empty),
}
VALUE_OPTIONS = {
    **TEXT_OPTIONS,
    "columnNameOfCorruptRecord": only(hint="without `mode`, a bad row is reported with its place"),
    "dateFormat": Option("date_format", options.date_pattern),
    "enableDateTimeParsingFallback": only("false"),
    "locale": only("en-US", "en", "en_US", hint="for decimal commas in CSV, set `decimalSeparator`"),
    "mode": Option("mode", one_of({mode: mode for mode in ("FAILFAST", "PERMISSIVE", "DROPMALFORMED")})),
    # Quoted line breaks and documents of many lines are always understood.
    "multiLine": Option(None, options.boolean),
    "samplingRatio": IGNORED,
    "timestampFormat": Option("timestamp_format", options.date_pattern),
    "timestampNTZFormat": Option("timestamp_ntz_format", options.date_pattern),
    "timeZone": Option("time_zone", options.time_zone),
}


class Format(FileFormat, frozen=True, kw_only=True):
    """A format that users configure with Spark's options."""

    keeps_types: ClassVar[bool] = False
    option_table: ClassVar[Mapping[str, Option]] = FILE_OPTIONS
    endings: ClassVar[tuple[str, ...]] = ()
    neutral_endings: ClassVar[tuple[str, ...]] = ()
    """Endings that files of this format share with others."""

    @classmethod
    def from_options(cls, given: Mapping[str, str]) -> Self:
        return cls(**options.read_options(given, cls.option_table, cls.name))

    def reads(self, file_name: str) -> bool:
        return may_hold(file_name, self.endings, self.neutral_endings)

    def check_writable(self, schema: Schema) -> None:
        """Raises unless files can hold these columns, which exclude the partition columns."""
        if not schema.fields:
            raise SdlError("there is no column to write, apart from partition columns")
        self._check_names(schema)
        for column in schema:
            for part in parts(column.type):
                if not self._holds(part):
                    raise SdlError(
                        f'a {self.name} file cannot hold the column "{column.name}" of type {column.type}',
                        hint="convert it to a string, with cast or to_json",
                    )
                if isinstance(part, StructType):
                    self._check_names(part)

    def _holds(self, data_type: DataType) -> bool:
        return not types.is_interval(data_type) and data_type != StructType(())

    def _check_names(self, struct: StructType) -> None:
        seen = set()
        for name in struct.names:
            if not name or "\0" in name:
                raise SdlError(f"cannot write a column named {name!r}", hint="rename it")
            if name.lower() in seen:
                raise SdlError(f'cannot write two columns named "{name}"', hint="rename or drop one")
            seen.add(name.lower())


class LineFormat(Format, frozen=True, kw_only=True):
    """A format whose files are lines of text."""

    encoding: str = "utf-8"
    compression: str | None = None
    """Of written files. A file that is read names its own by its ending."""
    line_separator: str = "\n"
    """Any usual line end stands for all of them when reading."""

    @property
    def suffix(self) -> str:
        return f".{self.endings[0]}" + (f".{ending_of(self.compression)}" if self.compression else "")

    def reads(self, file_name: str) -> bool:
        if self.compression == "zip" == compression_of(file_name):  # Then no name is taken for a backup's.
            file_name = file_name[: -len(".zip")]
        return super().reads(file_name)

    @property
    def has_usual_lines(self) -> bool:
        return self.line_separator in ("\n", "\r\n", "\r")


class TextualFormat(LineFormat, frozen=True, kw_only=True):
    """A format that spells typed values as text."""

    mode: Literal["FAILFAST", "PERMISSIVE", "DROPMALFORMED"] = "FAILFAST"
    date_format: str | None = None
    timestamp_format: str | None = None
    timestamp_ntz_format: str | None = None
    time_zone: str | None = None
    decimal_separator: str = "."
    thousands_separator: str = ""
    nan: str = "NaN"
    infinity: str = "Infinity"
    negative_infinity: str = "-Infinity"

    def pattern_of(self, data_type: DataType) -> str | None:
        patterns: dict[DataType, str | None] = {
            types.DATE: self.date_format,
            types.TIMESTAMP: self.timestamp_format,
            types.TIMESTAMP_NTZ: self.timestamp_ntz_format,
        }
        return patterns.get(data_type)
