import re
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs/history.md").read_text()
SNAPSHOTS, EVENTS, MERGE = re.findall(r"```hocon\n(.*?)```", PAGE, re.DOTALL)
[AT_ANY_TIME] = re.findall(r"```sql\n(.*?)```", PAGE, re.DOTALL)


def test_the_main_example(workspace):
    workspace.config(SNAPSHOTS)
    for rows in ("A,10\nB,20", "A,12"):
        workspace.write("incoming/prices/today.csv", f"sku,price\n{rows}\n")
        workspace.run("prices")
    assert [row[:2] for row in workspace.rows("price-history")] == [("A", 10), ("A", 12), ("B", 20)]
    assert workspace.load().sql(AT_ANY_TIME).to_pylist() == [{"sku": "A", "price": 12}]


@pytest.mark.parametrize(
    ("example", "stored"), [(EVENTS, [10, 12, 20]), (MERGE, [12])], ids=["events", "merge"]
)
def test_the_examples_with_changes(workspace, example, stored):
    columns = 'dataObjects.prices.schema = "sku string, price int, op string, changed_at date"'
    workspace.config(f"{SNAPSHOTS}{example}{columns}")
    for rows in ("A,12,U,2020-05-02\nB,20,I,2020-05-01", "A,10,I,2020-05-01\nB,,D,2020-05-02"):
        workspace.write("incoming/prices/today.csv", f"sku,price,op,changed_at\n{rows}\n")
        workspace.run("prices")
    assert [row[1] for row in workspace.rows("price-history")] == stored


def test_the_history_feed_of_the_example_project(workspace):
    workspace.sdl("new", ".")
    sample = workspace.root / "feeds/samples/airports.csv.sample"
    original = sample.read_text()
    for name, status in (('"Bern Airport"', 0), ('"Bern-Belp"', 0), ("", 1), ('"Bern-Belp"', 0)):
        sample.write_text(original.replace('"Bern Airport"', name))
        workspace.run("download,history", status=status)
    query = "select name from int_airports_history where ident = 'LSZB' order by dl_ts_captured"
    assert workspace.load().sql(query)["name"].to_pylist() == ["Bern Airport", "Bern-Belp"]
