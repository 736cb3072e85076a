"""A pipeline of SQL steps, described once for all tools."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple


class Source(NamedTuple):
    path: Path
    """A Parquet file, or a CSV file with a header."""
    csv_columns: tuple[str, ...] = ()
    """All are read as text."""

    @property
    def spark_schema(self) -> str:
        return ", ".join(f"{column} string" for column in self.csv_columns)

    @property
    def duckdb_scan(self) -> str:
        if not self.csv_columns:
            return f"read_parquet('{self.path}')"
        columns = dict.fromkeys(self.csv_columns, "varchar")
        return f"read_csv('{self.path}', header = true, auto_detect = false, columns = {columns})"


class Step(NamedTuple):
    """Its rows go to Parquet files in out/NAME."""

    name: str
    template: str
    """SQL that means the same to Spark and DuckDB, with its inputs as `{name}`."""

    @property
    def inputs(self) -> list[str]:
        return list(dict.fromkeys(re.findall(r"\{(\w+)\}", self.template)))

    @property
    def file(self) -> str:
        return f"out/{self.name}/data.parquet"

    def sql(self, reference: Callable[[str], str] = str) -> str:
        return self.template.format_map({name: reference(name) for name in self.inputs})


class Pipeline(NamedTuple):
    sources: dict[str, Source]
    steps: list[Step]
    """Each comes after its inputs."""

    def make_output_folders(self, folder: Path) -> None:
        """DuckDB's COPY does not."""
        for step in self.steps:
            (folder / step.file).parent.mkdir(parents=True)


def write_files(folder: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
