import re
import subprocess
import sys
from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sdl.storage.commits import CommitLog
from tests.manual import blocks

KINDS = ["CsvFile", "HiveTable", "DeltaLakeTable", "IcebergTable"]
KEEP_FROM_10 = "type = PartitionRetentionMode, retentionCondition = \"elements['p'] >= 10\""
ARCHIVE = "type = PartitionArchiveCompactionMode, archivePartitionExpression = \"if(elements['p'] < 10, map('P', 0), elements)\""
COPY = """
    dataObjects.out { type = ParquetFileDataObject, path = out, saveMode = Append }
    actions.copy { type = CopyAction, inputId = t, outputId = out }
"""
RUN = "import sdl; sdl.load('feeds').run('ids:load', state_path='dead')"


class Store:
    def __init__(self, workspace, kind):
        self.workspace = workspace
        self.kind = kind

    def configure(self, mode=None, extra="", partitions="p"):
        self.workspace.config(f"""
            dataObjects.src {{ type = ParquetFileDataObject, path = src }}
            dataObjects.t {{
              type = {self.kind}DataObject, path = t, partitions = [{partitions}], saveMode = Append
              {"table.name = t" * self.kind.endswith("Table")}
              {f"housekeepingMode {{ {mode} }}" if mode else ""}
            }}
            actions.load {{ type = CopyAction, inputId = src, outputId = t }}
            {extra}
        """)

    def deliver(self, rows):
        (self.workspace.root / "src").mkdir(exist_ok=True)
        table = pa.table({"id": list(rows), "p": pa.array(rows.values(), pa.int32())})
        pq.write_table(table, self.workspace.root / "src/rows.parquet")

    def load(self, rows, mode=None, extra="", status=0):
        """`rows` maps each ID to its partition."""
        self.configure(mode, extra)
        self.deliver(rows)
        return re.sub(r"\s+", " ", self.workspace.run(status=status))

    def rows(self):
        return self.workspace.rows("t")


@pytest.fixture(params=KINDS)
def store(request, workspace):
    return Store(workspace, request.param)


@pytest.fixture
def folder(workspace):
    return Store(workspace, "CsvFile")


def test_the_example_of_the_manual(workspace):
    today = date.today()
    workspace.config(blocks("housekeeping.md", "hocon")[0])
    workspace.write("stg-clicks/a.csv", f"page,day\na,2020-03-05\nb,2020-03-06\nc,{today}\n")
    workspace.run()
    assert workspace.rows("recent-clicks") == [("c", str(today))]
    assert workspace.rows("clicks") == [("a", "2020-03-01"), ("b", "2020-03-01"), ("c", str(today))]


def test_retention_removes_old_and_new_partitions(store):
    store.load({1: 1, 2: 10})
    assert "p=1 was removed" in store.load({3: 2, 4: 11}, KEEP_FROM_10)
    assert store.rows() == [(2, 10), (4, 11)]
    store.load({5: 3}, KEEP_FROM_10.replace("10", "99"))
    assert store.rows() == []


def test_archiving_keeps_each_row_once(store):
    store.load({1: 1, 2: 2, 3: 0, 4: 10})
    assert "p=2 was moved to p=0" in store.load({5: 1}, ARCHIVE)
    assert store.rows() == [(1, 0), (2, 0), (3, 0), (4, 10), (5, 0)]


def test_an_archived_partition_cannot_be_overwritten_without_its_archive(store):
    overwrite = "dataObjects.t.saveMode = Overwrite"
    store.load({1: 1, 2: 10}, ARCHIVE, overwrite)
    assert "p=1, whose rows were archived in p=0" in store.load({1: 1, 3: 10}, ARCHIVE, overwrite, status=1)
    assert store.rows() == [(1, 0), (2, 10)]
    everything = f"{overwrite}Optimized, global.allowOverwriteAllPartitionsWithoutPartitionValues = [t]"
    store.load({1: 1, 3: 10}, ARCHIVE, everything)
    assert store.rows() == [(1, 0), (3, 10)]


