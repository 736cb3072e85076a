import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable

KINDS = [
    "DeltaLakeTableDataObject",
    "IcebergTableDataObject",
    "HiveTableDataObject",
    "TickTockHiveTableDataObject",
]


class Lake:
    """One action, which loads the table `t` in `lake/t`."""

    def __init__(self, workspace, kind):
        self.workspace = workspace
        self.kind = kind
        self.source = ""
        self.path = workspace.root / "lake/t"

    def configure(self, attributes="", select="*", extra=""):
        self.workspace.config(
            f'''
            dataObjects {{
              src {{ type = ParquetFileDataObject, path = src {self.source} }}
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

    def deliver_empty_partition(self, value):
        self.source = (
            f', partitions = [p], schema = "id bigint, p {"bigint" if value.isdigit() else "string"}"'
        )
        (self.workspace.root / "src/rows.parquet").unlink()
        (self.workspace.root / f"src/p={value}").mkdir()

    def load(self, columns, attributes="", *arguments, select="*", extra="", status=0):
        self.configure(attributes, select, extra)
        self.deliver(columns)
        return self.workspace.run("ids:load", *arguments, status=status)

    def rows(self):
        return self.workspace.rows("t")

    def read(self):
        return self.workspace.load().read("t")

    def read_with_library(self):
        table = DeltaTable(self.path)
        return pa.table(table.scan().read_all()).cast(pa.schema(table.schema().to_arrow()))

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


@pytest.fixture
def iceberg(workspace):
    return Lake(workspace, "IcebergTableDataObject")
