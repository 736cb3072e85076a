"""One action around the transformers under test."""

import textwrap

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import sdl


class Pipeline:
    """Copies `stg-in` to `out`, both Parquet."""

    def __init__(self, workspace):
        self.workspace = workspace

    def action(self, body, objects=("stg-in", "out"), extra=""):
        lines = [f"dataObjects.{id} {{ type = ParquetFileDataObject, path = data/{id} }}" for id in objects]
        self.workspace.config("\n".join([*lines, f"actions.step {{\n{body}\n}}", extra]))

    def copy(self, transformers, extra=""):
        body = f"type = CopyAction, inputId = stg-in, outputId = out\ntransformers = [{transformers}]"
        self.action(body, extra=extra)

    def custom(self, transformers, outputs=("out",)):
        ids = f"inputIds = [stg-in, other], outputIds = [{', '.join(outputs)}]"
        body = f"type = CustomDataFrameAction, {ids}\ntransformers = [{transformers}]"
        self.action(body, ("stg-in", "other", *outputs))

    def code(self, source):
        header = "import numpy as np, pandas as pd, pyarrow as pa\n"
        self.workspace.write("feeds/steps.py", header + textwrap.dedent(source).lstrip("\n"))

    def store(self, table, id="stg-in"):
        pq.write_table(pa.table(table), self.workspace.write(f"data/{id}/rows.parquet", b""))

    def simulate(self, table, **others):
        inputs = {id: pa.table(rows) for id, rows in {"stg-in": table, **others}.items()}
        return self.workspace.load().simulate("ids:step", inputs)["out"]

    def run(self, table):
        """Through all phases and real files."""
        self.store(table)
        self.workspace.run()
        return self.workspace.load().read("out")

    def failure(self, table, phase):
        """The output of a run that fails in that phase and writes nothing."""
        self.store(table)
        output = self.workspace.run(status=1 if phase == "Exec" else 3)
        assert f"{phase} failed" in output and "Traceback" not in output
        assert not self.workspace.data_files("data/out")
        return output

    def problem(self):
        with pytest.raises(sdl.ConfigError) as caught:
            self.workspace.load()
        (problem,) = caught.value.problems
        return problem

    def place_of(self, text):
        """Where the config first has the text, as errors spell it."""
        config = (self.workspace.root / "feeds/app.conf").read_text()
        before = config[: config.index(text)].split("\n")
        return f"app.conf:{len(before)}:{len(before[-1]) + 1}:"


@pytest.fixture
def pipeline(workspace):
    return Pipeline(workspace)
