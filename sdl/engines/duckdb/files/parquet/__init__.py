"""Parquet files.

Given several files, DuckDB casts each to the first one's types without a word. So files are grouped
by their schema, and each group gets conversions that lose nothing, or is refused.
"""

from sdl.engines.duckdb.files.parquet.reading import infer_schema, scan
from sdl.engines.duckdb.files.parquet.writing import write

__all__ = ["infer_schema", "scan", "write"]
