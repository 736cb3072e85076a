import pyarrow as pa
import pytest

CHECKED = """
    constraints = [
      { name = positive, expression = "amount > 0" }
      { name = "it's small", expression = "id < 10" }
    ]
    rejectsId = bad
"""


def reasons(pipe):
    return sorted(
        (row["id"], row["dl_reject_reason"]) for row in pipe.workspace.load().read("bad").to_pylist()
    )


def test_failing_rows_go_to_the_rejects_with_their_reasons(any_pipe):
    any_pipe.configure(CHECKED + 'expectations = [{ type = CountExpectation, expectation = "= 2" }]')
    output = any_pipe.load("1,1", "2,", "3,-3", "11,-1")
    assert "2 of 4 rows rejected: positive (2), it's small (1)" in output
    assert any_pipe.pairs() == [(1, 1), (2, None)]
    assert reasons(any_pipe) == [(3, "positive"), (11, "positive; it's small")]
    assert (any_pipe.metrics()["rows_rejected"], any_pipe.metrics("bad")["count"]) == (2, 2)


@pytest.mark.parametrize(
    ("out", "bad", "kept"),
    [
        ("", "", [4]),
        ("saveMode = Append", "", [2, 4]),
        ("partitions = [id]", "", [2, 4]),
        ("", "saveMode = Append", [2, 4]),
        ("saveMode = Append", "saveMode = Overwrite", [4]),
    ],
)
def test_rejected_rows_last_as_long_as_the_rows_they_came_with(pipe, out, bad, kept):
    pipe.configure(CHECKED + out, bad=bad)
    pipe.load("1,1", "2,-2")
    pipe.load("3,3", "4,-4")
    assert [id for id, _ in reasons(pipe)] == kept


def test_above_the_share_nothing_is_published(pipe):
    pipe.configure(CHECKED + "maxRejectShare = 0.5")
    pipe.load("1,1", "2,-2")
    output = pipe.load("3,3", "4,-4", "5,-5", status=1)
    assert "2 of 3 rows would be rejected, but maxRejectShare is 0.5" in output
    assert "id=4, amount=-4" in output
    assert (pipe.pairs(), pipe.pairs("bad")) == ([(1, 1)], [(2, -2)])


def test_rejecting_every_row_must_be_allowed(pipe):
    pipe.configure(CHECKED)
    pipe.load()
    assert "none would be left" in pipe.load("1,-1", status=1)
    pipe.configure(CHECKED + "maxRejectShare = 1")
    pipe.load("1,-1")
    assert (pipe.pairs(), pipe.pairs("bad")) == ([], [(1, -1)])


def test_each_row_has_one_fate_even_by_chance(pipe):
    pipe.configure("constraints = [{ name = c, expression = \"uuid() < '8'\" }], rejectsId = bad")
    pipe.load(*(f"{id},1" for id in range(3000)))
    assert sorted(pipe.pairs() + pipe.pairs("bad")) == [(id, 1) for id in range(3000)]


def test_a_history_keeps_the_keys_of_rejected_rows_open(delta_pipe):
    delta_pipe.configure(CHECKED + "table.primaryKey = [id]", action="type = HistorizeAction")
    delta_pipe.load("1,1", "2,2", "3,3")
    delta_pipe.load("1,1", "2,-2")
    rows = delta_pipe.workspace.load().read("out").to_pylist()
    assert sorted((row["id"], row["amount"]) for row in rows if row["dl_ts_delimited"].year == 9999) == [
        (1, 1),
        (2, 2),
    ]
    assert reasons(delta_pipe) == [(2, "positive")]


def test_the_input_stays_and_nothing_loads_if_the_rejects_cannot_be_published(pipe):
    pipe.workspace.write(
        "feeds/meddle.py",
        """
        def transform(df):
            if len(df):
                open("bad/id=2", "w").write("a file where the partition's folder would be")
            return df
        """,
    )
    meddle = "transformers = [{ type = PythonDfTransformer, className = meddle.transform }]"
    pipe.configure(CHECKED, bad="partitions = [id]", action=f"deleteDataAfterRead = true, {meddle}")
    assert "(DataObject~bad)" in pipe.load("1,1", "2,-2", status=1)
    assert (pipe.workspace.data_files("src"), pipe.workspace.data_files("out")) == (["rows.csv"], [])


