"""The file formats and their options, for any engine."""

from sdl.engines.formats.common import Format, TextualFormat
from sdl.engines.formats.csv import CsvFormat, RelaxedCsvFormat
from sdl.engines.formats.json import JsonFormat
from sdl.engines.formats.options import OptionError
from sdl.engines.formats.parquet import ParquetFormat
from sdl.engines.formats.raw import BinaryFormat, TextFormat

__all__ = [
    "BinaryFormat",
    "CsvFormat",
    "Format",
    "JsonFormat",
    "OptionError",
    "ParquetFormat",
    "RelaxedCsvFormat",
    "TextFormat",
    "TextualFormat",
]
