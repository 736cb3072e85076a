"""Signals, runs side by side, and runs that share nothing but their state."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from sdl.run import runner, unfinished
from sdl.run.request import RunRequest
from sdl.storage.location import Location
from sdl.storage.lock import Locked

WAITING = """
    import pathlib, time

    def wait(df):
        if len(df):
            pathlib.Path("waiting").touch()
            while not pathlib.Path("go").exists():
                time.sleep(600 if pathlib.Path("hang").exists() else 0.02)
        return df
"""


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def waiting(lake, workspace):
    """Its second action waits for the file `go`."""
    workspace.write("feeds/waiter.py", WAITING)
    step = "transformers = [{ type = PythonDfTransformer, className = waiter.wait }]"
    first = lake.copy("src", "a", "executionMode.type = DataObjectStateIncrementalMode")
    lake.config(first, lake.copy("a", "b", step), a="delta, saveMode = Merge", b="folder, saveMode = Append")
    return (workspace.root / "waiting").exists


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_hanging_transformer_promptly_and_tidily(lake, workspace, waiting, sent):
    workspace.write("hang", "")
    scratch = workspace.write("tmp/other", "").parent
    with subprocess.Popen(
        [sys.executable, "-m", "sdl", "run", "-f", "ids:.*", "-n", "app"],
        env={**os.environ, "TMPDIR": str(scratch)},
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            wait_until(waiting)
            process.send_signal(sent)
            assert "Traceback" not in process.communicate(timeout=120)[1]
        finally:
            process.kill()
    assert (process.returncode, lake.leftovers(), os.listdir(scratch)) == (130, [], ["other"])
    assert states(workspace, "current/app.1.1") == {"to-a": "SUCCEEDED", "to-b": "CANCELLED"}
    workspace.write("go", "")
    workspace.run("ids:.*", "--name", "app")
    assert lake.ids("b") == [1]


def record(workspace, name):
    return json.loads((workspace.root / f".sdl/{name}.json").read_text())


def states(workspace, name):
    return {id: action["state"] for id, action in record(workspace, name)["actionsState"].items()}


def test_a_second_run_waits_while_the_record_follows_the_first(lake, workspace, waiting, caplog):
    caplog.set_level("INFO", "sdl")
    project = workspace.load()
    with ThreadPoolExecutor() as pool:
        try:
            first = pool.submit(project.run, "ids:.*", name="app")
            wait_until(waiting)
            wait_until(
                lambda: states(workspace, "current/app.1.1") == {"to-a": "SUCCEEDED", "to-b": "STARTED"}
            )
            with pytest.raises(Locked):
                unfinished.abandon(RunRequest(feed_sel="", name="app"))
            second = pool.submit(project.run, "ids:.*", name="app")
            wait_until(lambda: "Waiting for another" in caplog.text)
        finally:
            workspace.write("go", "")
    assert (first.result().tally(), second.result().tally()) == ("SUCCEEDED=2", "SKIPPED=2")
    for name in ("succeeded/app.1.1", "succeeded/app.2.1"):
        [state] = record(workspace, name)["actionsState"]["to-a"]["dataObjectsState"]
        assert state["dataObjectId"] == "src"
    assert record(workspace, name)["isFinal"]


def test_a_trigger_runs_once_and_an_unfinished_run_can_be_looked_at(lake, workspace):
    actions = lake.copy("src", "a"), lake.copy("a", "b", sql="select 1 div (2 - id) as id from a")
    lake.config(*actions, a="folder, saveMode = Append", b="folder, saveMode = Append")
    pipeline, blank = workspace.load().pipeline, RunRequest(feed_sel="", name="app")
    ids = [runner.run(pipeline, RunRequest(feed_sel="ids:.*", name="app", trigger=t)).run_id for t in "xxy"]
    assert (ids, lake.ids("a"), unfinished.recorded_request(blank)) == ([1, 1, 2], [1, 1], None)
    lake.deliver(2)
    workspace.run("ids:.*", "--name", "app", "--param", "k=v", status=1)
    late = RunRequest(feed_sel="ids:.*", name="app", trigger="x", triggered_at=0)
    assert runner.run(pipeline, late).run_id == 1
    recorded = unfinished.recorded_request(blank)
    assert (recorded.feed_sel, recorded.parameters) == ("ids:.*", {"k": "v"})
    assert [unfinished.abandon(blank), unfinished.abandon(blank)] == [True, False]


def test_a_run_does_not_list_the_records_of_earlier_ones(lake, workspace, monkeypatch):
    def run(trigger):
        request = RunRequest(feed_sel="ids:.*", name="app", trigger=trigger, triggered_at=time.time())
        return runner.run(workspace.load().pipeline, request).run_id

    lake.config(lake.copy("src", "a"), a="folder")
    run("x")
    listed, names = [], Location.names
    monkeypatch.setattr(Location, "names", lambda folder: listed.append(folder.path) or names(folder))
    assert [run("x"), run("y")] == [1, 2]
    assert listed and not [path for path in listed if path.endswith("succeeded")]
    succeeded = workspace.root / ".sdl/succeeded"
    shutil.copy(succeeded / "app.2.1.json", succeeded / "app.3.1.json")  # As a run of SDLB leaves it.
    assert run("z") == 4
    shutil.rmtree(succeeded)
    assert run("z") == 1


def test_state_on_a_store_resumes_a_run_on_another_machine(lake, workspace, aws, bucket):
    def config(sql):
        mode = "executionMode { type = DataFrameIncrementalMode, compareCol = id }"
        first = lake.copy("src", "a", mode, "select id + 0 as id from src")
        lake.config(
            first, lake.copy("a", "b", sql=sql), a="delta, saveMode = Merge", b="folder, saveMode = Append"
        )

    def run(status=0):
        shutil.rmtree(workspace.root / ".sdl", ignore_errors=True)
        return workspace.run("ids:.*", "--name", "app", "--state-path", f"s3://{bucket}/state", status=status)

    config("select 1 div (2 - id) as id from a")
    run()
    lake.deliver(1, 2)
    run(status=1)
    config("select bigint(id) as id from a")
    assert "Resuming run 2" in run()
    assert lake.ids("b") == [1, 2]
    keys = [entry["Key"] for entry in aws.client().list_objects_v2(Bucket=bucket)["Contents"]]
    assert [key for key in keys if not key.startswith(("state/increments/", "state/running/"))] == [
        f"state/succeeded/app.{ids}.json" for ids in ("1.1", "2.1", "2.2")
    ]
    assert "no-such" in workspace.run("ids:.*", "--state-path", "s3://no-such/state", status=3)
