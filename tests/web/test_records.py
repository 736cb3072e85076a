"""A JSON API as the input of a frame action."""

import gzip
from datetime import date
from decimal import Decimal

import pytest

from tests.servers.http import Reply

PAGED = "recordsPath = data.items, pagingCursor { path = next, parameter = page }"


def page(items, next=None):
    return {"data": {"items": items}, "next": next}


def sql(code):
    return f'transformers = [{{ type = SQLDfTransformer, code = "{code}" }}]'


def test_later_pages_bring_their_fields_and_types(workspace, feed, server):
    url = server.serve(
        "/data",
        page([{"id": 1, "x": 1}], 2),
        page([], 3),
        page([{"id": 2**63 + 1, "x": 1.5, "y": {"z": [1]}}]),
    )
    feed.copy(url, PAGED)
    workspace.run()
    assert workspace.rows("dst") == [(1, 1.0, None), (2**63 + 1, 1.5, {"z": [1]})]
    assert len(server.requests) == 3


def test_init_takes_the_first_page_with_records(workspace, feed, server):
    feed.copy(
        server.serve("/data", page([], 2), page([{"name": "a"}], 3)),
        PAGED,
        action=sql("select nmae from api"),
    )
    assert 'did you mean "name"' in workspace.run(status=3)
    assert len(server.requests) == 2


def test_a_schema_spares_the_sample_and_gives_the_types(workspace, feed, server):
    url = server.serve(
        "/data", '{"data": {"items": [{"day": "2024-01-31", "sum": 12345678901234567.89, "other": 1}]}}'
    )
    feed.copy(url, f'{PAGED}, schema = "day date, sum decimal(20,2)"')
    workspace.run("ids:get", "--test", "dry-run")
    assert server.requests == []
    workspace.run()
    assert workspace.rows("dst") == [(date(2024, 1, 31), Decimal("12345678901234567.89"))]


def test_no_records_are_an_empty_result(workspace, feed, server):
    url = server.serve("/data", page([{"id": 1}]), page(None))
    feed.copy(url, f'{PAGED}, schema = "id int"')
    workspace.run()
    workspace.run()
    assert workspace.rows("dst") == []
    feed.copy(url, PAGED)
    assert "give it a schema if it may be empty" in workspace.run(status=3)


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("$", [{"id": 1}, {"id": 2}]),
        ("$", '{"id": 1}\n{"id": 2}\n'),
        ("$[1]", [{"pages": 1}, [{"id": 1}, {"id": 2}]]),
        ("$['a.b'][*]", gzip.compress(b'\xef\xbb\xbf{"a.b": [{"id": 1}, {"id": 2}]}', mtime=0)),
    ],
    ids=["array", "lines", "index", "packed"],
)
def test_places_of_records(workspace, feed, server, path, body):
    feed.copy(server.serve("/data", body), f'recordsPath = "{path}"')
    assert workspace.rows("api") == [(1,), (2,)]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"error": "quota"}, 'has no "data"'),
        ("<html>Sign in</html>", "an HTML page, where JSON"),
        ('{"data": {"items": [{"id": 2},]}}', "invalid JSON"),
        (page([1, 2]), "no array of objects"),
        (page([{"id": "x"}]), '"x"'),
        (Reply(status=404), "HTTP 404"),
    ],
)
def test_a_bad_page_fails_the_load(workspace, feed, server, second, message):
    feed.copy(server.serve("/data", page([{"id": 1}], 2), second), f'{PAGED}, schema = "id int"')
    assert message in workspace.run(status=1)
    assert workspace.data_files("dst") == []


def test_partitions_are_columns_and_checks_ask_no_second_time(workspace, feed, server):
    url = server.serve("/data", lambda request: page([{"id": len(request.query["c"])}]))
    partitions = 'partitionDefs = [{ name = c, values = [a, bb] }], partitionLayout = "?c=%c%"'
    feed.copy(
        url,
        f'{PAGED}, {partitions}, constraints = [{{ name = positive, expression = "id > 0" }}]',
        "partitions = [c]",
    )
    workspace.run()
    assert workspace.rows("dst") == [(1, "a"), (2, "bb")]
    assert len(server.requests) == 2


def test_a_bad_value_is_told_by_its_url_and_an_option_mends_it(workspace, feed, server):
    url = server.serve("/data", page([{"day": "31.01.2024"}]))
    feed.copy(f"{url}?key=s3cr3t", 'recordsPath = data.items, schema = "day date"')
    assert f'"data.items" of {url}?key=*** line 1: column "day"' in workspace.run(status=1)
    assert f"of {url}?key=*** line 1" in workspace.sdl("show", "api").output
    feed.copy(url, 'recordsPath = data.items, schema = "day date", jsonOptions.dateFormat = "dd.MM.yyyy"')
    workspace.run()
    assert workspace.rows("dst") == [(date(2024, 1, 31),)]


def test_rows_cannot_be_sent_and_the_hint_says_what_can(workspace, feed, server):
    workspace.config(f"""
        dataObjects.api {{ type = WebserviceFileDataObject, url = "{server.url}" }}
        dataObjects.rows {{ type = JsonFileDataObject, path = rows }}
        actions.send {{ type = CopyAction, inputId = rows, outputId = api }}
    """)
    assert "a FileTransferAction sends" in workspace.problems()[0]


def test_a_cursor_has_no_time_zone_of_its_own(workspace, feed, server):
    cursor = "incrementalCursor { column = at, parameter = since }"
    feed.copy(server.url, f"recordsPath = items, jsonOptions.timeZone = CET, {cursor}")
    assert "`timeZone` cannot be used with" in workspace.problems()[0]