def test_the_rejects_are_an_output_like_any_other(pipe):
    report = """
        dataObjects.report { type = CsvFileDataObject, path = report }
        actions.a-report { type = CopyAction, inputId = bad, outputId = report }
    """
    few = 'expectations = [{ type = CountExpectation, expectation = "< 2" }]'
    pipe.configure(CHECKED, bad=few, extra=report)
    pipe.workspace.run()
    assert pipe.state("a-report")["state"] == "SKIPPED"
    pipe.load("1,1", "2,-2")
    assert pipe.pairs("report") == [(2, -2)]
    assert pipe.state()["outputIds"] == ["bad", "out"]
    assert "(DataObject~bad) the expectation" in pipe.load("3,3", "4,-4", "5,-5", status=1)
    assert pipe.pairs() == [(1, 1)]


def test_prepare_and_init_cover_the_rejects(pipe):
    pipe.configure(CHECKED, bad='schema = "id int"')
    assert "dl_reject_reason" in pipe.load("1,1", status=3)
    pipe.configure(CHECKED)
    pipe.workspace.write("bad", "a file")
    assert "failed in prepare" in pipe.load("1,1", status=3)


def test_two_actions_may_not_overwrite_each_others_rejects(pipe):
    other = """
        dataObjects.other = ${dataObjects.out} { path = other }
        actions.other = ${actions.load} { outputId = other }
    """
    pipe.configure(CHECKED, extra=other)
    assert "would overwrite what" in pipe.load("1,1", status=2)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"out": "rejectsId = bad"}, "needs constraints"),
        ({"out": "maxRejectShare = 0.1"}, "needs a rejectsId"),
        ({"out": CHECKED + "maxRejectShare = 5"}, "from 0 to 1"),
        ({"out": CHECKED + "rejectsId = out"}, "its own rejected rows"),
        ({"out": CHECKED + "rejectsId = src"}, "form a cycle"),
        ({"out": CHECKED + "rejectsId = bda"}, "key not found: DataObject~bda"),
        ({"out": CHECKED, "bad": "saveMode = Ignore"}, "could lose rejected rows"),
        ({"out": CHECKED, "bad": "path = src"}, "path holds the data of DataObject~src"),
        ({"out": CHECKED, "action": "type = FileTransferAction"}, "copied whole"),
        ({"src": CHECKED}, "no action writes this object"),
    ],
)
def test_mistakes_that_lint_finds(pipe, settings, message):
    pipe.configure(**settings)
    (problem,) = pipe.workspace.problems()
    assert message in problem


def test_a_simulation_gives_the_rejects_too(pipe):
    pipe.configure(CHECKED)
    tables = pipe.workspace.load().simulate("ids:load", {"src": pa.table({"id": [1, 2], "amount": [1, -2]})})
    assert tables["out"].to_pylist() == [{"id": 1, "amount": 1}]
    assert tables["bad"].to_pylist() == [{"id": 2, "amount": -2, "dl_reject_reason": "positive"}]


@pytest.mark.parametrize(
    "mode",
    [
        "DataFrameIncrementalMode, compareCol = id",
        "DataObjectStateIncrementalMode",
        "FileIncrementalMoveMode",
    ],
)
def test_an_increment_rejects_each_row_once(any_pipe, mode):
    any_pipe.configure(
        CHECKED + "saveMode = Append, maxRejectShare = 1", action=f"executionMode {{ type = {mode} }}"
    )
    for number, rows in enumerate(["1,-1,\n2,2,\n99,9,\n", "3,-3,\n", "4,-4,\n5,5,\n"]):
        any_pipe.workspace.write(f"src/{number}.csv", f"id,amount,day\n{rows}")
        any_pipe.workspace.run()
        any_pipe.workspace.run()
    assert any_pipe.pairs() == [(2, 2), (5, 5)]
    assert any_pipe.pairs("bad") == [(1, -1), (3, -3), (4, -4), (99, 9)]


@pytest.mark.parametrize("mode", ["DataObjectStateIncrementalMode", "FileIncrementalMoveMode"])
def test_a_refused_increment_is_read_again(pipe, mode):
    action = f"executionMode.type = {mode}"
    pipe.configure(CHECKED + "saveMode = Append, maxRejectShare = 0.1", action=action)
    pipe.load("1,1", "2,-2", status=1)
    pipe.configure(CHECKED + "saveMode = Append", action=action)
    pipe.workspace.run()
    assert (pipe.pairs(), pipe.pairs("bad")) == ([(1, 1)], [(2, -2)])
