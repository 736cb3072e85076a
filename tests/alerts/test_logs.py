import errno
import json
import logging
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

PYTHON_STEP = "actions.load.transformers = [{ type = PythonDfTransformer, className = %s.transform }]\n"


def runs(workspace, *arguments):
    return json.loads(workspace.sdl("runs", *arguments, "--format", "json").stdout)


def test_an_error_is_short_and_its_log_has_the_traceback(workspace, project):
    workspace.write(
        "chained.py",
        """
        def transform(df):
            try:
                return df if df.empty else {}["inner"]
            except KeyError as error:
                raise ValueError("outer") from error
        """,
    )
    project(PYTHON_STEP % "chained")
    output = workspace.run("main", status=1)
    assert "during: exec of Action~load[CopyAction]" in output and "Traceback" not in output
    log = Path(re.search(r"log: (.*)", output)[1]).read_text()
    assert log == workspace.sdl("runs", "log").stdout
    assert "Prepare started" in log and "Traceback" in log and "KeyError: 'inner'" in log
    workspace.run("ids:load", status=1)
    errors = (workspace.root / ".sdl/errors.log").read_text()
    assert errors.count("ValueError: outer") == len(set(re.findall(r"log: (.*)", errors))) == 2


def test_every_line_is_json(workspace, project):
    project("global.environment.odd = 1", broken=True)
    output = workspace.run("main", "--log-format", "json", status=1)
    shown, stored = (
        [json.loads(line) for line in text.splitlines()]
        for text in (output, workspace.sdl("runs", "log").stdout)
    )
    assert {"level": "INFO", "phase": "Exec", "action": "load"}.items() <= next(
        line for line in shown if "Exec started" in line["message"]
    ).items()
    (error,) = (line for line in shown if "error" in line)
    assert (
        '"two"' in error["message"]
        and error["error"]["during"].startswith("exec")
        and "traceback" not in error
    )
    assert any("Traceback" in line.get("traceback", "") for line in stored)
    project("actions.load.inputId = nope")
    assert json.loads(workspace.run("main", "--log-format", "json", status=2))["error"]["line"] > 1


def test_debug_for_the_run_or_for_one_object(workspace, project):
    project("")

    def debugged(*flags):
        lines = map(json.loads, workspace.run("main", "--log-format", "json", *flags).splitlines())
        return {line["action"] for line in lines if line["level"] == "DEBUG" and "SELECT" in line["message"]}

    assert debugged() == set()
    assert debugged("--log-level", "debug") == debugged("--debug", "mid") == {"load", "export"}
    assert debugged("--debug", "export") == {"export"}
    assert debugged("--debug", "src") == {"load"}
    assert "SELECT" in workspace.sdl("runs", "log").stdout
    assert 'did you mean "export"' in workspace.run("main", "--debug", "exprt", status=2)


def test_the_file_is_whole_whatever_the_level(workspace, project, caplog):
    project("")
    with caplog.at_level(logging.WARNING):
        result = workspace.load().run("main")
    assert caplog.records == [] and "Exec succeeded" in Path(result.log_file).read_text()
    assert workspace.run("main", "--log-level", "warning") == ""


def test_runs_lists_and_shows(workspace, project):
    project("")
    assert "holds no such runs" in workspace.sdl("runs").stdout
    workspace.run("main")
    workspace.run("ids:load", "-D", "dataObjects.mid.path=feeds/app.conf/x", status=3)
    workspace.run("main", "--state-path", "elsewhere", "-n", "nightly")
    assert [(run["application"], run["status"], run["phase"]) for run in runs(workspace)] == [
        ("ids:load", "FAILED", "Prepare"),
        ("main", "SUCCEEDED", "Exec"),
    ]
    assert len(runs(workspace, "--limit", "1")) == len(runs(workspace, "list", "-n", "main")) == 1
    assert [a["rowCount"] for a in runs(workspace, "show", runs(workspace)[1]["key"])["actions"]] == [2, 2]
    assert "of nightly" in workspace.sdl("runs", "--state-path", "elsewhere", "show", "1").stdout
    assert re.search(r"FAILED in prepare\n.*is a file", workspace.sdl("runs", "show").stdout)
    assert re.search(r"main +1\.1 +SUCCEEDED .* 4\n", workspace.sdl("runs").stdout)
    assert workspace.sdl("runs", "show", "7").status == 2


@pytest.mark.parametrize(
    ("ending", "status", "alerts"), [(signal.SIGKILL, "KILLED", 0), (signal.SIGTERM, "CANCELLED", 1)]
)
def test_a_run_that_is_stopped(workspace, project, hook, ending, status, alerts):
    workspace.write(
        "slow.py",
        """
        import pathlib, time
        def transform(df):
            if len(df) and not pathlib.Path("began").exists():
                pathlib.Path("began").touch()
                time.sleep(60)
            return df
        """,
    )
    project(
        (PYTHON_STEP % "slow").replace("load", "export")
        + hook.handler
        + "global { onFailure = [hook], auditId = audit }, dataObjects.audit { type = CsvFileDataObject, path = audit }"
    )
    with subprocess.Popen(
        [sys.executable, "-m", "sdl", "run", "-f", "main"], stderr=subprocess.DEVNULL
    ) as process:
        while not (workspace.root / "began").exists():
            assert process.poll() is None
            time.sleep(0.05)
        assert runs(workspace)[0]["status"] == "RUNNING"
        process.send_signal(ending)
    assert runs(workspace)[0]["status"] == status
    assert [post["status"] for post in hook.posts] == ["CANCELLED"] * alerts
    workspace.run("main")
    first = workspace.load().sql("select component from audit where runId = 1 and status = 'SUCCEEDED'")
    assert first["component"].to_pylist() == ["load"]


def test_a_report_of_a_newer_version_is_refused(workspace):
    workspace.write(".sdl/runs/20270101-000000-000000/report", '{"type":"began","version":2}\n')
    assert "written by a newer sdl" in workspace.sdl("runs").output


def test_a_run_that_got_no_id_shows_none(workspace, project):
    project("")
    workspace.run("main")
    project('dataObjects.src.path = "###ENV#NO_SUCH_PATH###"')
    workspace.run("main", status=3)
    assert workspace.sdl("runs").output.count(" 1.1 ") == 1
    assert "SUCCEEDED" in workspace.sdl("runs", "show", "1").output


def test_a_full_disk_is_named_with_what_to_do(workspace, project, monkeypatch):
    def refuse(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    project(
        "actions.load.executionMode.type = DataObjectStateIncrementalMode, dataObjects.mid.saveMode = Append"
    )
    monkeypatch.setattr(os, "fsync", refuse)
    output = workspace.run("main", status=1)
    assert re.search(r"cannot write \S+/state.json: No space left", output)
    assert "hint: make room on that disk" in output


def test_an_error_of_python_code_leads_with_its_root_cause(workspace, project):
    workspace.write(
        "chained.py",
        """
        def transform(df):
            try:
                return {}["rate"]
            except KeyError as error:
                raise RuntimeError("no lookup") from error
        """,
    )
    project(PYTHON_STEP % "chained")
    assert "KeyError: 'rate', which led to RuntimeError: no lookup" in workspace.run("main", status=3)
