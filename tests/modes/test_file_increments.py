import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import sdl
from sdl.modes.state import StateStore

STATE, MOVE = "DataObjectStateIncrementalMode", "FileIncrementalMoveMode"
TRANSFER = "type = FileTransferAction"
ARRIVES = """
    from pathlib import Path

    def meanwhile(df, options):
        if options["isExec"] == "true" and not Path("src/late.csv").exists():
            Path("src/late.csv").write_text("id\\nlate\\n")
        return df
"""
PYTHON = "transformers = [{ type = PythonDfTransformer, className = steps.meanwhile }]"


@pytest.mark.parametrize(("kind", "action"), [("parquet", ""), ("delta", ""), ("csv", TRANSFER)])
def test_each_file_is_read_once_whatever_its_age(lake, kind, action):
    lake.define(STATE, action=action, kind=kind)
    lake.deliver("a.csv", 1)
    lake.run()
    lake.deliver("b.csv", 2, modified=86400)
    assert [lake.run("ids:load", name="other"), lake.run()] == ["SUCCEEDED", "SKIPPED"]
    assert lake.column() == ["1", "2"]


def test_a_run_of_some_partitions_leaves_the_others_new(lake):
    lake.define(STATE, "partitions = [p]")
    for value in "12":
        lake.deliver(f"p={value}/a.csv", value)
    lake.run(partition_values="p=1")
    lake.run()
    assert lake.run(partition_values="p=2") == lake.run() == "SKIPPED"
    assert lake.column() == ["1", "2"]


def test_a_table_gives_its_new_rows(lake):
    onward = f"""
        dataObjects.last {{ type = ParquetFileDataObject, path = last, saveMode = Append }}
        actions.onward {{ type = CopyAction, inputId = dst, outputId = last, executionMode.type = {STATE} }}"""
    lake.define(STATE, dst="saveMode = Append, table.primaryKey = [id]", kind="delta", more=onward)
    for number, selector in enumerate(["ids:.*", "ids:load", "ids:.*"]):
        lake.deliver(f"{number}.csv", number)
        lake.run(selector)
    assert lake.column(id="last") == ["0", "1", "2"]


def test_each_of_several_inputs_has_its_own_state(lake, workspace):
    workspace.config(f"""
        dataObjects {{
          src {{ type = CsvFileDataObject, path = src }}
          more {{ type = CsvFileDataObject, path = more, schema = "id string" }}
          lookup {{ type = CsvFileDataObject, path = lookup }}
          dst {{ type = ParquetFileDataObject, path = dst, saveMode = Append }}
        }}
        actions.load {{ type = CustomDataFrameAction, inputIds = [src, more, lookup], outputIds = [dst]
          mainInputId = src, inputIdsToIgnoreFilter = [lookup], executionMode.type = {STATE}
          transformers = [{{ type = SQLDfsTransformer
            code.dst = "select concat(id, unit) id from (select * from src union all select * from more), lookup" }}] }}
    """)
    workspace.write("lookup/a.csv", "unit\nm\n")
    lake.deliver("a.csv", 1)
    lake.run()
    workspace.write("more/a.csv", "id\n2\n")
    assert [lake.run(), lake.run()] == ["SUCCEEDED", "SKIPPED"]
    assert lake.column() == ["1m", "2m"]


@pytest.mark.parametrize("mode", [STATE, MOVE])
def test_a_failure_or_a_dry_run_moves_nothing(lake, workspace, mode):
    lake.define(mode, action="metricsFailCondition = \"key = 'count' and value < 2\"")
    lake.deliver("a.csv", 1)
    before = workspace.snapshot()
    lake.run(test="dry-run")
    assert workspace.snapshot() == before
    workspace.run(status=1)
    lake.deliver("b.csv", 2)
    lake.run()
    assert lake.column() == ["1", "2"]


@pytest.mark.parametrize("kind", ["parquet", "delta", "iceberg"])
@pytest.mark.parametrize("mode", [STATE, MOVE])
def test_a_failure_between_data_and_state_repeats_nothing(lake, monkeypatch, mode, kind):
    def disk_full(store, state):
        raise OSError("no space left")

    lake.define(mode, kind=kind)
    lake.deliver("a.csv", 1)
    lake.run()
    lake.deliver("b.csv", 2)
    with monkeypatch.context() as patch, pytest.raises(sdl.RunFailed):
        patch.setattr(StateStore, "save", disk_full)
        lake.run()
    assert [lake.run(name="other"), lake.run(), lake.run()] == ["SKIPPED", "SUCCEEDED", "SKIPPED"]
    assert lake.column() == ["1", "2"]


@pytest.mark.parametrize("mode", [STATE, MOVE, "DataFrameIncrementalMode, compareCol = id"])
def test_runs_at_the_same_time_load_an_increment_once(lake, mode):
    lake.define(mode, 'schema = "id int"')
    lake.deliver("a.csv", 1)
    with ThreadPoolExecutor() as pool:
        states = sorted(pool.map(lambda name: lake.run(name=name), "abc"))
    assert (states, lake.column()) == (["SKIPPED", "SKIPPED", "SUCCEEDED"], [1])


