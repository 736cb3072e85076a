import json

import pytest

import sdl

TARGETS = {
    "csv": "type = CsvFileDataObject",
    "parquet": "type = ParquetFileDataObject",
    "delta": "type = DeltaLakeTableDataObject, table.name = out",
    "hive": "type = HiveTableDataObject, table.name = out",
}


class Pipe:
    """The action `load`, from the CSV files of `src` to `out`. `bad` is there to take rejected rows."""

    def __init__(self, workspace, kind="parquet"):
        self.workspace = workspace
        self.kind = kind

    def configure(self, out="", src="", action="", bad="", extra=""):
        self.workspace.config(f"""
            dataObjects.src {{
              type = CsvFileDataObject, path = src, schema = "id int, amount int, day date"
              {src}
            }}
            dataObjects.out {{
              {TARGETS[self.kind]}, path = out
              {out}
            }}
            dataObjects.bad {{
              type = ParquetFileDataObject, path = bad
              {bad}
            }}
            actions.load {{
              type = CopyAction, inputId = src, outputId = out
              {action}
            }}
            {extra}
        """)

    def deliver(self, *lines):
        """Each is `id,amount` or `id,amount,day`."""
        rows = [line if line.count(",") == 2 else f"{line},2024-01-31" for line in lines]
        return self.workspace.write("src/rows.csv", "\n".join(["id,amount,day", *rows, ""]))

    def load(self, *lines, arguments=(), status=0):
        self.deliver(*lines)
        return self.workspace.run("ids:.*", *arguments, status=status)

    def pairs(self, id="out"):
        return sorted((row["id"], row["amount"]) for row in sdl.load("feeds").read(id).to_pylist())

    def state(self, action="load"):
        """From the latest run's record."""
        records = [json.loads(path.read_text()) for path in self.workspace.root.glob(".sdl/*/*.*.*.json")]
        return max(records, key=lambda record: record["runId"])["actionsState"][action]

    def metrics(self, id="out"):
        return next(result["metrics"] for result in self.state()["results"] if result["dataObjectId"] == id)


@pytest.fixture
def pipe(workspace):
    return Pipe(workspace)


@pytest.fixture(params=TARGETS)
def any_pipe(request, workspace):
    return Pipe(workspace, request.param)


@pytest.fixture
def delta_pipe(workspace):
    return Pipe(workspace, "delta")
