"""CSV files.

Python works out each file's layout from its first lines. DuckDB then reads all fields as text and
guesses nothing. A file that it would refuse or misread is first copied into a plain form.
"""

from sdl.engines.duckdb.files.csv.inference import infer_schema
from sdl.engines.duckdb.files.csv.reading import scan
from sdl.engines.duckdb.files.csv.writing import write

__all__ = ["infer_schema", "scan", "write"]