def test_partition_diff_counts_archived_partitions_as_loaded(store):
    diff = 'actions.load.executionMode.type = PartitionDiffMode\ndataObjects.src { partitions = [p], schema = "id bigint, p int" }'
    for p, archive in ((1, "0"), (2, "-1"), (3, "-1")):
        store.configure(ARCHIVE.replace("'P', 0", f"'p', {archive}"), diff)
        (store.workspace.root / f"src/p={p}").mkdir(parents=True)
        pq.write_table(pa.table({"id": [p]}), store.workspace.root / f"src/p={p}/rows.parquet")
        store.workspace.run()
    assert store.rows() == [(1, -1), (2, -1), (3, -1)]


@pytest.mark.parametrize(("version", "message"), [(1, "archived in p=0"), (2, "newer sdl")])
def test_the_stored_log_of_archived_partitions(folder, version, message):
    folder.load({1: 0})
    folder.workspace.write(
        "t/.sdl-data/archived", f'{{"version":{version},"moves":[[{{"p":"1"}},{{"p":"0"}}]]}}'
    )
    assert message in folder.load({1: 1}, ARCHIVE, "dataObjects.t.saveMode = Overwrite", status=1)


def test_compaction_merges_the_chosen_partitions(folder):
    mode = "type = PartitionArchiveCompactionMode, compactPartitionExpression = \"elements['p'] = 1\""
    folder.load({1: 1, 2: 2}, mode)
    folder.load({3: 1, 4: 2}, mode)
    assert [name[:3] for name in folder.workspace.data_files("t")] == ["p=1", "p=2", "p=2"]
    assert folder.rows() == [(1, 1), (2, 2), (3, 1), (4, 2)]


def test_a_null_fails_before_anything_is_published_or_removed(store):
    store.load({1: 1})
    assert "null for the partition p=null" in store.load({2: None}, KEEP_FROM_10, status=1)
    assert "null for the partition p=1" in store.load({2: 10}, KEEP_FROM_10.replace("'p'", "'q'"), status=3)
    assert store.rows() == [(1, 1)]


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("map('p', 'old')", 'since "p" is a int'),
        ("map('p', 3000000000)", 'since "p" is a int'),
        ("map('q', 1)", "no partition column"),
        ("map('p', elements['q'])", 'a null "p"'),
    ],
)
@pytest.mark.parametrize("kind", ["CsvFile", "DeltaLakeTable"])
def test_an_unusable_archive_is_refused_in_init(workspace, kind, target, message):
    store = Store(workspace, kind)
    store.load({1: 1})
    assert message in store.load({2: 2}, ARCHIVE.replace("map('P', 0)", target), status=3)
    assert store.rows() == [(1, 1)]


@pytest.mark.parametrize(
    ("mode", "partitions", "message"),
    [
        (KEEP_FROM_10, "", "needs a partitioned object"),
        (KEEP_FROM_10.replace("elements", "element"), "p", "element"),
        (KEEP_FROM_10.replace(" >= 10", ""), "p", "must give a boolean"),
        (
            'type = PartitionArchiveCompactionMode, archivePartitionExpression = "runId"',
            "p",
            "must give a map",
        ),
    ],
)
def test_validation(store, mode, partitions, message):
    store.configure(mode, partitions=partitions)
    [problem] = store.workspace.problems()
    assert message in problem


def test_an_incremental_reader_of_moved_files_is_refused(folder):
    folder.configure(ARCHIVE, COPY + "actions.copy.executionMode.type = DataObjectStateIncrementalMode")
    assert "would load rows again" in folder.workspace.problems()[0]


@pytest.mark.parametrize(("mode", "left"), [(KEEP_FROM_10, []), (ARCHIVE, [(1, 0), (2, 0)])])
def test_a_successor_gets_the_new_rows_before_they_go(store, mode, left):
    store.load({1: 1})
    store.load({2: 2, 3: 10}, mode, COPY)
    assert store.workspace.rows("out") == [(2, 2), (3, 10)]
    assert store.rows() == [*left, (3, 10)]


def test_new_rows_stay_for_a_successor_that_failed(folder):
    folder.load({1: 1})
    failing = COPY + 'dataObjects.out.constraints = [{ name = never, expression = "id < 0" }]'
    assert "copy has not read" in folder.load({2: 2}, KEEP_FROM_10, failing, status=1)
    assert folder.rows() == [(2, 2)]


