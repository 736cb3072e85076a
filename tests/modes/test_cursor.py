import shutil
from collections import Counter
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

MODE = "DataFrameIncrementalMode, compareCol = ts"
SCHEMA = 'schema = "id int, ts timestamp, v string"'
KEYED = "table.primaryKey = [id]"
RESHAPED = """transformers = [{ type = SQLDfTransformer
  code = "select id + 100 as number, ts, upper(v) as v, current_timestamp() as loaded from src" }]"""
RENAMED = 'transformers = [{ type = SQLDfTransformer, code = "select id + 100 as number, ts from src" }]'


def deliver(lake, name, *rows):
    lines = (f"{id},{f'2024-01-01 {time}:00' if time else ''},{v}" for id, time, v in rows)
    lake.deliver(f"{name}.csv", *lines, header="id,ts,v")


@pytest.mark.parametrize("kind", ["parquet", "csv", "delta", "iceberg", "hive"])
def test_a_tie_is_loaded_once_and_nothing_new_keeps_all(lake, kind):
    lake.define(MODE, SCHEMA, kind=kind)
    deliver(lake, "a", (1, "10:00", "a"))
    lake.run()
    deliver(lake, "b", (2, "10:00", "a"))
    assert [lake.run(), lake.run()] == ["SUCCEEDED", "SKIPPED"]
    assert lake.column() == [1, 2]


def test_equal_rows_are_matched_by_their_count(lake):
    lake.define(MODE, SCHEMA + ", filenameColumn = file")
    deliver(lake, "a", (1, "10:00", "a"), (1, "10:00", "a"))
    lake.run()
    (lake.root / "src/a.csv").unlink()
    deliver(lake, "b", *[(1, "10:00", "a")] * 3)
    assert [lake.run(), lake.run()] == ["SUCCEEDED", "SKIPPED"]
    assert lake.column() == [1, 1, 1]


def test_lookback_catches_a_late_row_once(lake):
    lake.define(MODE + ", lookback = 5m", SCHEMA)
    deliver(lake, "a", (1, "10:01", "a"), (2, "09:59", "a"))
    lake.run()
    deliver(lake, "b", (3, "10:00", "a"), (4, "09:00", "too late"))
    assert [lake.run(), lake.run()] == ["SUCCEEDED", "SKIPPED"]
    assert lake.column() == [1, 2, 3]


@pytest.mark.parametrize(
    ("schema", "lookback", "first", "second"),
    [
        ("ts int", "2", "9", ["7", "10"]),
        ("ts double", "0.5", "0.1", ["-0.3", "0.1000001"]),
        ("ts decimal(9,2)", "1", "9.5", ["8.5", "10"]),
        ("ts date", "2 days", "2024-03-01", ["2024-02-28", "2024-03-02"]),
        ("ts timestamp_ntz", "PT1S", "2024-01-01 00:00:00.000001", ["2024-01-01 00:00:00", "2025-01-01"]),
        ("ts string", "1h", "2024-01-01T10:00:00Z", ["2024-01-01T09:30:00Z", "2024-01-01T11:00:00Z"]),
        ("ts string", "null", "9", ["10", "11"]),
        ("ts string", "null", "b", ["b", "c"]),
    ],
)
def test_every_type_of_cursor(lake, schema, lookback, first, second):
    step = 'transformers = [{ type = FilterTransformer, filterClause = "true" }]'
    lake.define(f"{MODE}, lookback = {lookback}", f'schema = "{schema}"', action=step)
    lake.deliver("a.csv", first, header="ts")
    lake.run()
    lake.deliver("b.csv", *second, header="ts")
    assert [lake.run(), lake.run()] == ["SUCCEEDED", "SKIPPED"]
    assert len(lake.column("ts")) == 3


@pytest.mark.parametrize("action", ["", RESHAPED])
def test_a_null_cursor_is_loaded_once(lake, action):
    lake.define(MODE, SCHEMA, action=action)
    for name, row in enumerate([(1, None, "a"), (2, "10:00", "a"), (3, None, "a")]):
        deliver(lake, name, row)
        assert lake.run() == "SUCCEEDED"
    assert lake.run() == "SKIPPED"
    assert len(lake.column("ts")) == 3


