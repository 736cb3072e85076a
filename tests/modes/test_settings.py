"""What validation refuses, and the modes that need no state."""

import pytest

STATE, CURSOR = "DataObjectStateIncrementalMode", "DataFrameIncrementalMode, compareCol = id"
BY_P = "partitions = [p]"
CUSTOM = """
    def newest(options, action_id, input, output, partition_values):
        missing = [p for p in input.partitions() if p not in output.partitions()]
        return None if partition_values else missing[-int(options["n"]):]

    class Picky:
        def apply(self, options, action_id, input, output, partition_values):
            return {"files": input.files()[:1], "filter": "id > 1", "options": {"tag": action_id}}

    def misspelt(*arguments):
        return [{"pp": 1}]

    def unknown_key(*arguments):
        return {"partitions": []}

    def broken(*arguments):
        raise KeyError("day")

    def short(options):
        pass
"""


@pytest.mark.parametrize("mode", [STATE, CURSOR, "FileIncrementalMoveMode"])
def test_an_increment_needs_its_save_mode_written_out(lake, mode):
    lake.define(mode, dst="")
    assert "give dst saveMode = Append" in lake.problem()
    lake.define(
        mode, dst="", action="saveModeOptions { type = SaveModeGenericOptions, saveMode = Overwrite }"
    )
    lake.deliver("a.csv", 1)
    assert lake.run() == "SUCCEEDED"


@pytest.mark.parametrize(
    ("mode", "settings", "message"),
    [
        ("SparkStreamingMode", {}, "loop with --streaming"),
        ("KafkaStateIncrementalMode", {}, "does not support"),
        (STATE, {"dst": "saveMode = Ignore"}, "never reach"),
        (CURSOR, {"action": "deleteDataAfterRead = true"}, "only some rows"),
        (CURSOR, {"action": "type = FileTransferAction"}, "copies files"),
        (CURSOR + ", lookback = soon", {}, "is no duration"),
        (CURSOR + ', applyCondition.expression = "isStart"', {}, "isStartNode"),
        ("PartitionDiffMode", {"src": BY_P}, "no partition column to compare"),
        ("PartitionDiffMode, partitionColNb = 2", {"src": BY_P, "dst": BY_P}, "more than the 1"),
        ('PartitionDiffMode, selectExpression = "runId"', {"src": BY_P, "dst": BY_P}, "must give a"),
        ('PartitionDiffMode, failCondition = "size(inputs) > 0"', {"src": BY_P, "dst": BY_P}, "inputs"),
        ("FileIncrementalMoveMode, archiveInsidePartition = true", {}, "needs a relative archivePath"),
        (
            "FileIncrementalMoveMode",
            {"src": "type = HiveTableDataObject, table.name = t"},
            "no folder of files",
        ),
        (
            "",
            {"src": "type = HiveTableDataObject, table.name = t", "action": "deleteDataAfterRead = true"},
            "no folder",
        ),
    ],
)
def test_validation_refuses(lake, mode, settings, message):
    lake.define(mode, **settings)
    assert message in lake.problem()


@pytest.fixture
def partitioned(lake, workspace):
    workspace.write("feeds/choose.py", CUSTOM)
    for value in "ab":
        lake.deliver(f"p={value}/a.csv", 1, 2)
    return lake


def test_fail_if_no_partition_values(partitioned, workspace):
    partitioned.define("FailIfNoPartitionValuesMode", BY_P, BY_P)
    assert "no partition values are given" in workspace.run(status=1)
    partitioned.run(partition_values="p=a")
    assert partitioned.column("p") == ["a", "a"]


def test_process_all_drops_the_partition_values(partitioned):
    partitioned.define("ProcessAllMode", BY_P, BY_P)
    partitioned.run(partition_values="p=z")
    assert partitioned.column("p") == ["a", "a", "b", "b"]


def test_a_custom_partition_mode(partitioned):
    partitioned.define("CustomPartitionMode, className = choose.newest, options.n = 1", BY_P, BY_P)
    partitioned.run()
    assert partitioned.column("p") == ["b", "b"]
    assert [partitioned.run(), partitioned.run()] == ["SUCCEEDED", "SKIPPED"]
    assert partitioned.run(partition_values="p=a") == "SUCCEEDED"


def test_a_custom_mode_gives_files_a_filter_and_options(partitioned, workspace):
    step = """transformers = [{ type = SQLDfTransformer, options.tag = none
        code = "select id, p, '%{tag}' tag from src" }]"""
    partitioned.define("CustomMode, className = choose.Picky", BY_P, action=step)
    partitioned.run()
    assert workspace.rows("dst") == [("2", "a", "load")]


@pytest.mark.parametrize(
    ("mode", "status", "message"),
    [
        ("CustomPartitionMode, className = choose.misspelt", 1, 'did you mean "p"'),
        ("CustomMode, className = choose.unknown_key", 1, "unknown field `partitions`"),
        ("CustomMode, className = choose.broken", 1, "choose.py:17: KeyError"),
        ("CustomMode, className = choose.short", 3, "write a function (options, action_id"),
    ],
)
def test_mistakes_of_a_custom_mode(partitioned, workspace, mode, status, message):
    partitioned.define(mode, BY_P, BY_P)
    assert message in workspace.run(status=status)


def running_total(lake, target, more=""):
    lake.workspace.config(f"""
        dataObjects.src {{ type = CsvFileDataObject, path = src, schema = "id bigint" }}
        dataObjects.dst {{ path = dst, {target} }}
        actions.load {{ type = CustomDataFrameAction, inputIds = [src], outputIds = [dst], recursiveInputIds = [dst]
          transformers = [{{ type = SQLDfsTransformer
            code.dst = "select sum(id) id from (select id from src union all select id from dst)" }}] }}
        {more}
    """)
    lake.deliver("a.csv", 1, 2)


def test_a_recursive_input_is_empty_at_first_and_then_the_stored_table(lake, workspace):
    running_total(lake, "type = DeltaLakeTableDataObject, table.name = dst")
    lake.run()
    lake.run()
    assert lake.column() == [6]
    simulated = workspace.load().simulate("ids:load", {"src": {"id": [1]}, "dst": {"id": [5]}})
    assert simulated["dst"]["id"].to_pylist() == [6]


def test_a_folder_is_a_recursive_input_only_by_permission(lake):
    running_total(lake, "type = ParquetFileDataObject")
    assert "global.allowAsRecursiveInput = [dst]" in lake.problem()
    running_total(lake, "type = ParquetFileDataObject", "global.allowAsRecursiveInput = [dst]")
    lake.run()
    lake.run()
    assert lake.column() == [6]
