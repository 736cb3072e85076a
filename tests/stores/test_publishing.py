"""Writes that are cut short, held up or throttled."""

import json
import subprocess
import sys
import threading
from contextlib import suppress

import pytest

from sdl.errors import SdlError, TransientError
from sdl.storage import lease
from sdl.storage.folder import Folder
from sdl.storage.location import Location
from sdl.storage.lock import Locked, LostLock, exclusive
from sdl.storage.staging import staging
from sdl.storage.store_staging import StoreStaging

A, B = (1, "ann", "mon"), (2, "bob", "tue")
CHANGES = "^(PUT|POST|DELETE) "
NEVER = threading.Event()


@pytest.fixture
def folder(lake):
    return Folder(Location.of(f"s3://{lake.bucket}/out"), [], lambda name: True)


def add(stage, files):
    for name, content in files.items():
        with stage.create(f"{stage.path}/{name}", {}, name) as stream:
            stream.write(content)
    stage.await_files()


def overwrite(folder, files):
    with staging(folder, NEVER) as stage:
        add(stage, files)
        stage.publish(folder.list().files, None, frozenset(), False)


def contents(folder):
    return {file.name: file.location.filesystem.cat_file(file.path) for file in folder.list().files}


def expire(lake, key="out/.sdl-data/lock"):
    """As if its holder, on another machine, had been silent for too long."""
    lake.put(key, json.dumps({"version": 1, "holder": "h", "machine": None, "process": 1, "seconds": -2}))


def test_cut_off_at_any_request_leaves_the_old_files_or_the_new(lake, folder):
    old, new, seen = {"a": b"1", "b": b"1"}, {"b": b"2", "c": b"2"}, []
    overwrite(folder, old)
    lake.aws.requests()
    overwrite(folder, new)
    for passing in range(sum(not line.startswith(("GET", "HEAD")) for line in lake.aws.requests())):
        overwrite(folder, old)
        assert (lake.names("out/b") + lake.names("out/c"), lake.leftovers()) == (["out/b"], [])
        lake.aws.fail(CHANGES, after=passing)
        with suppress(SdlError):
            overwrite(folder, new)
        lake.aws.heal()
        seen.append([old, new].index(contents(folder)))
    assert seen == sorted(seen) and set(seen) == {0, 1}


def test_lost_answers_change_nothing(lake, folder):
    overwrite(folder, {"a": b"1"})
    for name, passing in (("lock", 0), ("lock", 1), ("pending", 1), ("manifest", 0)):
        lake.aws.fail(f"PUT .*/{name}$", "lose", after=passing, times=1)
        overwrite(folder, {name: b"2"})
        assert (contents(folder), lake.leftovers()) == ({name: b"2"}, [])


def test_a_writer_that_lost_the_lock_cannot_publish(lake, folder, monkeypatch):
    with staging(folder, NEVER) as slow:
        add(slow, {"slow": b"1"})
        expire(lake)
        overwrite(folder, {"quick": b"2"})
        replaced = folder.list().files
        with pytest.raises(LostLock):
            slow.publish(replaced, None, frozenset(), False)
        monkeypatch.setattr(slow.lock, "confirm", lambda: None)  # Held up just after it had made sure.
        with pytest.raises(LostLock):
            slow.publish(replaced, None, frozenset(), False)
    assert (contents(folder), lake.leftovers()) == ({"quick": b"2"}, [])


def test_writers_take_turns(lake, folder):
    def count():
        with staging(folder, NEVER) as stage:
            add(stage, {"n": contents(folder).get("n", b"") + b"x"})
            stage.publish(folder.list().files, None, frozenset(), False)

    writers = [threading.Thread(target=count) for _ in range(3)]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    assert contents(folder) == {"n": b"xxx"}


def test_a_living_holder_renews_its_lease(lake, folder, monkeypatch):
    monkeypatch.setattr(lease, "SECONDS", 0.3)
    file = folder.location / "lock"
    with exclusive(file, "it", NEVER):
        assert any(NEVER.wait(0.1) or json.loads(file.read())["renewal"] > 1 for _ in range(100))
    assert file.read() is None


