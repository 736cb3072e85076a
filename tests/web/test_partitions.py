import pytest

from tests.servers.http import Reply

GRID = """partitionDefs = [{ name = year, values = [2023, 2024] }, { name = c, values = [CH, FR] }]
    partitionLayout = "?year=%year%&c=%c%" """
OPEN = 'partitionDefs = [{ name = c }], partitionLayout = "?c=%c%"'
BY_YEAR = "CsvFileDataObject, partitions = [year]"


@pytest.fixture
def url(server):
    return server.serve("/data", lambda request: "v\n" + "/".join(request.query.values()) + "\n")


def test_each_combination_is_a_file(workspace, feed, url):
    feed.download(url, GRID)
    workspace.run()
    assert workspace.data_files("dst") == [f"year-{y}.c-{c}.csv" for y in (2023, 2024) for c in ("CH", "FR")]


def test_the_run_narrows_the_requests(workspace, feed, server, url):
    feed.download(url, GRID, BY_YEAR)
    workspace.run("ids:get", "--partition-values", "year=2024")
    assert workspace.rows("dst") == [("2024/CH", "2024"), ("2024/FR", "2024")]
    assert len(server.requests) == 2
    assert '"2042" is not among the values' in workspace.run(
        "ids:get", "--partition-values", "year=2042", status=3
    )


def test_only_missing_partitions_are_fetched(workspace, feed, server, url):
    workspace.write("dst/year=2023/a.csv", "v\nold\n")
    feed.download(url, GRID, BY_YEAR, "executionMode.type = PartitionDiffMode")
    workspace.run()
    workspace.run()
    assert [request.query["year"] for request in server.requests] == ["2024", "2024"]


def test_the_run_gives_values_that_are_not_listed(workspace, feed, url):
    feed.download(url, OPEN)
    assert "--partition-values c=" in workspace.run(status=3)
    workspace.run("ids:get", "--partition-values", "c=2024-01-31..2024-02-01")
    assert workspace.rows("dst") == [("2024-01-31",), ("2024-02-01",)]


def test_names_that_are_cleaned_alike_stay_apart(workspace, feed, server, url):
    values = ["Zürich", "Zörich", "a&b=c #+%41", "New York"]
    feed.download(url, OPEN.replace("name = c", f"name = c, values = {values}".replace("'", '"')))
    workspace.run()
    assert workspace.rows("dst") == [(value,) for value in sorted(values)]
    assert "c-NewYork.csv" in workspace.data_files("dst")


def test_they_stay_apart_across_runs(workspace, feed, url):
    feed.download(url, OPEN, "CsvFileDataObject, saveMode = Append")
    for value in ("ab", "a b", "a b"):
        workspace.load().run("ids:get", partition_values=[{"c": value}])
    assert workspace.rows("dst") == [("a b",), ("ab",)]


@pytest.mark.parametrize(("layout", "value"), [("/data/%c%/x", ".."), ("%c%/data", "1")])
def test_a_value_cannot_lead_elsewhere(workspace, feed, server, layout, value):
    feed.download(
        server.url, f'partitionDefs = [{{ name = c, values = ["{value}"] }}], partitionLayout = "{layout}"'
    )
    assert "would lead to another host or path" in workspace.run(status=3)
    assert server.probes == []


def test_a_value_stays_one_segment_and_pages_are_numbered(workspace, feed, server):
    server.serve("/a%2Fb.csv", Reply("v\n1\n", headers={"Link": "</more>; rel=next"}))
    server.serve("/more", "v\n2\n")
    feed.download(
        server.url,
        'partitionDefs = [{ name = c, values = ["a/b"] }], partitionLayout = "/%c%.csv", pagingLinkHeader = true',
    )
    workspace.run()
    assert workspace.data_files("dst") == ["ab-0.csv", "ab-1.csv"]
