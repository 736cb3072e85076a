import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake

CDC = "mergeModeCDCColumn = op, mergeModeCDCDeletedValue = D"
EVOLVES = "allowSchemaEvolution = true"
NAN = float("nan")


@pytest.mark.parametrize("mode", ["", "mergeModeEnable = true"])
def test_three_snapshots(table, mode):
    table.configure(attributes=mode)
    assert table.metrics([("A", 10), ("B", 20), ("C", None)]) == (3, 0, 0)
    assert table.metrics([("A", 12), ("C", None)]) == (1, 2, 0)
    assert table.metrics([("A", 12), ("B", 20), ("C", 5)]) == (2, 1, 0)
    assert table.read().column_names == ["id", "v", "dl_ts_captured", "dl_ts_delimited"]
    assert table.rows() == [
        ("A", 10, "T1", "T2-"),
        ("A", 12, "T2", "END"),
        ("B", 20, "T1", "T2-"),
        ("B", 20, "T3", "END"),
        ("C", None, "T1", "T3-"),
        ("C", 5, "T3", "END"),
    ]
    old, new = sorted((row for row in table.read().to_pylist() if row["id"] == "A"), key=lambda row: row["v"])
    assert new["dl_ts_captured"] - old["dl_ts_delimited"] == timedelta(milliseconds=1)


def test_an_unchanged_snapshot_with_null_keys_commits_nothing(table):
    table.configure(key="a, b")
    rows = [(1, None, "x"), (None, None, "y"), (None, 1, "z"), (1, 11, "p"), (11, 1, "q")]
    table.load(rows, "a b v")
    before = table.files()
    table.load(rows, "a b v")
    assert table.files() == before
    assert table.rows("dl_ts_captured", "dl_ts_delimited") == [("T1", "END")] * 5


@pytest.mark.parametrize(
    "batch",
    [
        [(1, "b"), (1, "c")],
        [(1, "a"), (1, "b")],
        [(1, "a"), (7, "b"), (7, None)],
        [(1, "a"), (1, "a"), (1, "b")],
    ],
)
def test_duplicate_keys_fail_and_a_corrected_batch_loads(delta, batch):
    delta.configure()
    delta.load([(1, "a"), (2, "a")])
    before = delta.files()
    assert f"same key and different values: (id={batch[-1][0]})" in delta.load(batch, status=1)
    assert delta.files() == before
    delta.load([(1, "b"), (2, "a")])
    assert delta.rows() == [(1, "a", "T1", "T3-"), (1, "b", "T3", "END"), (2, "a", "T1", "END")]


def test_equal_duplicates_count_once(delta):
    delta.configure()
    delta.load([(1, "a"), (1, "a"), (2, "a")])
    delta.load([(1, "a"), (1, "a"), (2, "b"), (2, "b")])
    assert delta.rows() == [(1, "a", "T1", "END"), (2, "a", "T1", "T2-"), (2, "b", "T2", "END")]


MAP = pa.map_(pa.string(), pa.int64())
PAIR = pa.struct([("a", pa.int64()), ("m", MAP)])


@pytest.mark.parametrize(
    ("kind", "equal", "different"),
    [
        (pa.string(), [(None, None), ("", "")], [(None, ""), ("Aa", "BB"), ("a", "a "), ("a", "A")]),
        (pa.float64(), [(NAN, NAN)], [(NAN, None), (0.1 + 0.2, 0.3)]),
        (pa.list_(pa.float64()), [([None, NAN], [None, NAN])], [([], None), ([None], []), ([1, 2], [2, 1])]),
        (
            MAP,
            [({"a": 1, "b": None}, {"b": None, "a": 1})],
            [({}, None), ({"a": None}, {}), ({"a": 1}, {"a": 2})],
        ),
        (pa.list_(PAIR), [([{"m": {"a": 1, "b": 2}}], [{"m": {"b": 2, "a": 1}}])], [([None], [{}])]),
    ],
    ids=["string", "double", "array", "map", "nested"],
)
def test_values_are_compared_exactly(delta, kind, equal, different):
    delta.configure()
    pairs = equal + different
    for side in (0, 1):
        rows = pa.table({"id": range(len(pairs)), "v": pa.array([pair[side] for pair in pairs], kind)})
        delta.load(pa.concat_tables([rows] * (1 + side)))
    renewed = [id for id, start in delta.rows("id", "dl_ts_captured") if start == "T2"]
    assert renewed == list(range(len(equal), len(pairs)))


def test_a_dry_run_changes_nothing(table):
    table.configure()
    table.load([(1, "a"), (2, "a"), (3, "a")])
    table.deliver([(1, "b")])
    before = table.files()
    table.run("--test", "dry-run")
    assert table.files() == before


