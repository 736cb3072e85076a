import os
import random
import signal
import subprocess
import sys
import time
import tracemalloc

import pytest

from tests.manual import blocks
from tests.servers.ssh import OpenSsh

BY_DAY = {"remote": 'partitions = [day], partitionLayout = "d%day%/"', "local": "partitions = [day]"}
APPEND = {"local": "saveMode = Append"}
STALLING = """
    import pathlib, time

    def stall(options, input, output):
        output.write(input.read() * 100_000)
        output.flush()
        pathlib.Path("stalled").touch()
        while not pathlib.Path("go").exists():
            time.sleep(0.02)
        output.write(b"end" * 100_000)
"""
PUT_SLOWLY = "actions.put { type = CustomFileAction, transformer.className = slow.stall }"


def test_files_of_any_size_make_the_round_trip_on_one_login(workspace, partner, sshd):
    files = {f"größe {n}.bin": random.Random(n).randbytes(n) for n in (0, 1, 32_256, 32_257, 5_000_000)}
    for name, content in files.items():
        workspace.write(f"out/{name}", content)
    partner.config()
    logins = sshd.logins()
    workspace.run()
    assert partner.files() == files and sshd.logins() == logins + 1
    assert {name: (workspace.root / "in" / name).read_bytes() for name in files} == files


def test_memory_does_not_grow_with_the_file(workspace, partner):
    partner.config()
    workspace.write("out/a.bin", b"x")
    workspace.run()
    workspace.write("out/a.bin", bytes(64_000_000))
    tracemalloc.start()
    workspace.run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (
        workspace.root / "in/a.bin"
    ).stat().st_size == 64_000_000 and peak < 40_000_000  # Reading a config takes 32 MB.


def test_from_one_folder_of_a_server_to_another(workspace, partner):
    content = random.Random(2).randbytes(6_000_000)
    partner.write("a/x.bin", content)
    target = f'dataObjects.b = ${{dataObjects.remote}} {{ path = "{partner.root}/b/new" }}'
    partner.config(remote=f"path = {partner.root.name}/a", action="outputId = b", more=target)
    workspace.run("ids:get")
    assert partner.files() == {"a/x.bin": content, "b/new/x.bin": content}


@pytest.mark.parametrize(
    ("mode", "status", "expected"),
    [
        ("Overwrite", 0, {"a": b"new"}),
        ("Append", 0, {"a": b"new", "b": b"old"}),
        ("Ignore", 0, {"a": b"old", "b": b"old"}),
        ("Error", 3, {"a": b"old", "b": b"old"}),
    ],
)
def test_save_modes_spare_subfolders_and_hidden_files(workspace, partner, mode, status, expected):
    for name in ("a", "b", ".profile", "x=1/c"):
        partner.write(name, "old")
    workspace.write("out/a", "new")
    partner.config(remote=f"saveMode = {mode}")
    workspace.run("ids:put", status=status)
    assert partner.files() == {**expected, ".profile": b"old", "x=1/c": b"old"}


def test_a_dry_run_and_a_transfer_of_nothing_change_nothing(workspace, partner):
    partner.write("old")
    (workspace.root / "out").mkdir()
    partner.config()
    workspace.run("ids:put")
    workspace.write("out/a", "new")
    partner.config(remote=f"path = {partner.root.name}/new")
    workspace.run("ids:put", "--test", "dry-run")
    assert os.listdir(partner.root) == ["old"]


def test_overwrite_replaces_only_the_partitions_that_arrive(workspace, partner):
    partner.write("d1/old")
    partner.write("d2/old")
    workspace.write("out/day=2/new", "x")
    workspace.write("out/day=3/new", "x")
    partner.config(**BY_DAY)
    workspace.run("ids:put")
    assert sorted(partner.files()) == ["d1/old", "d2/new", "d3/new"]
    assert "has no partition day=9" in workspace.run("ids:get", "--partition-values", "day=9", status=3)
    workspace.run("ids:get", "--partition-values", "day=1,3")
    assert workspace.data_files("in") == ["day=1/old", "day=3/new"]


