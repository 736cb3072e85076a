import pytest

from sdl.errors import SdlError
from sdl.run.request import parse_multi_partition_values, parse_partition_values

BY_P = "partitions = [p]"


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("2024-02-28..2024-03-01", "2024-02-28 2024-02-29 2024-03-01"),
        ("20231231..20240101", "20231231 20240101"),
        ("2023-12..2024-02", "2023-12 2024-01 2024-02"),
        ("202312..202401", "202312 202401"),
        ("08..10,12", "08 09 10 12"),
        ("9..10", "9 10"),
        ("2023..2023", "2023"),
        ("a..b,..,1.5..2", "a..b .. 1.5..2"),
    ],
)
def test_ranges(text, values):
    assert [partition["p"] for partition in parse_partition_values(f"p={text}")] == values.split()


@pytest.mark.parametrize(
    "text",
    [
        "3..1",
        "2024-01..2024-01-31",
        "20240230..20240301",
        "202401..202413",
        "1..010",
        "1..999999999999",
        "1-2..3",
    ],
)
def test_bad_ranges(text):
    with pytest.raises(SdlError, match="range"):
        parse_partition_values(f"p={text}")


def test_ranges_of_several_columns_are_combined_within_a_limit():
    assert len(parse_multi_partition_values("y=2023..2024,m=01..12;y=2025,m=01")) == 25
    with pytest.raises(SdlError, match="more than 100,000"):
        parse_multi_partition_values("a=1..9999,b=1..9999,c=1..9999")


def test_a_gap_in_a_range_leaves_the_output_alone(lake, workspace):
    lake.define("", BY_P, BY_P, kind="csv")
    workspace.write("dst/p=02/old.csv", "id\nold\n")
    for value in ("01", "03", "04"):
        lake.deliver(f"p={value}/a.csv", value)
    assert "no input has them: p=02" in workspace.run("ids:load", "--partition-values", "p=01..03")
    assert lake.column() == ["01", "03", "old"]
    assert "no input has any" in workspace.run("ids:load", "--partition-values", "p=05..06", status=3)
    assert "has no partition p=02" in workspace.run("ids:load", "--partition-values", "p=02,03..04", status=3)


@pytest.mark.parametrize("kind", ["parquet", "csv", "delta"])
def test_the_given_01_meets_the_written_1(lake, workspace, kind):
    onward = f"""
        dataObjects.last {{ type = ParquetFileDataObject, path = last, {BY_P} }}
        actions.onward {{ type = CopyAction, inputId = dst, outputId = last }}"""
    keep = 'transformers = [{ type = FilterTransformer, filterClause = "id > 0" }]'
    lake.define("", f'{BY_P}, schema = "id int, p int"', BY_P, keep, kind, onward)
    lake.deliver("p=01/a.csv", 1)
    lake.run(partition_values="p=01")
    workspace.run("ids:onward", "--partition-values", "p=001")
    assert workspace.rows("last") == [(1, 1)]
    assert [path.name for path in lake.root.glob("last/p=*")] == ["p=1"]
    lake.deliver("p=01/a.csv", 0)
    lake.run(partition_values="p=1")
    assert workspace.rows("last") == []


def test_a_foreign_spelling_is_overwritten_too(lake, workspace):
    typed = f'{BY_P}, schema = "id int, p int"'
    lake.define("", typed, typed, kind="csv")
    workspace.write("dst/p=01/old.csv", "id\n0\n")
    lake.deliver("p=1/a.csv", 1)
    lake.run()
    assert workspace.rows("dst") == [(1, 1)]


def test_run_id_becomes_a_partition_value_for_the_successor(lake, workspace):
    onward = """
        dataObjects.last { type = ParquetFileDataObject, path = last }
        actions.onward { type = CopyAction, inputId = dst, outputId = last }"""
    stamp = "transformers = [{ type = AdditionalColumnsTransformer, additionalColumns.run_id = runId }]"
    lake.define("", "", "partitions = [run_id]", stamp, more=onward)
    lake.deliver("a.csv", 1)
    lake.run()
    lake.run()
    assert (lake.column("run_id"), lake.column("run_id", "last")) == ([1, 2], [2])


def test_other_partitions_are_not_even_listed(lake, workspace):
    lake.define("", "partitions = [p, q]", "")
    lake.deliver("p=1/q=1/a.csv", 1)
    lake.deliver("p=2/stray.csv", 2)
    lake.run(partition_values="p=1")
    assert "lies outside the partition folders" in workspace.run(status=3)