def test_missing_state_beside_a_filled_target_fails_in_prepare(lake, workspace):
    lake.define(STATE)
    lake.deliver("a.csv", 1)
    lake.run()
    workspace.write("envConfig/live.conf", "")
    assert "failed in prepare" in workspace.run("ids:.*", "--env", "live", status=3)
    shutil.rmtree(".sdl")
    assert "might be appended twice" in workspace.run(status=3)
    lake.define(f"{STATE}, ifStateIsMissing = SkipExisting")
    assert lake.run() == "SKIPPED"
    lake.deliver("b.csv", 2)
    lake.run()
    assert lake.column() == ["1", "2"]


@pytest.mark.parametrize("change", ["moved", "deleted"])
def test_a_new_target_gets_everything(lake, change):
    lake.define(STATE)
    lake.deliver("a.csv", 1)
    lake.run()
    if change == "moved":
        lake.define(STATE, dst="saveMode = Append, path = elsewhere")
    else:
        shutil.rmtree("dst")
    lake.run()
    assert lake.column() == ["1"]


def test_format_1_is_read_and_other_content_is_refused(lake, workspace):
    lake.deliver("a.csv", 1, modified=86400)
    workspace.write("dst/old.csv", "id\n1\n")
    lake.define(STATE, kind="csv")
    stored = {"version": 1, "mode": STATE, "state": {"src": "0953f889e6d6ce8bffee"}}
    path = workspace.write(".sdl/increments/load.b8c251c61206/state.json", json.dumps(stored))
    assert lake.run() == "SKIPPED"
    path.write_text('{"version": 2}')
    assert "newer sdl" in workspace.run(status=3)
    path.write_text("{")
    assert "is damaged" in workspace.run(status=3)
    lake.run(full_refresh=True)
    assert (lake.run(), lake.column()) == ("SKIPPED", ["1"])


@pytest.mark.parametrize(("mode", "action"), [(MOVE, ""), ("", "deleteDataAfterRead = true")])
def test_a_file_that_arrives_during_the_run_stays(lake, workspace, mode, action):
    workspace.write("feeds/steps.py", ARRIVES)
    lake.define(mode, action=f"{action}\n{PYTHON}")
    lake.deliver("a.csv", 1)
    lake.run()
    assert workspace.data_files("src") == ["late.csv"]
    assert [lake.run(), lake.run()] == ["SUCCEEDED", "SKIPPED"]
    assert (lake.column(), workspace.data_files("src")) == (["1", "late"], [])


@pytest.mark.parametrize(
    ("settings", "archived"),
    [
        ("archivePath = done", "src/done/p=1"),
        ("archivePath = done, archiveInsidePartition = true", "src/p=1/done"),
        ('archivePath = "{root}/done"', "done/p=1"),
    ],
)
@pytest.mark.parametrize("action", ["", TRANSFER])
def test_files_are_archived_without_replacing_each_other(lake, workspace, settings, archived, action):
    lake.define(f"{MOVE}, {settings.format(root=lake.root)}", "partitions = [p]", action=action, kind="csv")
    for number in (1, 2):
        lake.deliver("p=1/a.csv", number)
        assert lake.run() == "SUCCEEDED"
    assert lake.run() == "SKIPPED"
    first, second = workspace.data_files(archived)
    assert first == "a.csv" and second.removeprefix("a.csv.").isdigit()


@pytest.mark.parametrize(("path", "archive"), [("src", "."), ("src", "done=1"), ("src/*", "done")])
def test_an_archive_that_would_be_read_again_is_refused(lake, workspace, path, archive):
    lake.define(f'{MOVE}, archivePath = "{archive}"', f'path = "{path}"')
    lake.deliver("a.csv", 1)
    assert "would be read again" in workspace.run(status=3)


STEPS = st.lists(st.sampled_from(["deliver", "deliver old", "run", "fail"]), min_size=4, max_size=8)


@pytest.mark.parametrize("mode", [STATE, MOVE, "PartitionDiffMode"])
@settings(max_examples=5, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(steps=STEPS)
def test_any_sequence_loads_each_file_exactly_once(lake, mode, steps):
    for folder in ("src", "dst", ".sdl"):
        shutil.rmtree(folder, ignore_errors=True)
    delivered = []
    for number, step in enumerate(["deliver", *steps, "run"]):
        fails = f'metricsFailCondition = "{step == "fail"}"'
        lake.define(mode, "partitions = [p]", "partitions = [p], saveMode = Append", fails)
        if step.startswith("deliver"):
            lake.deliver(f"p={number % 2}/{number}.csv", number, modified=86400 if "old" in step else None)
            delivered.append(str(number))
        else:
            lake.workspace.run(status=int(step == "fail"))
    assert lake.column() == sorted(delivered)


def test_an_increment_has_the_columns_of_the_whole_folder(lake, workspace):
    step = 'transformers = [{ type = SQLDfTransformer, code = "select id, note from src" }]'
    lake.define(STATE, "type = JsonFileDataObject", action=step)
    for name, content in (("a", '{"id": 1.5, "note": "x"}'), ("b", '{"id": 2}')):
        workspace.write(f"src/{name}.json", content)
        lake.run()
    assert workspace.rows("dst") == [(1.5, "x"), (2.0, None)]