def test_partition_values_in_file_names_with_partition_diff(workspace, partner):
    partner.write("AB_NYC_2024.csv")
    partner.write("notes.txt")
    partner.config(
        remote='partitions = [town, year], partitionLayout = "AB_%town%_%year:[0-9]+%"',
        local="partitions = [town, year]",
        action="executionMode.type = PartitionDiffMode",
    )
    workspace.run("ids:get")
    assert "SKIPPED=1" in workspace.run("ids:get")
    partner.write("AB_Bern_2025.csv")
    assert "1 file to in" in workspace.run("ids:get")
    assert workspace.data_files("in") == [
        "town=Bern/year=2025/AB_Bern_2025.csv",
        "town=NYC/year=2024/AB_NYC_2024.csv",
    ]


def test_a_pattern_a_link_and_the_columns_in_a_dry_run(workspace, partner):
    partner.write("store/real", "id,name\n1,a\n")
    partner.write("skip.txt")
    (partner.root / "a.csv").symlink_to("store/real")
    (partner.root / "gone.csv").symlink_to("nothing")
    more = """
        dataObjects.in.type = CsvFileDataObject
        dataObjects.lake { type = ParquetFileDataObject, path = lake }
        actions.load { type = CopyAction, inputId = in, outputId = lake, transformers = [{ type = SQLDfTransformer, code = "select COLUMN from in" }] }
    """.replace("from in", "from %{inputViewName}")
    pattern = f'path = "{partner.root.name}/*.csv"'
    partner.config(remote=pattern, more=more.replace("COLUMN", "nmae"))
    assert 'unknown column "nmae"' in workspace.run("ids:get|load", "--test", "dry-run", status=3)
    partner.config(remote=pattern, more=more.replace("COLUMN", "name"))
    workspace.run("ids:get|load")
    assert workspace.rows("lake") == [("a",)]


def test_each_file_is_sent_once_although_the_partner_takes_it_away(workspace, partner):
    partner.config(
        remote="saveMode = Append", more="actions.put.executionMode.type = DataObjectStateIncrementalMode"
    )
    workspace.write("out/a", "1")
    workspace.run("ids:put")
    (partner.root / "a").unlink()
    workspace.write("out/b", "2")
    workspace.run("ids:put")
    assert partner.files() == {"b": b"2"}


@pytest.mark.parametrize(
    ("action", "left"),
    [
        ("executionMode.type = DataObjectStateIncrementalMode", ["a", "b"]),
        ("deleteDataAfterRead = true", []),
        ("executionMode.type = FileIncrementalMoveMode", []),
        ("executionMode { type = FileIncrementalMoveMode, archivePath = done }", ["done/a", "done/b"]),
    ],
)
def test_each_file_is_fetched_once(workspace, partner, action, left):
    partner.config(action=action, **APPEND)
    for name in "ab":
        partner.write(name)
        assert "1 file to in" in workspace.run("ids:get")
    assert workspace.data_files("in") == ["a", "b"] and sorted(partner.files()) == left


def test_nothing_is_deleted_or_published_if_one_file_cannot_be_read(workspace, partner):
    partner.write("a")
    partner.write("b")
    (partner.root / "b").chmod(0)
    partner.config(action="deleteDataAfterRead = true", **APPEND)
    assert "/b: Permission denied" in workspace.run("ids:get", status=1)
    assert sorted(os.listdir(partner.root)) == ["a", "b"] and workspace.data_files("in") == []


def test_max_age_goes_by_the_newest_file(workspace, partner):
    partner.write("a")
    os.utime(partner.root / "a", (1e9, 1e9))
    partner.config(remote="maxAge = 1d")
    assert "the delivery is stale" in workspace.run("ids:get", status=3)


def test_a_full_disk_leaves_the_old_files_and_nothing_else(workspace, partner_on, sshd):
    with OpenSsh(largest_file=100_000) as server:
        partner = partner_on(server)
        partner.write("a", "old")
        workspace.write("out/a", "new")
        workspace.write("out/b", bytes(100_001))
        partner.config()
        assert "Failure" in workspace.run("ids:put", status=1)
        assert partner.files() == {"a": b"old"}


def test_a_server_that_cannot_rename_over_a_file(workspace, partner_on, sshd):
    with OpenSsh("-P posix-rename") as server:
        partner = partner_on(server)
        partner.write("a", "old")
        workspace.write("out/a", "new")
        partner.config()
        workspace.run("ids:put")
        assert partner.files() == {"a": b"new"}