def test_a_killed_writer_is_taken_over_and_its_parts_are_dropped(lake, folder):
    program = f"""
import sys, threading
from sdl.storage.folder import Folder
from sdl.storage.location import Location
from sdl.storage.staging import staging
with staging(Folder(Location.of("{folder.location}"), [], bool), threading.Event()) as stage:
    print(stage.path, flush=True)
    sys.stdin.read()
"""
    with subprocess.Popen([sys.executable, "-c", program], stdin=-1, stdout=-1, text=True) as writer:
        staged = writer.stdout.readline().strip().partition("/")[2]
        lake.put(f"{staged}/0", b"x")
        lake.client.create_multipart_upload(Bucket=lake.bucket, Key=f"{staged}/1")
        with pytest.raises(Locked), exclusive(folder.location / ".sdl-data/lock", "it", NEVER, wait=False):
            pass
        writer.kill()
    impatient = threading.Event()
    impatient.set()
    with staging(folder, impatient):
        pass
    assert (lake.names(), lake.uploads()) == ([], [])


def test_a_server_without_conditional_writes_is_refused(lake, folder):
    lake.aws.fail("PUT", "unconditional")
    with pytest.raises(SdlError, match="ignores conditional writes"):
        overwrite(folder, {"a": b"1"})


def test_an_increment_waits_for_files_that_are_not_in_place(lake):
    onward = """
        dataObjects.copy { type = ParquetFileDataObject, path = copy, saveMode = Append }
        actions.onward { type = CopyAction, inputId = out, outputId = copy, executionMode.type = DataObjectStateIncrementalMode }
    """
    lake.config("type = CsvFileDataObject, saveMode = Append", more=onward)
    lake.aws.fail("PUT .*/manifest")
    lake.load(A, status=1)
    lake.aws.heal()
    assert lake.rows() == [A]
    lake.workspace.run("ids:onward")
    lake.load(B, arguments=["--fresh"])
    lake.workspace.run("ids:onward")
    assert lake.rows("copy") == [A, B]


@pytest.mark.parametrize("how", ["SlowDown", "drop"])
def test_passing_faults_are_retried_and_then_transient(lake, how):
    lake.config("type = ParquetFileDataObject")
    lake.aws.fail("part-", how, times=2)
    lake.load(A)
    lake.aws.fail("^GET .*part-", how)
    with pytest.raises(TransientError):
        lake.rows()


def test_a_timeout_breaks_off_a_request_and_frees_the_lock(lake, monkeypatch):
    # Time to tidy up, on a busy machine too.
    monkeypatch.setattr("sdl.storage.stores.s3_client._QUICK_SECONDS", 4)
    monkeypatch.setattr("sdl.run.tries._GRACE_SECONDS", 120)
    lake.config("type = ParquetFileDataObject")
    lake.load(A)
    lake.config("type = ParquetFileDataObject", "type = CopyAction, timeout = 2s")
    lake.aws.fail("PUT .*stage-", "hang")
    lake.deliver(B)
    assert "within its timeout" in lake.workspace.sdl("run", "-f", "ids:load").output
    assert (lake.rows(), lake.leftovers()) == ([A], [])


def test_a_throttled_delta_log_is_transient(lake):
    lake.config("type = DeltaLakeTableDataObject, table.name = t")
    lake.load(A)
    lake.aws.fail(r"^GET .*0\.json", "SlowDown")
    with pytest.raises(TransientError):
        lake.rows()


@pytest.mark.parametrize(("kind", "entry"), [("DeltaLake", r"1\.json"), ("Iceberg", r"v2\.metadata")])
def test_a_table_commit_that_is_refused_or_unanswered(lake, kind, entry):
    lake.config(f"type = {kind}TableDataObject, table.name = t, saveMode = Append")
    lake.load(A)
    lake.aws.fail(f"PUT .*{entry}")
    lake.load(B, status=1)
    assert lake.rows() == [A]
    lake.aws.fail(f"PUT .*{entry}", "lose", times=1)
    lake.load(B)
    assert (lake.rows(), lake.leftovers()) == ([A, B], [])
    assert len([key for key in lake.names() if key.endswith(".parquet")]) == 2


@pytest.mark.parametrize("kind", ["DeltaLake", "Iceberg"])
def test_a_table_commit_fails_over_another_tools(lake, kind, monkeypatch):
    lake.config(f"type = {kind}TableDataObject, table.name = t, saveMode = Append")
    lake.load(A)
    place = StoreStaging.place

    def after_a_rival(stage, moves):
        place(stage, moves)
        if kind == "DeltaLake":
            lake.put(f"out/_delta_log/{1:020}.json", '{"commitInfo": {"timestamp": 1}}\n')
        else:
            first = json.loads(Location.of(f"s3://{lake.bucket}/out/metadata/v1.metadata.json").read())
            lake.put(
                "out/metadata/v2.metadata.json",
                json.dumps({**first, "current-snapshot-id": None, "refs": {}}),
            )

    monkeypatch.setattr(StoreStaging, "place", after_a_rival)
    assert "nothing was committed" in lake.load(B, status=1)
    assert B not in lake.rows()
