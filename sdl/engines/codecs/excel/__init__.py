"""Excel workbooks: xlsx and xls are read with calamine, and xlsx is written."""

from sdl.engines.codecs.excel.reading import infer_schema, read
from sdl.engines.codecs.excel.writing import write

__all__ = ["infer_schema", "read", "write"]