def test_a_drop_box_that_cannot_be_listed(workspace, partner):
    workspace.write("out/a", "new")
    partner.root.chmod(0o300)
    partner.config()
    assert "cannot list" in workspace.run("ids:put", status=1)
    partner.config(remote="saveMode = Append")
    workspace.run("ids:put")
    partner.root.chmod(0o700)
    assert partner.files() == {"a": b"new"}


def test_a_pattern_in_the_logins_folder_and_an_archive_by_its_absolute_path(workspace, partner, sshd):
    (sshd.home / "only.txt").write_text("x")
    mode = 'executionMode {{ type = FileIncrementalMoveMode, archivePath = "{}" }}'
    partner.config(remote='path = "*.txt"', action=mode.format(sshd.home), **APPEND)
    assert "would be read again" in workspace.run("ids:get", status=3)
    partner.config(remote='path = "*.txt"', action=mode.format(partner.root), **APPEND)
    workspace.run("ids:get")
    assert workspace.data_files("in") == list(partner.files()) == ["only.txt"]


def test_a_file_that_grows_while_it_is_read_is_not_taken(workspace, partner):
    partner.write("a")
    partner.write("b")
    code = f"def copy(options, input, output):\n    open('{partner.root}/b', 'a').write('more')"
    workspace.write("feeds/sender.py", code)
    partner.config(action="type = CustomFileAction, transformer.className = sender.copy, retry.attempts = 1")
    assert "/b changed while it was read" in workspace.run("ids:get", status=1)
    assert workspace.data_files("in") == []


def test_a_resumed_run_fetches_what_the_first_attempt_has_sent(workspace, partner):
    workspace.write("out/a", "1")
    partner.write("earlier")
    workspace.write(
        "feeds/gate.py",
        "def copy(options, input, output):\n    open('open').close()\n    output.write(input.read())",
    )
    partner.config(
        remote="saveMode = Append",
        action="type = CustomFileAction, transformer.className = gate.copy",
        **APPEND,
    )
    workspace.run(status=1)
    workspace.write("open", "")
    assert "Resuming" in workspace.run()
    assert workspace.data_files("in") == ["a"]


@pytest.fixture
def stalled(workspace, partner):
    """A process that is in the middle of an upload."""
    partner.write("a", "old")
    workspace.write("out/a", "new")
    workspace.write("feeds/slow.py", STALLING)
    partner.config(more=f"{PUT_SLOWLY}\nglobal.retry.attempts = 1")
    with subprocess.Popen(
        [sys.executable, "-m", "sdl", "run", "-f", "ids:put"],
        stderr=subprocess.PIPE,
        text=True,
        # A test run in the background ignores the signal, and would pass that on.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not (workspace.root / "stalled").exists():
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.02)
        assert [name for name in partner.files() if not name.startswith(".")] == ["a"]
        yield process
        process.kill()


def test_ctrl_c_leaves_no_draft(partner, stalled):
    stalled.send_signal(signal.SIGINT)
    assert stalled.wait(120) == 130 and partner.files() == {"a": b"old"}


def test_a_lost_connection_leaves_no_draft(workspace, partner, stalled):
    partner.server.drop_connections()
    workspace.write("go", "")
    assert "lost the connection" in stalled.communicate()[1]
    assert partner.files() == {"a": b"old"}


def test_the_next_write_removes_a_killed_runs_draft_but_not_anothers(workspace, partner, stalled):
    stalled.kill()
    stalled.wait()
    partner.write(".sdl-upload-another-0.part")
    partner.config()
    workspace.run("ids:put")
    assert partner.files() == {"a": b"new", ".sdl-upload-another-0.part": b"x"}


def test_the_manuals_example(workspace, partner):
    partner.write("statement_20260105.csv", "amount\n1\n")
    example = blocks("sftp.md", "hocon")[0].replace("outbox", partner.root.name)
    workspace.config(f"{example}\nconnections.bank {partner.server.connection}")
    workspace.run()
    assert workspace.rows("stg-statements") == [("1", "20260105")]
    assert list(partner.files()) == ["done/day=20260105/statement_20260105.csv"]
