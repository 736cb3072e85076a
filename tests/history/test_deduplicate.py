from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pytest
from deltalake import write_deltalake

LOADS = [[("A", 10), ("B", 20), ("C", None)], [("A", 12), ("C", None)], [("A", 12), ("B", 20), ("C", 5)]]


@pytest.mark.parametrize(
    ("attributes", "second", "third"),
    [
        ("", ["T2", "T1", "T2"], ["T3", "T3", "T3"]),
        (
            "mergeModeEnable = true, updateCapturedColumnOnlyWhenChanged = true",
            ["T2", "T1", "T1"],
            ["T2", "T1", "T3"],
        ),
    ],
)
def test_three_loads(table, attributes, second, third):
    table.configure("Deduplicate", attributes)
    assert table.metrics(LOADS[0]) == (3, 0, 0)
    assert table.metrics(LOADS[1]) == (0, second.count("T2"), 0)
    assert table.rows() == list(zip("ABC", [12, 20, None], second, strict=True))
    table.load(LOADS[2])
    assert table.rows() == list(zip("ABC", [12, 20, 5], third, strict=True))


def test_null_keys_match_and_the_whole_row_wins(delta):
    delta.configure("Upsert", table="allowSchemaEvolution = true")
    delta.load([(None, "a", 1), (None, "a", 1), (1, "a", 1)], "id v old")
    delta.load([(None, None, 2), (2, "b", 2)], "id v more")
    assert delta.rows() == [(None, None, None, "T2", 2), (1, "a", 1, "T1", None), (2, "b", None, "T2", 2)]


def test_duplicates_fail_unless_a_transformer_chooses_by_the_primary_key(delta):
    delta.configure("Deduplicate")
    assert "(id=1)" in delta.load([(1, 1), (1, 2)], status=1)
    delta.configure(
        "Deduplicate", "transformers = [{ type = DeduplicateTransformer, rankingExpression = v }]"
    )
    delta.run()
    assert delta.rows() == [(1, 2, "T2")]


def test_a_later_stored_row_stays_and_stored_duplicates_become_one(delta):
    delta.configure("Deduplicate")
    early, late = datetime(2020, 1, 1, tzinfo=UTC), datetime.now(UTC) + timedelta(1)
    write_deltalake(
        delta.path, pa.table({"id": [1, 2, 2], "v": list("abc"), "dl_ts_captured": [late, early, early]})
    )
    assert delta.metrics([(1, "x"), (2, "x")]) == (0, 1, 1)
    assert delta.rows("id", "v") == [(1, "a"), (2, "x")]


def test_a_history_of_a_deduplicated_table_reads_all_of_it(delta):
    history = f"""
        dataObjects.h {{ type = {delta.kind}, path = h, table {{ name = h, primaryKey = [id] }} }}
        actions.keep {{ type = HistorizeAction, inputId = t, outputId = h }}
    """
    delta.configure("Deduplicate", extra=history)
    delta.load([(1, "a"), (2, "a")])
    delta.load([(1, "a")])
    assert [(id, end.year) for id, _, _, end in delta.workspace.rows("h")] == [(1, 9999), (2, 9999)]


def test_a_table_without_the_timestamp_is_refused(delta):
    delta.configure("Deduplicate", table="allowSchemaEvolution = true")
    write_deltalake(delta.path, pa.table({"id": [1], "v": ["a"]}))
    assert 'no timestamp column "dl_ts_captured"' in delta.load([(1, "b")], status=3)


def test_a_full_refresh_forgets_the_stored_rows(table):
    table.configure("Deduplicate", "executionMode { type = DataFrameIncrementalMode, compareCol = v }")
    table.load([(1, "a"), (2, "a")])
    table.deliver([(1, "b")])
    table.run("--full-refresh")
    assert table.rows() == [(1, "b", "T2")]
