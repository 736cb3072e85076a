"""Model-written queries with Spark 4.3's answers, run as a user's action through `simulate`."""

import json
from datetime import timedelta
from pathlib import Path

import pytest

import sdl
from sdl.sql.arrow import from_arrow_schema
from sdl.sql.types import MapType, StructType
from tests.sql.harness.compare import row_order
from tests.sql.harness.values import arrow_table, plain_rows, same

FOLDER = Path(__file__).parent / "conformance"
CASES = [json.loads(line) for line in (FOLDER / "queries.jsonl").read_text(encoding="utf-8").splitlines()]
TABLES = json.loads((FOLDER / "tables.json").read_text(encoding="utf-8"))


def simulate(workspace, sql, ansi):
    ids = [id for id in TABLES if id in sql] or ["customers"]
    objects = "".join(
        f"dataObjects.{id} {{ type = ParquetFileDataObject, path = {id} }}\n" for id in [*ids, "out"]
    )
    workspace.config(
        f"""global.sparkOptions {{ "spark.sql.ansi.enabled" = {json.dumps(ansi)} }}
        {objects}
        actions.query {{
          type = CustomDataFrameAction, inputIds = {json.dumps(ids)}, outputIds = [out]
          transformers = [{{ type = SQLDfsTransformer, code.out = {json.dumps(sql)} }}]
        }}"""
    )
    return workspace.load().simulate("ids:query", {id: arrow_table(TABLES[id]) for id in ids})["out"]


def as_lists(value, data_type):
    """These answers write structs and maps as objects, where the harness has lists."""
    if value is None:
        return None
    if isinstance(data_type, StructType):
        items = value.values() if isinstance(value, dict) else value
        return [as_lists(item, field.type) for item, field in zip(items, data_type, strict=True)]
    if isinstance(data_type, MapType):
        return [[key, as_lists(item, data_type.value)] for key, item in value.items()]
    return [as_lists(item, data_type.element) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize("ansi", [True, False], ids=["ansi", "legacy"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_answer_is_sparks(workspace, case, ansi):
    answer = case if ansi else case.get("legacy", case)
    if answer.get("error"):
        with pytest.raises(sdl.SdlError) as caught:
            simulate(workspace, case["sql"], ansi)
        assert "not supported" not in str(caught.value)
        return
    table = simulate(workspace, case["sql"], ansi)
    schema = from_arrow_schema(table.schema)
    assert [[field.name, str(field.type)] for field in schema] == answer["columns"]
    rows = plain_rows(table, [field.type for field in schema])
    expected = [as_lists(row, schema) for row in answer["rows"]]
    if not answer["ordered"]:
        rows, expected = sorted(rows, key=row_order), sorted(expected, key=row_order)
    assert same(rows, expected), f"{rows} != {expected}"


def test_intervals_keep_their_units(workspace):
    sql = """select order_date - date '2024-01-01' d, interval 2 years y, array(interval 1 hour) a,
        struct(interval '1:30' hour to minute as i) s, map(1, interval 1 minute) m from orders"""
    table = simulate(workspace, f"{sql} where order_id = 101", True)
    assert table.drop_columns("y").to_pylist() == [
        {
            "d": timedelta(30),
            "a": [timedelta(hours=1)],
            "s": {"i": timedelta(minutes=90)},
            "m": [(1, timedelta(minutes=1))],
        }
    ]
    assert str(from_arrow_schema(table.schema)) == (
        "struct<d:interval day,y:interval year,a:array<interval hour>,"
        "s:struct<i:interval hour to minute>,m:map<int,interval minute>>"
    )


@pytest.mark.parametrize(
    ("pattern", "message"),
    [("yyyy-MM-dd", "'05.01.2024' does not fit the pattern"), ("yyyy G", "reading G in the date pattern")],
)
def test_a_pattern_from_a_column_fails_like_a_literal(workspace, pattern, message):
    with pytest.raises(sdl.SdlError, match=message) as caught:
        simulate(workspace, f"select to_date(day_eu, if(id = '1', '{pattern}', null)) from raw_csv", True)
    assert "Error" not in caught.value.message
