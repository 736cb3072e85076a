from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

COLUMNS = "id v op at"
EVENTS = "validFromColumn = at, mergeModeCDCColumn = op, mergeModeCDCDeletedValue = D"
MS = timedelta(milliseconds=1)


def day(number):
    return datetime(2020, 1, number, tzinfo=UTC)


def versions(table):
    return table.rows("id", "v", "dl_ts_captured", "dl_ts_delimited")


def test_several_changes_of_a_key_in_one_batch(table):
    table.configure(attributes=EVENTS)
    batch = [(1, "c", "I", day(5)), (1, "a", "I", day(1)), (1, None, "D", day(4)), (1, "b", "U", day(2))]
    batch += [(1, "b", "U", day(3)), (2, "a", "I", day(1))]
    assert table.metrics(batch, COLUMNS) == (4, 0, 0)
    assert versions(table) == [
        (1, "a", day(1), day(2) - MS),
        (1, "b", day(2), day(4) - MS),
        (1, "c", day(5), "END"),
        (2, "a", day(1), "END"),
    ]
    before = table.files()
    table.load(batch[1:4], COLUMNS)
    assert table.files() == before


def test_a_late_event_ends_where_the_source_repeated_the_old_value(delta):
    delta.configure(attributes="validFromColumn = at")
    delta.load([(1, "a", day(1)), (1, "a", day(3))], "id v at")
    assert delta.metrics([(1, "b", day(2))], "id v at") == (2, 1, 0)
    assert delta.rows("v", "at", "dl_ts_delimited") == [
        ("a", day(1), day(2) - MS),
        ("a", day(3), "END"),
        ("b", day(2), day(3) - MS),
    ]


def test_events_less_than_a_millisecond_apart(delta):
    delta.configure(attributes=EVENTS)
    delta.load([(1, "a", "I", day(1)), (1, "a", "D", day(1) + MS / 4)], COLUMNS)
    delta.load([(1, "b", "I", day(1) + MS / 2)], COLUMNS)
    assert versions(delta) == [(1, "a", day(1), day(1)), (1, "b", day(1) + MS / 2, "END")]


@pytest.mark.parametrize("at", ["2020-01-02 00:00:00", day(2).date(), day(2).replace(tzinfo=None)])
def test_the_time_can_be_text_or_a_date(delta, at):
    delta.configure(attributes="validFromColumn = at")
    delta.load([(1, "a", at)], "id v at")
    assert delta.rows("at", "dl_ts_captured") == [(at, day(2))]


@pytest.mark.parametrize(
    ("batch", "message"),
    [
        (
            [(1, "b", "U", day(2)), (1, "c", "U", day(2))],
            "different values: (id=1, dl_ts_captured=2020-01-02",
        ),
        ([(1, "b", "U", day(1))], "other values for these keys at the same time: (id=1"),
        ([(1, "a", "D", day(1))], "at the same time"),
        ([(1, "b", "U", day(2)), (2, "b", "U", None)], "null or out of range: (id=2)"),
        ([(1, "b", "U", day(2)), (2, "b", None, day(2))], "are deleted: (id=2)"),
    ],
)
def test_events_that_have_no_clear_place_fail(delta, batch, message):
    delta.configure(attributes=EVENTS)
    delta.load([(1, "a", "I", day(1))], COLUMNS)
    assert message in delta.load(batch, COLUMNS, status=1)
    assert versions(delta) == [(1, "a", day(1), "END")]


def test_a_replay_fills_in_a_new_column(delta):
    delta.configure(attributes="validFromColumn = at", table="allowSchemaEvolution = true")
    delta.load([(1, "a", day(1))], "id v at")
    delta.load([(1, "a", day(1), 7)], "id v at w")
    assert delta.rows("v", "w", "dl_ts_delimited") == [("a", 7, "END")]


def test_a_delete_that_overtakes_its_insert_still_ends_it(table):
    table.configure(attributes=EVENTS)
    table.load([(1, "a", "D", day(3)), (2, "a", "I", day(1)), (2, "a", "D", day(9))], COLUMNS)
    table.load([(2, "a", "D", day(5))], COLUMNS)
    assert versions(table) == [(2, "a", day(1), day(5) - MS)]
    table.load([(1, "a", "I", day(1)), (2, "b", "I", day(7))], COLUMNS)
    assert versions(table) == [
        (1, "a", day(1), day(3) - MS),
        (2, "a", day(1), day(5) - MS),
        (2, "b", day(7), day(9) - MS),
    ]


@pytest.mark.parametrize(("key", "end"), [("id", day(3) - MS), ("former_key", "END")])
def test_the_stored_tombstones(delta, key, end):
    delta.configure(attributes=EVENTS)
    delta.load([(2, "a", "I", day(1))], COLUMNS)
    stored = pa.table({key: pa.array([1], pa.int32()), "dl_ts_captured": [day(3)]})
    pq.write_table(stored, delta.path / ".sdl-data/tombstones-v1")
    delta.load([(1, "a", "I", day(1))], COLUMNS)
    assert versions(delta)[0] == (1, "a", day(1), end)