def test_an_empty_snapshot_fails_unless_allowed(delta):
    delta.configure()
    delta.load([(1, 1)])
    assert "allowEmptySnapshot" in delta.load([], status=1)
    delta.configure(attributes="allowEmptySnapshot = true")
    delta.load([])
    assert delta.rows() == [(1, 1, "T1", "T3-")]


@pytest.mark.parametrize("listed", ["historizeBlacklist = [SEEN]", "historizeWhitelist = [V]"])
def test_ignored_columns_keep_their_old_values(delta, listed):
    delta.configure(attributes=listed)
    delta.load([(1, "a", 1), (2, "a", 1)], "id v seen")
    delta.load([(1, "a", 2), (2, "b", 2)], "id v seen")
    assert delta.rows() == [(1, "a", 1, "T1", "END"), (2, "a", 1, "T1", "T2-"), (2, "b", 2, "T2", "END")]


@pytest.mark.parametrize(
    ("attributes", "status", "message"),
    [
        ("historizeWhitelist = [vv]", 3, 'historizeWhitelist column "vv"'),
        ("historizeBlacklist = [vv]", 3, 'historizeBlacklist column "vv"'),
        ("historizeBlacklist = [v], historizeWhitelist = [v]", 2, "not both"),
        ("historizeWhitelist = []", 2, "is empty"),
        ("mergeModeCDCColumn = v", 2, "need each other"),
        (CDC, 3, 'mergeModeCDCColumn "op"'),
        (f"{CDC}, completeSnapshot = true", 2, "is no snapshot"),
        ('filterClause = "w > 1"', 3, '"w"'),
        ("filterClause = v", 3, "true or false"),
        ("validFromColumn = id", 3, "is a bigint"),
    ],
)
def test_mistakes_are_found_before_exec(delta, attributes, status, message):
    delta.configure(attributes=attributes)
    assert message in delta.load([(1, "a")], status=status)


def test_the_output_is_a_table_with_a_key(delta):
    delta.configure(key="")
    assert "table.primaryKey" in delta.load([(1, "a")], status=2)
    delta.configure(extra="dataObjects.f { type = CsvFileDataObject, path = f }, actions.load.outputId = f")
    assert "transactional table" in delta.run(status=2)


@pytest.mark.parametrize("partitioned", ["", "partitions = [region]"])
def test_partition_values_close_only_their_own_keys(table, partitioned):
    table.configure(source="partitions = [region]", table=partitioned)
    table.deliver([(1, "a"), (2, "a")], folder="src/region=north")
    table.deliver([(3, "a"), (4, "a")], folder="src/region=south")
    table.run()
    table.deliver([(1, "a"), (3, "a")], folder="src/region=north")
    table.run("--partition-values", "region=north")
    assert table.rows("id", "region", "dl_ts_delimited") == [
        (1, "north", "END"),
        (2, "north", "T2-"),
        (3, "north", "END"),
        (3, "south", "T2-"),
        (4, "south", "END"),
    ]


@pytest.mark.parametrize(("complete", "end"), [("false", "END"), ("true", "T2-")])
def test_a_partition_that_the_rows_do_not_show_closes_keys_only_on_request(delta, complete, end):
    drop = "transformers = [{ type = BlacklistTransformer, columnBlacklist = [day] }]"
    delta.configure(attributes=f"completeSnapshot = {complete}, {drop}", source="partitions = [day]")
    delta.deliver([(1, "a"), (2, "a")], folder="src/day=1")
    delta.deliver([(1, "a")], folder="src/day=2")
    delta.run("--partition-values", "day=1")
    delta.run("--partition-values", "day=2")
    assert delta.rows() == [(1, "a", "T1", "END"), (2, "a", "T1", end)]


@pytest.mark.parametrize(
    "limit", ['filterClause = "v > 5"', 'mergeModeAdditionalJoinPredicate = "existing.v > 5"']
)
def test_a_filter_limits_what_is_closed_and_leaves_one_open_row(delta, limit):
    delta.configure(attributes=limit)
    delta.load([(1, 1), (2, 9), (3, None), (4, 1)])
    delta.load([(4, 2)])
    assert delta.rows("id", "v", "dl_ts_delimited") == [
        (1, 1, "END"),
        (2, 9, "T2-"),
        (3, None, "END"),
        (4, 1, "T2-"),
        (4, 2, "END"),
    ]


