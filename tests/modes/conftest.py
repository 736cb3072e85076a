import os

import pytest

TYPES = {
    "parquet": "type = ParquetFileDataObject",
    "csv": "type = CsvFileDataObject",
    "iceberg": "type = IcebergTableDataObject, table.name = dst",
    "hive": "type = HiveTableDataObject, table.name = dst",
    "delta": "type = DeltaLakeTableDataObject, table.name = dst",
}


class Lake:
    """The action `load`, from the CSV folder `src` to `dst`."""

    def __init__(self, workspace):
        self.workspace = workspace
        self.root = workspace.root

    def define(self, mode, src="", dst="saveMode = Append", action="", kind="parquet", more=""):
        self.workspace.config(f"""
            dataObjects.src {{ type = CsvFileDataObject, path = src\n {src} }}
            dataObjects.dst {{ {TYPES[kind]}, path = dst\n {dst} }}
            actions.load {{
              type = CopyAction, inputId = src, outputId = dst
              {f"executionMode {{ type = {mode} }}" if mode else ""}
              {action}
            }}
            {more}
        """)

    def deliver(self, name, *lines, header="id", modified=None):
        path = self.workspace.write(f"src/{name}", "".join(f"{line}\n" for line in (header, *lines)))
        if modified:
            os.utime(path, (modified, modified))

    def run(self, selector="ids:.*", **options):
        """Gives the state of `load`."""
        return self.workspace.load().run(selector, **options).actions["load"].state

    def column(self, name="id", id="dst"):
        return sorted(self.workspace.load().read(id)[name].to_pylist(), key=repr)

    def problem(self):
        [problem] = self.workspace.problems()
        return problem


@pytest.fixture
def lake(workspace):
    return Lake(workspace)
