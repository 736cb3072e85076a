"""`TableWrite`, on which history and merge are built."""

from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest

from sdl.dataobjects.changes import Bound, Change
from sdl.run.session import open_context
from sdl.sql.parse import parse_query

MAY, END = datetime(2024, 5, 1, microsecond=123456, tzinfo=UTC), datetime(9999, 12, 31, tzinfo=UTC)
OPEN = Bound("until", END)


@contextmanager
def writing(lake):
    pipeline = lake.workspace.load().pipeline
    with open_context(pipeline) as context, pipeline.data_object("t").open_write(context) as write:
        yield context.engine, write


def close(lake, key):
    with writing(lake) as (engine, write):
        views = {"t": write.existing(OPEN)}
        locator = ", ".join(write.locator.names)
        removed, _ = engine.materialize(
            engine.query(parse_query(f"select {locator} from t where id = {key}"), views)
        )
        closed = engine.query(
            parse_query(f"select id, timestamp '2024-06-01' until, p from t where id = {key}"), views
        )
        write.stage_change(Change(write.stored_schema, removed, [closed], closed.schema, OPEN))
        after = len(engine.rows(write.rows_after()))
        write.publish()
    return after


@pytest.mark.parametrize("layout", ["", ", partitions = [p]"])
def test_a_change_rewrites_only_the_files_with_removed_rows(lake, layout):
    lake.load({"id": [1, 2, 3], "until": [END, END, MAY], "p": ["a"] * 3}, "saveMode = Append" + layout)
    first = lake.files()
    lake.load({"id": [4], "until": [END], "p": ["b"]}, "saveMode = Append" + layout)
    [untouched] = set(lake.files()) - set(first)

    assert close(lake, 2) == 4

    assert [(id, until.year) for id, until, _ in lake.rows()] == [(1, 9999), (2, 2024), (3, 2024), (4, 9999)]
    with writing(lake) as (engine, write):
        live = [file.stored.path.removeprefix(f"{lake.path}/") for file in write.base.files]
        assert untouched in live and first[0] not in live and len(live) == 4
        assert sorted(row[0] for row in engine.rows(write.existing(OPEN))) == [1, 4]


def test_a_change_of_nothing_commits_nothing(lake):
    lake.load({"id": [1], "until": [END], "p": ["a"]})
    before = lake.workspace.snapshot()
    close(lake, 7)
    assert lake.workspace.snapshot() == before


def test_later_rows_are_found_to_the_microsecond(lake):
    lake.load({"until": [MAY]})
    with writing(lake) as (engine, write):
        assert engine.rows(write.existing(Bound("until", MAY)))
        assert not engine.rows(write.existing(Bound("until", MAY + timedelta(microseconds=1))))


def test_closed_files_of_a_delta_table_are_not_opened(delta):
    delta.load({"id": [1], "until": [MAY], "p": ["a"]})
    (delta.path / delta.files()[0]).write_text("unreadable")
    delta.load({"id": [2, 3], "until": [END, END], "p": ["a", "a"]}, "saveMode = Append")
    with writing(delta) as (engine, write):
        assert len(engine.rows(write.existing(OPEN))) == 2