def test_a_rejected_row_does_not_close_its_key(delta):
    checks = 'constraints = [{ name = positive, expression = "v > 0" }], rejectsId = bad, maxRejectShare = 1'
    delta.configure(table=checks, extra="dataObjects.bad { type = ParquetFileDataObject, path = bad }")
    delta.load([(1, 1), (2, 1), (3, 1)])
    delta.load([(1, 2), (2, -1)])
    assert delta.rows() == [
        (1, 1, "T1", "T2-"),
        (1, 2, "T2", "END"),
        (2, 1, "T1", "END"),
        (3, 1, "T1", "T2-"),
    ]


def test_changes_leave_other_keys_alone(table):
    table.configure(attributes=CDC)
    table.load([(1, "a", "I"), (2, "a", "I"), (3, "a", "I"), (4, "a", "I"), (9, "a", "D")], "id v op")
    table.load([(1, "b", "U"), (2, None, "D"), (3, "a", "U"), (8, "a", "D")], "id v op")
    assert table.rows() == [
        (1, "a", "T1", "T2-"),
        (1, "b", "T2", "END"),
        (2, "a", "T1", "T2-"),
        (3, "a", "T1", "END"),
        (4, "a", "T1", "END"),
    ]


def test_unclear_changes_fail(delta):
    delta.configure(attributes=CDC)
    delta.load([(1, "a", "I")], "id v op")
    assert "is null" in delta.load([(1, "a", None), (2, "a", "I")], "id v op", status=1)
    assert "validFromColumn" in delta.load([(1, "a", "U"), (1, "a", "D")], "id v op", status=1)
    assert delta.rows() == [(1, "a", "T1", "END")]


def test_columns_come_go_and_widen(table):
    table.configure(table=EVOLVES)
    table.load(pa.table({"id": pa.array([1, 2], pa.int32()), "v": [5, 6], "old": [None, "x"]}))
    table.load([(1, "5", None), (2, "6", None), (3, "7", 1)], "id v more")
    columns = ["id", "v", "old", "more", "dl_ts_captured", "dl_ts_delimited"]
    assert table.read().column_names == columns or table.kind == "JdbcTableDataObject"  # It adds at the end.
    assert table.rows(*columns) == [
        (1, "5", None, None, "T1", "END"),
        (2, "6", None, None, "T2", "END"),
        (2, "6", "x", None, "T1", "T2-"),
        (3, "7", None, 1, "T2", "END"),
    ]
    assert "could lose values" in table.load([(1, 5, 1)], "id v more", status=3)


def test_columns_change_only_if_the_table_allows(delta):
    delta.configure()
    delta.load([(1, "a")])
    assert "allowSchemaEvolution" in delta.load([(1, "a", 1)], "id v w", status=3)


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ("", [(1, {"a": 1, "b": 2}, 3, "T1", "T2-"), (1, {"a": 1, "b": None}, None, "T2", "END")]),
        (
            "ignoreOldDeletedColumns = true, ignoreOldDeletedNestedColumns = true",
            [(1, {"a": 1}, "T1", "END")],
        ),
    ],
)
def test_vanished_columns_and_fields_are_dropped_only_on_request(table, attributes, expected):
    table.configure(attributes=attributes, table=EVOLVES)
    table.load([(1, {"a": 1, "b": 2}, 3)], "id v w")
    table.load([(1, {"a": 1})])
    assert table.rows() == expected


MAY = datetime(2020, 5, 1, tzinfo=UTC)
ZURICH_DOOMSDAY = datetime(9999, 12, 30, 23, tzinfo=UTC)


def write_history(delta, rows, **more):
    columns = dict(
        zip(["id", "v", "dl_ts_captured", "dl_ts_delimited"], zip(*rows, strict=True), strict=True)
    )
    write_deltalake(delta.path, pa.table({**columns, **more}))


def test_a_table_of_sdlb_is_taken_over(delta):
    delta.configure(attributes="mergeModeEnable = true")
    rows = [
        (1, "a", MAY, ZURICH_DOOMSDAY),
        (2, "a", MAY, ZURICH_DOOMSDAY),
        (2, "z", MAY - timedelta(9), MAY - timedelta(1)),
    ]
    write_history(delta, rows, dl_hash=pa.array([7, 8, 9], pa.int32()), dl_dummy=[True] * 3)
    before = delta.files()
    delta.load([(1, "a"), (2, "a")])
    assert delta.files() == before
    delta.load([(1, "a"), (2, "b")])
    assert delta.rows()[:3] == [
        (1, "a", MAY, ZURICH_DOOMSDAY, 7, True),
        (2, "a", MAY, "T2-", 8, True),
        (2, "b", "T2", "END", None, True),
    ]