def test_transformers_that_change_every_row_do_not_repeat_ties(lake):
    lake.define(MODE, SCHEMA, action=RESHAPED)
    deliver(lake, "a", (1, "10:00", "secret"))
    lake.run()
    deliver(lake, "b", (2, "10:00", "secret"))
    assert [lake.run(), lake.run("ids:load", name="other")] == ["SUCCEEDED", "SKIPPED"]
    assert lake.column("number") == [101, 102]
    [digests] = lake.root.glob(".sdl/increments/*/rows-*/*")
    assert b"secret" not in digests.read_bytes()


@pytest.mark.parametrize("more", ["", ", upper(v) as v"])
def test_without_its_state_a_transformed_target_is_taken_over(lake, more):
    lake.define(MODE, SCHEMA, action=RENAMED.replace(" from", f"{more} from"))
    deliver(lake, "a", (1, "10:00", "a"))
    lake.run()
    shutil.rmtree(".sdl")
    deliver(lake, "b", (2, "11:00", "a"))
    lake.run()
    assert lake.column("number") == [101, 102]


@pytest.mark.parametrize("action", [RESHAPED, RENAMED], ids=["changed", "renamed"])
def test_a_tie_in_doubt_fails_until_the_config_settles_it(lake, workspace, action):
    lake.define(MODE, SCHEMA, action=action)
    deliver(lake, "b", (1, "10:00", "a"))
    lake.run()
    shutil.rmtree(".sdl")
    deliver(lake, "a", (2, "10:00", "a"), (3, "11:00", "a"))
    assert "may or may not be loaded" in workspace.run(status=1)
    assert lake.column("number") == [101]
    lake.define(f"{MODE}, ifStateIsMissing = SkipExisting", SCHEMA, action=action)
    lake.run()
    assert lake.column("number") == [101, 103]
    shutil.rmtree(".sdl")
    deliver(lake, "0", (4, "11:00", "a"))
    lake.define(f"{MODE}, ifStateIsMissing = LoadAll", SCHEMA, action=action)
    lake.run()
    assert lake.column("number") == [101, 103, 103, 104]


def test_a_tie_that_took_the_place_of_the_loaded_row_is_not_taken_for_it(lake, workspace):
    lake.define(MODE, SCHEMA, action=RENAMED)
    deliver(lake, "a", (1, "10:00", "a"))
    lake.run()
    shutil.rmtree(".sdl")
    deliver(lake, "a", (2, "10:00", "a"))
    assert "may or may not be loaded" in workspace.run(status=1)


def test_a_transformer_that_raises_the_cursor_hides_no_rows(lake):
    shifted = RENAMED.replace("ts from", "from_utc_timestamp(ts, 'Asia/Tokyo') as ts from")
    lake.define(MODE, SCHEMA, action=shifted)
    for id, time in enumerate(["10:00", "11:00", "11:00"]):
        deliver(lake, id, (id, time, "a"))
        assert [lake.run(), lake.run()] == ["SUCCEEDED", "SKIPPED"]
    assert lake.column("number") == [100, 101, 102]


def test_a_deleted_target_is_loaded_anew(lake):
    lake.define(MODE, SCHEMA, action=RESHAPED)
    deliver(lake, "a", (1, "09:00", "a"), (2, "10:00", "a"))
    lake.run()
    shutil.rmtree("dst")
    lake.run()
    assert lake.column("number") == [101, 102]


def test_with_a_primary_key_a_stored_key_is_not_appended_again(lake):
    lake.define(MODE, SCHEMA, f"saveMode = Append, {KEYED}", kind="delta")
    deliver(lake, "a", (1, "10:00", "a"))
    lake.run()
    deliver(lake, "a", (1, "10:00", "respelt"), (2, "10:00", "b"))
    lake.run()
    assert lake.column("v") == ["a", "b"]


