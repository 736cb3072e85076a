import pyarrow as pa
import pyarrow.parquet as pq
import pytest

KINDS = ["DeltaLakeTableDataObject", "HiveTableDataObject", "TickTockHiveTableDataObject"]


class Lake:
    """One action, which loads the table `t` in `lake/t`."""

    def __init__(self, workspace, kind):
        self.workspace = workspace
        self.kind = kind
        self.path = workspace.root / "lake/t"

    def configure(self, attributes="", select="*", extra=""):
        self.workspace.config(
            f'''
            dataObjects {{
              src {{ type = ParquetFileDataObject, path = src }}
              t {{ type = {self.kind}, path = lake/t, table {{ db = default, name = t }}, {attributes} }}
            }}
            actions.load {{
              type = CopyAction, inputId = src, outputId = t
              transformers = [{{ type = SQLDfTransformer, code = """select {select} from src""" }}]
            }}
            {extra}
        '''.replace(",  }", " }")
        )

    def deliver(self, columns):
        (self.workspace.root / "src").mkdir(exist_ok=True)
        pq.write_table(pa.table(columns), self.workspace.root / "src/rows.parquet")

    def load(self, columns, attributes="", *arguments, select="*", extra="", status=0):
        self.configure(attributes, select, extra)
        self.deliver(columns)
        return self.workspace.run("ids:load", *arguments, status=status)

    def rows(self):
        return self.workspace.rows("t")

    def read(self):
        return self.workspace.load().read("t")

    def files(self):
        return [
            name
            for name in self.workspace.data_files("lake/t")
            if name.endswith(".parquet") and "_delta_log" not in name
        ]


@pytest.fixture(params=KINDS)
def lake(request, workspace):
    return Lake(workspace, request.param)


@pytest.fixture
def delta(workspace):
    return Lake(workspace, "DeltaLakeTableDataObject")


@pytest.fixture
def hive(workspace):
    return Lake(workspace, "HiveTableDataObject")
