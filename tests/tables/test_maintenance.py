"""Retention, and `sdl maintain`."""

import os
import time
from datetime import UTC, datetime

import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable

from sdl.run.session import open_context

APPEND = "saveMode = Append"


def maintain(workspace, *arguments, id="t"):
    outcome = workspace.sdl("maintain", id, *arguments)
    assert outcome.status == 0, outcome.output
    return outcome.stdout


def test_small_files_of_a_partition_are_merged_once(lake):
    for id in (1, 2, 3):
        lake.load({"id": [id], "p": ["a"]}, f"{APPEND}, partitions = [p]")
    lake.load({"id": [4], "p": ["b"]}, f"{APPEND}, partitions = [p]")
    assert "merged 3 files into 1" in maintain(lake.workspace, "--retention-hours", "0")
    assert lake.rows() == [(1, "a"), (2, "a"), (3, "a"), (4, "b")]
    assert len(lake.files()) == 2
    assert "merged 0 files into 0, deleted 0" in maintain(lake.workspace)


def test_open_and_closed_rows_stay_apart(lake):
    closed, end = datetime(2024, 1, 1, tzinfo=UTC), datetime(9999, 12, 30, 23, tzinfo=UTC)
    for ends in ([closed], [closed], [end], [end, closed]):
        lake.load({"dl_ts_delimited": ends}, APPEND)
    maintain(lake.workspace, "--retention-hours", "0")
    files = (pq.read_table(path)[0].to_pylist() for path in lake.path.rglob("*.parquet"))
    assert sorted(files) == [[closed] * 3, [end] * 2]
    assert "merged 0 files" in maintain(lake.workspace)


def test_maintenance_does_not_make_old_rows_look_fresh(lake):
    def last_change():
        pipeline = lake.workspace.load().pipeline
        with open_context(pipeline) as context:
            return pipeline.data_object("t").last_change(context).timestamp()

    lake.load({"id": [1]}, APPEND)
    lake.load({"id": [2]}, APPEND)
    before = last_change()
    maintain(lake.workspace, "--retention-hours", "0")
    assert last_change() == pytest.approx(before, abs=0.002)


def test_old_versions_stay_readable_by_default(delta):
    delta.load({"id": [1]})
    delta.load({"id": [2]}, "retentionPeriod = 720")
    assert "deleted 0 old files" in maintain(delta.workspace)
    assert DeltaTable(delta.path, version=0).scan().read_all()["id"].to_pylist() == [1]


def test_retention_spares_restored_files_and_those_of_a_running_write(delta):
    delta.load({"id": [1]})
    delta.load({"id": [2]})
    DeltaTable(delta.path).restore(0)
    DeltaTable(delta.path).create_checkpoint()
    running = delta.workspace.write("lake/t/part-of-another-writer.parquet", b"half")
    delta.load({"id": [3]}, f"{APPEND}, retentionPeriod = 0")
    assert len(delta.files()) == 3
    maintain(delta.workspace)
    assert delta.rows() == [(1,), (3,)] and running.exists()


def test_what_a_crash_left_is_deleted_after_a_week(delta):
    delta.load({"id": [1], "p": ["é %"]}, "partitions = [p]")
    delta.load({"id": [2], "p": ["é %"]}, "partitions = [p]")
    old, young = (delta.workspace.write(f"lake/t/p=é %25/data-{n * 22}-00000.parquet", b"") for n in "ab")
    for path in set(delta.path.rglob("*.parquet")) - {young}:
        os.utime(path, (time.time() - 8 * 86400,) * 2)
    assert "deleted 1 old files" in maintain(delta.workspace)
    assert not old.exists() and len(delta.files()) == 3


@pytest.mark.parametrize("kind", ["Csv", "Json", "Parquet"])
def test_a_folder_merges_only_its_own_files(workspace, kind):
    config = f"""
        dataObjects.src {{ type = CsvFileDataObject, path = src, schema = "id int, p string" }}
        dataObjects.t {{ type = {kind}FileDataObject, path = t, saveMode = Append, partitions = [p] }}
        actions.load {{ type = CopyAction, inputId = src, outputId = t }}
    """
    workspace.config(config)
    for id in (1, 2, 3):
        workspace.write("src/a.csv", f"id,p\n{id},a\n,a\n")
        workspace.run()
    first = workspace.root / "t" / workspace.data_files("t")[0]
    foreign = first.rename(first.with_name("theirs" + "".join(first.suffixes)))
    before = workspace.rows("t")
    assert "merged 2 files into 1" in maintain(workspace)
    assert workspace.rows("t") == before and foreign.exists() and len(workspace.data_files("t")) == 2


def test_an_absent_table_is_an_error(lake):
    lake.configure()
    outcome = lake.workspace.sdl("maintain", "t")
    assert outcome.status == 1 and "there is no table at" in outcome.output
    assert not lake.path.exists()


def test_a_folder_that_is_read_by_its_new_files_is_left_alone(workspace):
    workspace.config("""
        dataObjects.t { type = ParquetFileDataObject, path = t }
        dataObjects.next { type = ParquetFileDataObject, path = next, saveMode = Append }
        actions.pass { type = CopyAction, inputId = t, outputId = next, executionMode.type = DataObjectStateIncrementalMode }
    """)
    outcome = workspace.sdl("maintain", "t")
    assert outcome.status == 2 and "load their rows again" in outcome.output


def test_any_retention_can_be_given(lake):
    lake.load({"id": [1]})
    lake.load({"id": [2]})
    assert "deleted 0" in lake.workspace.sdl("maintain", "t", "--retention-hours", "9" * 30).stdout
