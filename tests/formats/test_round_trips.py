"""What was written reads back equal."""

import sys
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sdl.engines.formats.avro import AvroFormat
from sdl.engines.formats.excel import ExcelFormat
from sdl.engines.formats.xml import XmlFormat

FORMATS = {"avro": AvroFormat(), "excel": ExcelFormat(), "xml": XmlFormat()}
PIECES = [
    "_x0041_",
    "_x005F",
    "_",
    "=1",
    "&amp;",
    "<",
    "]]>",
    '"',
    " ",
    "\r",
    "\n",
    "\t",
    "NA",
    "007",
    "é",
    "😀",
]
TEXT = st.lists(st.sampled_from(PIECES), max_size=4).map("".join)
ANY_TEXT = TEXT | st.text(max_size=5) | st.sampled_from(["\0", "\x1b_x0041\x01", "\uffff"])
MOMENTS = st.datetimes() | st.datetimes().map(lambda t: t.replace(microsecond=t.microsecond // 1000 * 1000))
FLAT = {
    "boolean": st.booleans(),
    "tinyint": st.integers(-128, 127),
    "int": st.integers(-(2**31), 2**31 - 1),
    "bigint": st.integers(-(2**63), 2**63 - 1) | st.just(10**15),
    "float": st.floats(width=32),
    "double": st.floats(),
    "decimal(38,10)": st.integers(1 - 10**38, 10**38 - 1).map(lambda n: Decimal(f"{n}e-10")),
    "decimal(5,2)": st.integers(-99999, 99999).map(lambda n: Decimal(f"{n}e-2")),
    "binary": st.binary(max_size=4),
    "date": st.dates(),
    "timestamp_ntz": MOMENTS,
    "timestamp": MOMENTS.map(lambda t: t.replace(tzinfo=UTC)),
    "void": st.none(),
}


def nullable(values):
    return st.none() | values


def listed(values):
    return st.lists(nullable(values), max_size=2)


def struct(**fields):
    return st.fixed_dictionaries({name: nullable(values) for name, values in fields.items()})


def mapped(values):
    return st.dictionaries(st.sampled_from(["a", "A", "_b", "_VALUE"]), nullable(values), max_size=2).map(
        lambda d: list(d.items())
    )


NESTED = {
    "array<string>": listed(TEXT),
    "array<array<int>>": listed(listed(FLAT["int"])),
    "struct<_VALUE:string,_unit:string,inner:struct<day:date>>": struct(
        _VALUE=TEXT, _unit=TEXT, inner=struct(day=st.dates())
    ),
    "array<struct<_id:decimal(5,2),tags:array<timestamp>>>": listed(
        struct(_id=FLAT["decimal(5,2)"], tags=listed(FLAT["timestamp"]))
    ),
    "map<string,string>": mapped(TEXT),
    "map<string,array<double>>": mapped(listed(st.floats())),
}


def comparable(value):
    """NaN equals itself, and time zones are UTC."""
    if isinstance(value, list | tuple):
        return [comparable(item) for item in value]
    return "NaN" if isinstance(value, float) and value != value else value


@pytest.mark.parametrize("name", FORMATS)
@settings(max_examples=15)
@given(data=st.data())
def test_any_values(files, name, data):
    columns = FLAT | {"string": TEXT if name == "xml" else ANY_TEXT} | ({} if name == "excel" else NESTED)
    schema = ", ".join(f"c{number} {data_type}" for number, data_type in enumerate(columns))
    rows = data.draw(st.lists(st.tuples(*map(nullable, columns.values())), min_size=1, max_size=8))
    rows += [(None,) * len(columns)]
    path = files.write(FORMATS[name], schema, rows)
    assert comparable(files.read(FORMATS[name], path, schema=schema)[1]) == comparable(rows)


@pytest.mark.parametrize("name", FORMATS)
def test_the_hour_that_comes_twice(zurich_files, name):
    rows = [(datetime(2024, 10, 27, hour, 30, tzinfo=UTC),) for hour in (0, 1, 2)]
    path = zurich_files.write(FORMATS[name], "t timestamp", rows)
    assert zurich_files.read(FORMATS[name], path, schema="t timestamp")[1] == rows


TYPES = {"avro": "AvroFileDataObject", "excel": "ExcelFileDataObject", "xml": "XmlFileDataObject"}


def configure(workspace, name, attributes="", path="out"):
    workspace.config(f"""
        dataObjects {{
          source {{ type = CsvFileDataObject, path = in, schema = "orderID smallint, zip string, day date, price decimal(6,2), region int" }}
          target {{ type = {TYPES[name]}, path = "{path}", {attributes} }}
          copy {{ type = ParquetFileDataObject, path = copy, saveMode = Append }}
        }}
        actions {{
          write {{ type = CopyAction, inputId = source, outputId = target }}
          new {{ type = CopyAction, inputId = target, outputId = copy, executionMode.type = DataObjectStateIncrementalMode }}
        }}
    """)


@pytest.mark.parametrize("name", FORMATS)
def test_partitions_appends_and_increments(workspace, name):
    configure(workspace, name, "partitions = [region], saveMode = Append")
    for line in ("1,00420,2024-01-31,1.50,7\n2,NA,,,8", "3,1,2024-02-29,2,7"):
        workspace.write("in/a.csv", f"orderID,zip,day,price,region\n{line}\n")
        workspace.run("ids:write")
        workspace.run("ids:new")
    expected = [
        (1, "00420", date(2024, 1, 31), Decimal("1.50"), 7),
        (2, "NA", None, None, 8),
        (3, "1", date(2024, 2, 29), Decimal("2.00"), 7),
    ]
    assert workspace.rows("target") == workspace.rows("copy") == expected
    assert workspace.load().read("target").schema == workspace.load().read("source").schema
    ending = FORMATS[name].suffix
    assert [(file.split("/")[0], file.endswith(ending)) for file in workspace.data_files("out")] == [
        ("region=7", True)
    ] * 2 + [("region=8", True)]


@pytest.mark.parametrize("name", FORMATS)
def test_overwrite_with_nothing_keeps_the_columns_and_other_files(workspace, name):
    configure(workspace, name)
    workspace.write("out/keep.csv", "a\n")
    for rows in ("1,a,,,1\n", ""):
        workspace.write("in/a.csv", "orderID,zip,day,price,region\n" + rows)
        workspace.run("ids:write")
    table = workspace.load().read("target")
    assert (len(table), table.schema) == (0, workspace.load().read("source").schema)
    assert [file[:4] for file in workspace.data_files("out")] == ["keep", "part"]


@pytest.mark.parametrize("name", FORMATS)
def test_on_an_object_store(workspace, bucket, name):
    configure(workspace, name, path=f"s3a://{bucket}/out")
    workspace.write("in/a.csv", "orderID,zip,day,price,region\n1,00420,2024-01-31,1.50,7\n")
    workspace.run()
    assert workspace.rows("target") == workspace.rows("copy") == workspace.rows("source")


@pytest.mark.parametrize(
    "custom",
    [
        "avro, options.compression = deflate",
        "com.databricks.spark.xml, options.rowTag = order",
        """com.crealytics.spark.excel, options { header = true, dataAddress = "'My orders'!A1" }""",
    ],
)
def test_as_the_format_of_raw_files(workspace, custom):
    configure(workspace, "avro", f"type = RawFileDataObject, customFormat = {custom}")
    workspace.write("in/a.csv", "orderID,zip,day,price,region\n1,00420,2024-01-31,1.50,7\n")
    workspace.run()
    assert workspace.rows("target") == workspace.rows("copy") == workspace.rows("source")


def test_prepare_names_the_extra_that_rows_need(workspace, monkeypatch):
    for name in [name for name in sys.modules if name.startswith(("fastavro", "sdl.engines.codecs.avro"))]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setattr(sys, "meta_path", [WithoutFastavro, *sys.meta_path])
    configure(workspace, "avro")
    workspace.write("in/a.csv", "orderID,zip,day,price,region\n")
    output = workspace.run("ids:write", "--test", "dry-run", status=3)
    assert "sdl[avro]" in output and "failed in prepare" in output
    assert workspace.sdl("lint").status == 0


class WithoutFastavro:
    @staticmethod
    def find_spec(name, *_):
        if name == "fastavro":
            raise ModuleNotFoundError(name=name)