@pytest.mark.parametrize(
    ("action", "mode"), [("", "saveMode = Merge"), ("type = DeduplicateAction", "")], ids=["merge", "dedup"]
)
def test_a_keyed_target_takes_each_change_once_and_never_goes_back(lake, action, mode):
    lake.define(MODE + ", lookback = 1h", SCHEMA, f"{KEYED}\n{mode}", action, "delta")
    deliver(lake, "a", (1, "10:00", "first"), (2, "10:00", "other"))
    lake.run()
    deliver(lake, "b", (1, "10:00", "same tick"))
    assert [lake.run(), lake.run()] == ["SUCCEEDED", "SKIPPED"]
    deliver(lake, "c", (1, "09:30", "older"))
    assert lake.run() == "SKIPPED"
    assert lake.column("v") == ["other", "same tick"]


def test_a_history_keeps_the_keys_that_were_not_read(lake, workspace):
    lake.define(MODE, SCHEMA, KEYED, "type = HistorizeAction", "delta")
    deliver(lake, "a", (1, "09:00", "a"), (2, "10:00", "b"))
    lake.run()
    deliver(lake, "b", (2, "11:00", "c"))
    assert [lake.run(), lake.run()] == ["SUCCEEDED", "SKIPPED"]
    still_open = workspace.load().sql("select v from dst where year(dl_ts_delimited) = 9999 order by v")
    assert still_open["v"].to_pylist() == ["a", "c"]


def test_a_history_behind_an_overwritten_increment_keeps_them_too(lake, workspace):
    history = f"""
        dataObjects.past {{ type = DeltaLakeTableDataObject, path = past, table.name = past, {KEYED} }}
        actions.keep {{ type = HistorizeAction, inputId = dst, outputId = past }}"""
    lake.define(MODE, SCHEMA, "saveMode = Overwrite", more=history)
    deliver(lake, "a", (1, "10:00", "a"))
    lake.run()
    deliver(lake, "b", (2, "10:00", "b"))
    assert [lake.run("ids:load"), lake.run("ids:load")] == ["SUCCEEDED", "SKIPPED"]
    workspace.run("ids:keep")
    assert lake.column() == [2]
    assert [end.year for end in lake.column("dl_ts_delimited", "past")] == [9999, 9999]


def test_an_alternative_output_decides(lake):
    final = """
        dataObjects.final { type = ParquetFileDataObject, path = final, saveMode = Append }
        actions.finish { type = CopyAction, inputId = dst, outputId = final }"""
    lake.define(MODE + ", alternativeOutputId = final", SCHEMA, "saveMode = Overwrite", more=final)
    deliver(lake, "a", (1, "10:00", "a"))
    lake.run()
    deliver(lake, "b", (2, "10:00", "a"), (3, "11:00", "a"))
    lake.run("ids:load")
    assert [lake.run(), lake.run()] == ["SUCCEEDED", "SKIPPED"]
    assert lake.column(id="final") == [1, 2, 3]


def test_a_false_apply_condition_keeps_the_given_partitions(lake):
    condition = ', applyCondition.expression = "size(givenPartitionValues) = 0"'
    lake.define(MODE + condition, SCHEMA + ", partitions = [p]")
    deliver(lake, "p=1/a", (1, "10:00", "a"))
    deliver(lake, "p=2/a", (2, "09:00", "a"))
    lake.run()
    lake.run(partition_values="p=2")
    assert lake.column() == [1, 2, 2]


@pytest.mark.parametrize(
    ("mode", "action", "message"),
    [
        ("DataFrameIncrementalMode, compareCol = tss", "", 'did you mean "ts"'),
        (MODE + ", lookback = 5", "", "write a duration"),
        ("DataFrameIncrementalMode, compareCol = id, lookback = 5m", "", "write a plain number"),
        (
            MODE,
            "transformers = [{ type = BlacklistTransformer, columnBlacklist = [ts] }]",
            "output's compareCol",
        ),
    ],
)
def test_an_unusable_cursor_fails_in_init(lake, workspace, mode, action, message):
    lake.define(mode, SCHEMA, action=action)
    deliver(lake, "a", (1, "10:00", "a"))
    assert message in workspace.run(status=3)


ROWS = st.lists(st.tuples(st.integers(0, 2), st.none() | st.integers(-2, 2)), max_size=3)


