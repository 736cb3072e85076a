"""Random sequences of loads, against models that are too simple to be wrong."""

import re
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pyarrow as pa
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from tests.history.conftest import KINDS

# The others take the same steps, and these tests are slow.
ON_ONE_DATABASE = pytest.mark.parametrize("table", [*KINDS, "postgres"], indirect=True)
QUICK = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=6,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
KEYS = [(1, None), (None, 1), (None, None), (1, 1), (2, 1)]
DELETE = "delete"
VALUES = st.sampled_from([None, "", "x", DELETE])
CDC = "mergeModeCDCColumn = gone, mergeModeCDCDeletedValue = true"
MS = timedelta(milliseconds=1)


def arrow(events, **more):
    """Of pairs of a key and a value."""
    return pa.table(
        {
            "a": pa.array([key[0] for key, _ in events], pa.int64()),
            "b": pa.array([key[1] for key, _ in events], pa.int64()),
            "v": pa.array([value for _, value in events], pa.string()),
            **more,
        }
    )


def deletes(events):
    return pa.array([value == DELETE for _, value in events], pa.bool_())


def timelines(table):
    found = {}
    for row in sorted(table.read().to_pylist(), key=lambda row: row["dl_ts_captured"]):
        end = row["dl_ts_delimited"]
        version = row["v"], row["dl_ts_captured"], None if end.year == 9999 else end + MS
        found.setdefault((row["a"], row["b"]), []).append(version)
    for versions in found.values():
        assert all(end is None or start < end for _, start, end in versions)
        assert all(end is not None and end <= start for (_, _, end), (_, start, _) in pairwise(versions))
    return found


def model(events):
    """From the value of each key at some times to its versions."""
    found = {}
    for (key, time), value in sorted(events.items(), key=lambda item: item[0][1]):
        versions = found.get(key, [])
        if versions and versions[-1][2] is None:
            if versions[-1][0] == value:
                continue
            versions[-1] = (*versions[-1][:2], time)
        if value != DELETE:
            found[key] = [*versions, (value, time, None)]
    return found


@pytest.mark.parametrize("is_cdc", [False, True])
@ON_ONE_DATABASE
@QUICK
@given(
    loads=st.lists(st.dictionaries(st.sampled_from(KEYS), VALUES), min_size=3, max_size=5),
    copies=st.integers(1, 2),
)
def test_snapshots_and_changes(table, is_cdc, loads, copies):
    table.reset(CDC if is_cdc else "allowEmptySnapshot = true", key="a, b")
    events = {}
    for number, load in enumerate(loads, 1):
        rows = [row for row in load.items() if is_cdc or row[1] != DELETE] * copies
        table.load(arrow(rows, gone=deletes(rows)) if is_cdc else arrow(rows))
        told = load if is_cdc else dict.fromkeys(KEYS, DELETE) | load
        events |= {(key, number): value for key, value in told.items()}
    before = table.files()
    table.run()
    assert table.files() == before
    found = {
        key: [(value, table.run_at(start), end and table.run_at(end)) for value, start, end in versions]
        for key, versions in timelines(table).items()
    }
    assert found == model(events)


TIMES = st.sampled_from(
    [datetime(2020, 1, 1, tzinfo=UTC) + step * MS for step in (0, 1, 2, 50, 900, 901, 5000)]
)


@ON_ONE_DATABASE
@QUICK
@given(
    truth=st.dictionaries(st.tuples(st.sampled_from(KEYS[:3]), TIMES), VALUES, min_size=10), data=st.data()
)
def test_late_and_replayed_events(table, truth, data):
    table.reset(f"{CDC}, validFromColumn = at", key="a, b")
    known = {}
    for _ in range(4):
        batch = data.draw(st.lists(st.sampled_from(list(truth)), min_size=3, max_size=8))
        rows = [(key, truth[key, time]) for key, time in batch]
        table.load(arrow(rows, gone=deletes(rows), at=[time for _, time in batch]))
        known |= {event: truth[event] for event in batch}
        assert timelines(table) == model(known)

    def stored():
        # A version of a millisecond does not show when its delete came, so a replay may note that time.
        return {
            name: data
            for name, data in table.files().items()
            if not re.search("tombstones|sdl_deletes", name)
        }

    before = stored()
    table.run()
    assert stored() == before
