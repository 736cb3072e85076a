"""Increments of a JSON API by a stored cursor."""

import operator
import random
from datetime import UTC, datetime

import pytest

from tests.servers.http import Reply

MODE = "executionMode.type = DataObjectStateIncrementalMode"


class Api:
    """Gives its records, two on a page, whose `at` compares so with the parameter `since`."""

    def __init__(self, feed, server):
        self.records, self.compare, self.key = [], operator.ge, int
        self._feed, self._server = feed, server
        self.url = server.serve("/data", self.answer)
        self.define()

    def define(self, api="", column="at", action=""):
        cursor = f'incrementalCursor {{ column = "{column}", parameter = since }}'
        api = f"recordsPath = items, pagingCursor {{ path = next, parameter = from }}, {cursor}\n {api}"
        self._feed.copy(self.url, api, "saveMode = Append", f"{MODE}\n {action}")

    def answer(self, request):
        since, start = request.query.get("since"), int(request.query.get("from", 0))
        found = [
            r
            for r in self.records
            if since is None or r.get("at") is None or self.compare(self.key(r["at"]), self.key(since))
        ]
        return {"items": found[start : start + 2], "next": start + 2 if found[start + 2 :] else None}

    def asked(self):
        """The first pages' `since`, from the last call on."""
        requests, self._server.requests = self._server.requests, []
        return [request.query.get("since") for request in requests if "from" not in request.query]


@pytest.fixture
def api(feed, server):
    return Api(feed, server)


def test_the_cursor_moves_only_with_the_data(workspace, api, server):
    api.define("incrementalCursor.initialValue = 5")
    assert "nothing new" in workspace.run()
    api.records += [{"at": 4}, {"at": 10}, {"at": 9}]
    workspace.run()
    assert api.asked() == ["5", "5"]
    assert "nothing new" in workspace.run()
    api.records += [{"at": 11}, {"at": 12}, {"at": 13}]
    server.serve("/data", api.answer, Reply(status=400), api.answer)
    workspace.run(status=1)
    workspace.run()
    assert api.asked() == ["10", "10", "10"]
    assert sorted(workspace.rows("dst")) == [(9,), (10,), (11,), (12,), (13,)]
    workspace.run("ids:get", "--full-refresh")
    assert (api.asked(), len(workspace.rows("dst"))) == (["5"], 5)


def test_a_refused_load_leaves_the_cursor(workspace, api):
    api.define(
        action="""transformers = [{ type = SQLDfTransformer, code = "select at, int(v) v from api" }]"""
    )
    api.records += [{"at": 1, "v": "1"}]
    workspace.run()
    api.records += [{"at": 2, "v": "x"}]
    workspace.run(status=1)
    api.records[1]["v"] = "2"
    workspace.run()
    assert workspace.rows("dst") == [(1, 1), (2, 2)]


@pytest.mark.parametrize(
    "compare", [operator.ge, operator.gt, lambda *_: True], ids=["from", "after", "ignored"]
)
def test_each_record_is_loaded_once_whatever_the_service_makes_of_the_parameter(workspace, api, compare):
    api.compare, chance, at = compare, random.Random(4), 8
    api.records += [{"at": at, "v": 0}, {"at": None, "v": 0}]
    for step in [0, 0, 1, None, 0, 2]:
        for _ in range(0 if step is None else 2):
            at += step
            api.records += [{"at": at, "v": chance.randrange(2)}, {"at": None, "v": 0}][
                : chance.randint(1, 2)
            ]
        workspace.run()
        assert workspace.rows("dst") == sorted(((r["at"], r["v"]) for r in api.records), key=repr)


def test_a_service_without_ties_is_then_asked_once(workspace, api):
    api.compare = operator.gt
    for batch in ([1, 2], [3], [4]):
        api.records += [{"at": at} for at in batch]
        workspace.run()
    assert api.asked() == [None, "2", "1", "2"]


@pytest.mark.parametrize("schema", ["", 'schema = "at timestamp"'])
def test_times_are_compared_as_times_and_sent_as_they_came(workspace, api, schema):
    api.define(schema)
    api.key = datetime.fromisoformat
    api.records += [
        {"at": at}
        for at in ("2024-01-01T10:00:00Z", "2024-01-01T10:00:00.5+00:00", "2024-01-01T11:00:00+02:00")
    ]
    workspace.run()
    workspace.run()
    assert api.asked() == [None, "2024-01-01T10:00:00.5+00:00"]
    assert len(workspace.rows("dst")) == 3


def test_seconds_since_1970(workspace, api):
    api.define('schema = "at timestamp"')
    api.records += [{"at": 1_700_000_000}]
    workspace.run()
    workspace.run()
    assert api.asked() == [None, "1700000000"]
    assert workspace.rows("dst") == [(datetime.fromtimestamp(1_700_000_000, UTC),)]


def test_an_increment_keeps_the_columns_and_may_add_some(workspace, api):
    api.define(column="meta.id")
    for record in (
        {"meta": {"id": "0a"}, "n": 1},
        {"meta": {"id": "0b"}, "n": None, "extra": True},
        {"meta": {"id": "1a"}},
    ):
        api.records = [*api.records[-1:], record]
        workspace.run()
    assert workspace.rows("dst") == [
        ({"id": "0a"}, 1, None),
        ({"id": "0b"}, None, True),
        ({"id": "1a"}, None, None),
    ]


def test_each_partition_has_its_own_cursor(workspace, api):
    api.define('partitionDefs = [{ name = c, values = [a, b] }], partitionLayout = "?c=%c%"')
    api.records += [{"at": 1}]
    workspace.run("ids:get", "--partition-values", "c=a")
    api.records += [{"at": 2}]
    workspace.run()
    assert api.asked() == [None, "1", None]
    assert workspace.rows("dst") == [(1, "a"), (1, "b"), (2, "a"), (2, "b")]


@pytest.mark.parametrize(
    ("column", "status", "message"),
    [("dya", 3, 'did you mean "day"'), ("day", 1, '"31.01.2024", is unclear'), ("tags", 3, "is no cursor")],
)
def test_unusable_cursors(workspace, api, column, status, message):
    api.define(column=column)
    api.records += [{"day": "31.01.2024", "tags": [1]}]
    assert message in workspace.run(status=status)


def test_hundreds_of_partitions(workspace, api):
    api.define(f'partitionDefs = [{{ name = c, values = {list(range(400))} }}], partitionLayout = "?c=%c%"')
    for at in (1, 2):
        api.records = [*api.records[-1:], {"at": at}]
        workspace.run()
    assert len(set(rows := workspace.rows("dst"))) == len(rows) == 800