@pytest.mark.parametrize(("action", "kind"), [("", "csv"), (RESHAPED, "parquet"), ("", "delta")])
@settings(max_examples=5, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(batches=st.lists(ROWS, min_size=3, max_size=5))
def test_rows_within_the_lookback_are_loaded_exactly_once(lake, action, kind, batches):
    for folder in ("src", "dst", ".sdl"):
        shutil.rmtree(folder, ignore_errors=True)
    lake.define(MODE + ", lookback = 2", 'schema = "id int, ts int, v string"', action=action, kind=kind)
    expected, highest = Counter(), 0
    for number, batch in enumerate([[(0, 0)], *batches]):
        rows = [(id, None if step is None else highest + step) for id, step in batch]
        lake.deliver(
            f"{number}.csv", *(f"{id},{'' if ts is None else ts},v" for id, ts in rows), header="id,ts,v"
        )
        assert lake.run() == ("SUCCEEDED" if rows else "SKIPPED")
        expected.update(rows)
        highest = max(highest, *(ts or 0 for _, ts in rows), 0)
    assert Counter((row[0] % 100, row[1]) for row in lake.workspace.rows("dst")) == expected


def test_a_rejected_row_is_rejected_once(lake):
    checked = 'saveMode = Append, rejectsId = bad, constraints = [{ name = small, expression = "id < 2" }]'
    lake.define(MODE, SCHEMA, checked, more="dataObjects.bad { type = CsvFileDataObject, path = bad }")
    deliver(lake, "a", (1, "10:00", "a"), (2, "10:00", "a"), (3, "11:00", "a"))
    assert [lake.run(), lake.run()] == ["SUCCEEDED", "SKIPPED"]
    assert (lake.column(), lake.column(id="bad")) == ([1], [2, 3])


@pytest.mark.parametrize(("kind", "more"), [("parquet", ""), ("parquet", "partitions = [v]"), ("delta", "")])
def test_neither_an_empty_target_nor_a_full_refresh_repeats_rejects(lake, kind, more):
    checked = f"""saveMode = Append, rejectsId = bad, maxRejectShare = 1
        constraints = [{{ name = small, expression = "id < 2" }}]\n{more}"""
    lake.define(MODE, SCHEMA, checked, "", kind, "dataObjects.bad { type = CsvFileDataObject, path = bad }")
    deliver(lake, "a", (2, "10:00", "a"), (3, "11:00", "a"))
    assert [lake.run(), lake.run()] == ["SUCCEEDED", "SKIPPED"]
    deliver(lake, "b", (1, "09:00", "a"))
    for full_refresh in (False, True, False):
        lake.run(full_refresh=full_refresh)
        assert (lake.column(), lake.column(id="bad")) == ([1], [2, 3])


@pytest.mark.parametrize(
    "action", ["", 'transformers = [{ type = FilterTransformer, filterClause = "true" }]']
)
def test_rows_of_any_type_are_matched(lake, workspace, action):
    def write(name, microseconds):
        moment = datetime(2024, 10, 27, 0, 30, 0, microseconds, UTC)
        columns = {
            "ts": [moment.replace(microsecond=7)],
            "a.b `c`": [moment],
            "bytes": [b"\xff"],
            "real": [float("nan")],
            "nested": [{"list": [1, None]}],
            "pairs": pa.array([[(1, "x")]], pa.map_(pa.int32(), pa.string())),
        }
        pq.write_table(pa.table(columns), workspace.write(f"src/{name}.parquet", b""))

    zone = 'global.sparkOptions { "spark.sql.session.timeZone" = "Europe/Zurich" }'
    lake.define(MODE + ", lookback = 1h", "type = ParquetFileDataObject", action=action, more=zone)
    write("a", 1)
    lake.run()
    write("a", 2)
    assert [lake.run(), lake.run()] == ["SUCCEEDED", "SKIPPED"]
    assert len(lake.column("ts")) == 2


def test_an_idle_run_restores_the_state(lake):
    lake.define(MODE, SCHEMA, action=RENAMED)
    deliver(lake, "a", (1, "10:00", "a"))
    lake.run()
    shutil.rmtree(".sdl")
    assert lake.run() == "SKIPPED"
    deliver(lake, "b", (2, "10:00", "a"))
    lake.run()
    assert lake.column("number") == [101, 102]