def test_two_open_rows_that_disagree_become_one(delta):
    delta.configure()
    write_history(delta, [(1, "a", MAY, ZURICH_DOOMSDAY), (1, "b", MAY, ZURICH_DOOMSDAY)])
    delta.load([(1, "a")])
    assert delta.rows() == [(1, "a", "T1", "END"), (1, "a", MAY, "T1-"), (1, "b", MAY, "T1-")]


@pytest.mark.parametrize("closed", [False, True])
def test_a_history_that_is_ahead_of_the_run_is_left_alone(delta, closed):
    delta.configure()
    later = datetime.now(UTC) + timedelta(hours=1)
    write_history(delta, [(1, "a", MAY, later) if closed else (1, "a", later, ZURICH_DOOMSDAY)])
    before = delta.files()
    assert "after this run's time" in delta.load([(1, "b")], status=1)
    assert delta.files() == before


def test_two_actions_of_a_run_cannot_invert_an_interval(delta):
    other = """
        dataObjects.other { type = ParquetFileDataObject, path = other }
        actions.again { type = HistorizeAction, inputId = other, outputId = t }
    """
    delta.configure(extra=other)
    delta.deliver([(1, "b")], folder="other")
    assert "at this run's time already" in delta.load([(1, "a")], status=1)
    assert delta.rows("dl_ts_captured", "dl_ts_delimited") == [("T1", "END")]


def test_the_same_load_twice_at_once(table):
    table.configure()
    table.load([(1, "a"), (2, "a")])
    table.deliver([(1, "b"), (2, "a")])
    command = [sys.executable, "-m", "sdl", "run", "--feed-sel", "ids:load", "--name"]
    both = [subprocess.Popen([*command, name], stderr=subprocess.PIPE, text=True) for name in ("one", "two")]
    errors = [process.communicate()[1] for process in both]
    assert sorted(process.returncode for process in both) in ([0, 0], [0, 1]), errors
    assert [row[:2] for row in table.rows() if row[3] == "END"] == [(1, "b"), (2, "a")]
    assert table.read().num_rows == 3


def test_closed_history_is_neither_read_nor_rewritten(delta):
    delta.configure()
    delta.load([(1, "a"), (2, "a")])
    delta.load([(1, "b"), (2, "a")])
    files = delta.path.glob("*.parquet")
    [closed] = [file for file in files if pq.read_table(file)["dl_ts_delimited"][0].as_py().year < 9999]
    content = closed.read_bytes()
    closed.write_bytes(b"?" * len(content))
    delta.load([(1, "c"), (2, "b")])
    closed.write_bytes(content)
    assert delta.read().num_rows == 5


def test_simulate_and_explain_assume_an_empty_table(delta):
    delta.configure(attributes=CDC)
    delta.load([(5, "x", "I")], "id v op")
    given = pa.table({"id": [1, 1, 2], "v": ["a", "a", "b"], "op": ["I", "I", "D"]})
    result = delta.workspace.load().simulate("ids:load", {"src": given})["t"]
    assert result.column_names == delta.read().column_names
    assert result.select(["id", "v"]).to_pylist() == [{"id": 1, "v": "a"}]
    explained = delta.workspace.sdl("explain", "load")
    assert explained.status == 0
    assert "dl_ts_captured" in explained.stdout


def test_an_increment_closes_no_other_key(delta):
    delta.configure(attributes="executionMode { type = FileIncrementalMoveMode }")
    delta.load([(1, "a"), (2, "a")])
    delta.load([(1, "b")])
    assert delta.rows() == [(1, "a", "T1", "T2-"), (1, "b", "T2", "END"), (2, "a", "T1", "END")]


@pytest.mark.parametrize("attributes", ["", 'validFromColumn = "valid from"'])
def test_any_names_and_many_columns(delta, attributes):
    names = ["new", "existing", "rows", "item", "a.b", "it's", "key0", *(f"c{at}" for at in range(120))]
    delta.configure(attributes=f'historizeBlacklist = ["valid from"]\n{attributes}', key='new, "a.b"')
    for day, last in enumerate((1, 1, 2), 1):
        values = {name: [1] for name in names} | {names[-1]: [last], "valid from": [MAY + timedelta(day)]}
        delta.load(pa.concat_tables([pa.table(values)] * 2))
    assert delta.rows(names[-1]) == [(1,), (2,)]


def test_doomsday_is_in_the_time_zone_of_the_session(delta):
    delta.configure(extra='global.sparkOptions { "spark.sql.session.timeZone" = "Europe/Zurich" }')
    delta.load([(1, "a")])
    delta.load([(1, "b")])
    assert delta.rows() == [(1, "a", "T1", "T2-"), (1, "b", "T2", ZURICH_DOOMSDAY)]
