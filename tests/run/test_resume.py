"""A rerun after a failure gives the result of one clean run."""

import json

import pytest

TABLE = "table { name = mid, primaryKey = [id] }"


def pipeline(
    workspace, mid="type = ParquetFileDataObject, saveMode = Append", first="", broken=True, extra=""
):
    value = "'x' || id" if broken else "id"
    sql = f"select int({value}) as id from mid"
    workspace.config(f"""
        dataObjects {{
          src {{ type = CsvFileDataObject, path = src, schema = "id string, p string"\n {extra} }}
          mid {{ path = mid\n {mid} }}
          last {{ type = ParquetFileDataObject, path = last, saveMode = Append }}
        }}
        actions.first {{ type = CopyAction, inputId = src, outputId = mid\n {first} }}
        actions.second {{ type = CopyAction, inputId = mid, outputId = last
          transformers = [{{ type = SQLDfTransformer, code = "{sql}" }}] }}
    """)


@pytest.mark.parametrize(
    "first", ["executionMode.type = DataObjectStateIncrementalMode", "deleteDataAfterRead = true"]
)
@pytest.mark.parametrize(
    "mid",
    [
        "type = CsvFileDataObject, saveMode = Append, partitions = [p]",
        f"type = DeltaLakeTableDataObject, saveMode = Append, {TABLE}",
        f"type = DeltaLakeTableDataObject, saveMode = Merge, {TABLE}",
        f"type = IcebergTableDataObject, saveMode = Append, {TABLE}",
    ],
)
def test_a_failed_successor_gets_its_increment_exactly_once(workspace, mid, first):
    workspace.write("src/1.csv", "id,p\n1,a\n")
    pipeline(workspace, mid, first, broken=False)
    workspace.run()
    workspace.write("src/2.csv", "id,p\n2,a\n")
    pipeline(workspace, mid, first)
    workspace.run(status=1)
    assert "Resuming run 2, attempt 2" in workspace.run(status=1)
    pipeline(workspace, mid, first, broken=False)
    assert "Action~first" not in workspace.run()
    assert (len(workspace.rows("mid")), workspace.rows("last")) == (2, [(1,), (2,)])
    assert "SKIPPED=2" in workspace.run()
    records = [name.split(".", 1)[1] for name in workspace.data_files(".sdl/succeeded")]
    assert records == [f"{run}.json" for run in ("1.1", "2.1", "2.2", "2.3", "3.1")]
    assert workspace.data_files(".sdl/unfinished") == workspace.data_files(".sdl/current") == []


@pytest.mark.parametrize(
    ("arguments", "resumes"), [([], False), (["--resume"], True), (["--state-path", "state"], True)]
)
def test_a_run_that_only_overwrote_starts_over_unless_asked(workspace, arguments, resumes):
    workspace.write("src/1.csv", "id,p\n1,a\n")
    pipeline(workspace, "type = ParquetFileDataObject")
    workspace.run("ids:.*", *arguments, status=1)
    workspace.write("src/1.csv", "id,p\n2,a\n")
    pipeline(workspace, "type = ParquetFileDataObject", broken=False)
    workspace.run("ids:.*", *arguments)
    assert workspace.rows("last") == [(1 if resumes else 2,)]


def test_other_arguments_are_refused_until_the_failed_run_is_abandoned(workspace):
    for value in "ab":
        workspace.write(f"src/p={value}/1.csv", "id\n1\n")
    pipeline(workspace, extra="partitions = [p]")
    workspace.run("ids:.*", "--partition-values", "p=a", status=1)
    pipeline(workspace, extra="partitions = [p]", broken=False)
    before = workspace.snapshot()
    workspace.run("ids:.*", "--test", "dry-run", "--fresh")
    assert "--fresh" in workspace.run("ids:.*", "--partition-values", "p=b", status=2)
    assert workspace.snapshot() == before
    workspace.run("ids:.*", "--partition-values", "p=b", "--fresh")
    assert (workspace.rows("mid"), workspace.rows("last")) == ([("1", "a"), ("1", "b")], [(1,)])


def test_a_journal_of_format_1_opens_even_with_a_torn_last_line(workspace):
    workspace.write("mid/old.csv", "id\n1\n")
    size = workspace.write("mid/new.csv", "id\n2\n").stat().st_size
    pipeline(workspace, "type = CsvFileDataObject, saveMode = Append", broken=False)
    file = {
        "folder": None,
        "path": "new.csv",
        "name": "new.csv",
        "size": size,
        "modified": 1.0,
        "partition": {},
    }
    feed = {"partitions": [], "skipped": False, "appended": True, "added": [file], "rows": [], "metrics": {}}
    attempt = {
        "type": "attempt",
        "version": 1,
        "run_id": 7,
        "attempt_id": 1,
        "first_started": "2026-01-01T00:00:00Z",
    }
    events = [
        {**attempt, "feed_sel": "ids:.*", "partitions": [], "full_refresh": False},
        {
            "type": "finished",
            "action": "first",
            "skipped_because": None,
            "repeatable": False,
            "feeds": {"mid": feed},
        },
    ]
    workspace.write(
        ".sdl/unfinished/app.7/journal", "".join(f"{json.dumps(e)}\n" for e in events) + '{"type": "fin'
    )
    workspace.run("ids:.*", "--name", "app")
    assert (workspace.rows("last"), workspace.data_files(".sdl")) == ([(2,)], ["succeeded/app.7.2.json"])
