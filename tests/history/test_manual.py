from tests.manual import blocks

SNAPSHOTS, EVENTS, MERGE = blocks("history.md", "hocon")
[AT_ANY_TIME] = blocks("history.md", "sql")


def test_the_main_example(workspace):
    workspace.config(SNAPSHOTS)
    for rows in ("A,10\nB,20", "A,12"):
        workspace.write("incoming/prices/today.csv", f"sku,price\n{rows}\n")
        workspace.run("prices")
    assert [row[:2] for row in workspace.rows("price-history")] == [("A", 10), ("A", 12), ("B", 20)]
    assert workspace.load().sql(AT_ANY_TIME).to_pylist() == [{"sku": "A", "price": 12}]


def test_the_examples_with_changes(workspace):
    workspace.config(SNAPSHOTS + EVENTS + MERGE)
    for rows in ("A,12,U,2020-05-02\nB,20,I,2020-05-01", "A,10,I,2020-05-01\nB,,D,2020-05-02"):
        workspace.write("incoming/prices/today.csv", f"sku,price,op,changed_at\n{rows}\n")
        workspace.run()
    assert [row[1] for row in workspace.rows("price-history")] == [10, 12, 20]
    assert [row[1] for row in workspace.rows("latest-prices")] == [12]


def test_the_history_feed_of_the_example_project(workspace):
    workspace.sdl("new", ".")
    sample = workspace.root / "feeds/samples/airports.csv.sample"
    original = sample.read_text()
    for name, status in (('"Bern Airport"', 0), ('"Bern-Belp"', 0), ("", 1), ('"Bern-Belp"', 0)):
        sample.write_text(original.replace('"Bern Airport"', name))
        workspace.run("download,history", status=status)
    query = "select name from int_airports_history where ident = 'LSZB' order by dl_ts_captured"
    assert workspace.load().sql(query)["name"].to_pylist() == ["Bern Airport", "Bern-Belp"]