def test_transferred_files_keep_their_content_and_folders_go(workspace):
    workspace.config(f"""
        dataObjects {{
          src {{ type = RawFileDataObject, path = src, partitions = [p] }}
          t {{ type = RawFileDataObject, path = t, partitions = [p], housekeepingMode {{ {ARCHIVE} }} }}
        }}
        actions.load {{ type = FileTransferAction, inputId = src, outputId = t }}
    """)
    for p in (1, 2):
        workspace.write(f"src/p={p}/a.tar.gz", str(p))
    workspace.write("t/p=3/_SUCCESS", "")
    workspace.run()
    assert [path.name for path in (workspace.root / "t").glob("p=*")] == ["p=0"]
    found = {path.name: path.read_text() for path in (workspace.root / "t/p=0").iterdir()}
    assert found == {"a.tar.gz": "1", "a-2.tar.gz": "2"}


def test_archived_files_of_one_name_are_numbered(workspace):
    for day in range(1, 5):
        workspace.write(f"src/day={day}/a.csv", f"n\n{day}\n")
    workspace.config("""
        dataObjects.src { type = CsvFileDataObject, path = src, partitions = [day] }
        dataObjects.dst = ${dataObjects.src} { path = dst, housekeepingMode {
          type = PartitionArchiveCompactionMode, archivePartitionExpression = "map('day', '1')"
        } }
        actions.load { type = FileTransferAction, inputId = src, outputId = dst }
    """)
    workspace.run()
    assert workspace.data_files("dst") == [f"day=1/a{number}.csv" for number in ("-2", "-3", "-4", "")]
    assert workspace.rows("dst") == [(str(day), "1") for day in range(1, 5)]


def test_a_file_that_is_appended_again_replaces_its_archived_copy(workspace):
    workspace.config(f"""
        dataObjects.src {{ type = RawFileDataObject, path = src, partitions = [p] }}
        dataObjects.t {{
          type = RawFileDataObject, path = t, partitions = [p], saveMode = Append
          housekeepingMode {{ {ARCHIVE} }}
        }}
        actions.load {{ type = FileTransferAction, inputId = src, outputId = t }}
    """)

    def archived():
        return sorted(path.read_text() for path in (workspace.root / "t").glob("p=*/*"))

    for p in (1, 2):
        workspace.write(f"src/p={p}/a.txt", str(p))
    for _ in range(3):
        workspace.run()
        assert archived() == ["1", "2"]
    workspace.write("src/p=2/a.txt", "corrected")
    workspace.run("ids:load", "--partition-values", "p=2")
    assert archived() == ["1", "corrected"]
    assert "exists already" in workspace.run("ids:load", "-D", "actions.load.overwrite=false", status=1)


@pytest.mark.parametrize("moves", range(4))
def test_death_while_archiving_loses_and_repeats_no_row(folder, moves):
    folder.load({1: 1, 2: 2, 3: 10})
    folder.configure(ARCHIVE)
    folder.deliver({4: 10})
    # The write takes three renames. Housekeeping then stores its record,
    # moves two files and finishes.
    dies = f"""
import os
from fsspec.implementations.local import LocalFileSystem as Local
left, mv = {3 + moves}, Local.mv
def dying(*arguments):
    global left
    left -= 1
    return mv(*arguments) if left >= 0 else os._exit(9)
Local.mv = dying
"""
    assert subprocess.run([sys.executable, "-c", dies + RUN]).returncode == 9
    assert folder.rows() == [(1, 0 if moves else 1), (2, 0 if moves else 2), (3, 10), (4, 10)]
    folder.load({5: 10}, ARCHIVE)
    assert folder.rows() == [(1, 0), (2, 0), (3, 10), (4, 10), (5, 10)]


def test_a_failure_after_the_write_does_not_invite_a_rerun(folder, monkeypatch):
    commit = CommitLog.commit

    def full_disk(log, record, **options):
        if record.removes:
            raise OSError("No space left on device")
        commit(log, record, **options)

    monkeypatch.setattr(CommitLog, "commit", full_disk)
    assert "left to the next write" in folder.load({1: 1}, KEEP_FROM_10)
    assert folder.rows() == [(1, 1)]
