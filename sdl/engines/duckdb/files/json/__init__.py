"""JSON files: one document, an array of rows, or JSON Lines.

DuckDB reads the structure, with each value as text, and `parsing` converts those. Python goes
through a file only to find the place of an error, or to copy what DuckDB cannot read.
"""

from sdl.engines.duckdb.files.json.inference import infer_schema
from sdl.engines.duckdb.files.json.reading import scan
from sdl.engines.duckdb.files.json.writing import write

__all__ = ["infer_schema", "scan", "write"]
