import pytest

STATE, CURSOR = "DataObjectStateIncrementalMode", "DataFrameIncrementalMode, compareCol = id"
BY_P, KEYED = "partitions = [p]", "table.primaryKey = [id]"
ONWARD = """
    dataObjects.last { type = ParquetFileDataObject, path = last, saveMode = Append }
    actions.onward { type = CopyAction, inputId = dst, outputId = last }
"""


@pytest.mark.parametrize(
    ("mode", "kind", "save_mode", "action"),
    [
        (STATE, "parquet", "Append", ""),
        (STATE, "csv", "Append", "type = FileTransferAction"),
        (STATE, "delta", "Merge", ""),
        (CURSOR, "delta", "Append", ""),
        (STATE, "iceberg", "Append", ""),
        (STATE, "hive", "Append", ""),
        (CURSOR, "delta", "Merge", "type = DeduplicateAction"),
        ("PartitionDiffMode, nbOfPartitionValuesPerRun = 1", "parquet", "Overwrite", ""),
    ],
)
def test_the_target_is_rebuilt_and_increments_go_on(lake, mode, kind, save_mode, action):
    lake.define(mode, BY_P, f"{BY_P}, saveMode = {save_mode}\n{KEYED * (kind == 'delta')}", action, kind)
    lake.deliver("p=a/a.csv", 5)
    lake.run()
    (lake.root / "src/p=a/a.csv").unlink()
    lake.deliver("p=b/a.csv", 1)
    lake.deliver("p=c/a.csv", 2)
    lake.run(full_refresh=True)
    assert (lake.run(), lake.column()) == ("SKIPPED", ["1", "2"])
    lake.deliver("p=d/a.csv", 3)
    lake.run()
    assert lake.column() == ["1", "2", "3"]


def test_a_successor_that_appends_is_rebuilt_too(lake, workspace):
    lake.define(STATE, more=ONWARD)
    lake.deliver("a.csv", 1)
    lake.run()
    workspace.run("ids:.*", "--full-refresh")
    assert lake.column(id="last") == ["1"]


def test_a_failed_rebuild_keeps_data_and_state(lake, workspace):
    lake.define(STATE, 'schema = "id int"')
    lake.deliver("a.csv", 1)
    lake.run()
    lake.deliver("b.csv", "broken")
    workspace.run("ids:.*", "--full-refresh", status=1)
    lake.deliver("b.csv", 2)
    lake.run()
    assert lake.column() == [1, 2]


@pytest.mark.parametrize(
    ("mode", "settings", "message"),
    [
        (CURSOR, {"kind": "delta", "dst": KEYED, "action": "type = HistorizeAction"}, "keeps a history"),
        (
            STATE,
            {"more": "actions.other { type = CopyAction, inputId = src, outputId = dst }"},
            "other writes",
        ),
        ("FileIncrementalMoveMode, archivePath = done", {}, "load removes data from"),
        (STATE, {"action": "deleteDataAfterRead = true"}, "load removes data from"),
        (STATE, {"more": f"{ONWARD}\nactions.onward.executionMode.type = {STATE}"}, "select onward too"),
        ("", {}, "nothing to rebuild"),
    ],
)
def test_it_is_refused_before_anything_runs(lake, workspace, mode, settings, message):
    lake.define(mode, **settings)
    lake.deliver("a.csv", 1)
    lake.run("ids:load")
    before = workspace.snapshot()
    assert message in workspace.run("ids:load", "--full-refresh", status=2)
    assert workspace.snapshot() == before


def test_it_is_refused_where_the_input_is_only_the_latest_increment(lake, workspace):
    lake.define(
        STATE, dst="saveMode = Overwrite", more=f"{ONWARD}\nactions.onward.executionMode.type = {STATE}"
    )
    assert "only the latest increment" in workspace.run("ids:onward", "--full-refresh", status=2)


def test_it_is_refused_for_a_log_of_snapshots(lake, workspace):
    lake.define(STATE, more=f"{ONWARD}\nactions.onward.breakDataFrameLineage = true")
    assert "its input cannot give back" in workspace.run("ids:.*", "--full-refresh", status=2)


@pytest.mark.parametrize(("has_state", "status"), [(True, 0), (False, 1)])
def test_a_rebuild_that_fails_to_publish_repeats_nothing_later(
    lake, workspace, monkeypatch, has_state, status
):
    def disk_full(*arguments, **options):
        raise OSError("no space left")

    lake.define(STATE)
    lake.deliver("a.csv", 1)
    lake.run(state_path=".sdl" if has_state else "lost")
    with monkeypatch.context() as patch:
        patch.setattr("sdl.storage.commits.CommitLog.commit", disk_full)
        workspace.run("ids:.*", "--full-refresh", status=1)
    workspace.run(status=status)
    assert lake.column() == ["1"]
