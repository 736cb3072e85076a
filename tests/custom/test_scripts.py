import json
import signal
import subprocess
import sys
import time

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sdl.actions.scripts import Command
from sdl.config.model import Text
from sdl.config.secrets import Secrets

ARGUMENTS = 'printf "%s\\n" "$@" > arguments'


def scripts(*commands):
    return json.dumps([{"type": "CmdScript", "linuxCmd": command} for command in commands])


def project(workspace, *commands, more=""):
    workspace.write("show.sh", ARGUMENTS)
    workspace.config(f"""
        dataObjects.made {{ type = CsvFileDataObject, path = made }}
        actions.first {{ type = CustomScriptAction, inputIds = [], outputIds = [made], scripts = {scripts(*commands)} }}
        {more}
    """)


def arguments(workspace):
    return (workspace.root / "arguments").read_text().splitlines()


def test_parameters_and_secrets_stay_values(workspace, monkeypatch):
    monkeypatch.setenv("PW", 'it\'s "a" $ecret')
    project(
        workspace,
        "echo param0=dropped",
        "echo words paramB=$(id);* other=1 paramA=x=y",
        r"sh show.sh 'a b' \d+ --pw=###ENV#PW###",
    )
    workspace.run()
    assert arguments(workspace) == ["a b", r"\d+", '--pw=it\'s "a" $ecret', "x=y", "$(id);*"]


@given(st.text(" \t\n'\"\\#$;x", max_size=3), st.text(" '\"#", max_size=3))
def test_no_secret_changes_how_a_command_is_split(first, second):
    secrets = Secrets()
    secrets.providers["V"] = {"a": first, "b": second}.get
    words = Command(secrets.reveal(Text("run ###V#a### 'x ###V#b###' ###V#a###y"))).words
    assert words == ["run", first, f"x {second}", f"{first}y"]


def test_partition_values_come_as_json_and_an_output_is_notified(workspace):
    workspace.write(
        "feeds/mine.py",
        "import sdl\nclass Own(sdl.RowSource):\n  def read_rows(self): pass\n  def notify(self, *told): open('told', 'w').write(repr(told))",
    )
    more = """
        dataObjects.src { type = CsvFileDataObject, path = ".", partitions = [day] }
        dataObjects.own.type = mine.Own
        actions.first { inputIds = [src], outputIds = [own] }
    """
    project(workspace, "printenv SDL_PARTITION_VALUES", "echo rows=3", more=more)
    assert '[{"day": "$(x)"}]' in workspace.run("ids:first", "--partition-values", "day=$(x)")
    assert (workspace.root / "told").read_text() == "({'rows': '3'}, [{'day': '$(x)'}])"


def test_a_resumed_run_passes_the_parameters_on_and_repeats_no_script(workspace):
    more = f"""
        dataObjects.done = ${{dataObjects.made}} {{ path = done }}
        actions.second {{ type = CustomScriptAction, inputIds = [made], outputIds = [done], scripts = {scripts("sh gate.sh")} }}
    """
    project(workspace, "sh -c 'echo x >> calls; echo param=7'", more=more)
    workspace.write("gate.sh", "exit 1")
    workspace.run(status=1)
    workspace.write("gate.sh", ARGUMENTS)
    workspace.run()
    assert arguments(workspace) == ["7"] and (workspace.root / "calls").read_text() == "x\n"


def test_a_dry_run_runs_nothing_and_readers_check_what_a_script_made(workspace):
    more = """
        dataObjects.made.constraints = [{ name = small, expression = "n < 5" }]
        dataObjects.lake { type = ParquetFileDataObject, path = lake }
        actions.load { type = CopyAction, inputId = made, outputId = lake }
    """
    project(workspace, "cp -r delivery/. made", more=more)
    workspace.write("delivery/a.csv", "n\n1\n")
    workspace.run("ids:.*", "--test", "dry-run")
    assert not (workspace.root / "made").exists()
    workspace.run()
    workspace.write("delivery/a.csv", "n\n9\n")
    assert "small" in workspace.run(status=1) and workspace.rows("lake") == [("1",)]


def test_output_is_logged_and_a_failure_stops_the_rest(workspace):
    workspace.write("fail.sh", "printf 'caf\\351\\n'; seq 20000; echo disk full >&2; exit 3")
    project(workspace, "sh fail.sh", "touch later")
    output = workspace.run(status=1)
    assert (
        "sh: 20000" in output and "sh: caf" in output and "sh ended with exit status 3: disk full" in output
    )
    assert not (workspace.root / "later").exists()


def test_a_process_that_is_left_running_does_not_hold_the_action_up(workspace):
    project(workspace, "sh -c '(while [ ! -e end ]; do sleep 0.05; done) & echo param=1'", "sh show.sh")
    try:
        workspace.run()
    finally:
        workspace.write("end", "")
    assert arguments(workspace) == ["1"]


def is_running(id):
    try:
        return psutil.Process(int(id)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_ctrl_c_ends_the_whole_tree(workspace):
    workspace.write("child.sh", "echo $$ >> ids; exec sleep 60")
    workspace.write(
        "tree.sh", "(timeout 60 sh child.sh &); setsid sh child.sh & (trap '' TERM; exec sh child.sh) & wait"
    )
    project(workspace, "sh tree.sh")
    ids = workspace.write("ids", "")
    with subprocess.Popen([sys.executable, "-m", "sdl", "run", "-f", "ids:first"]) as process:
        while len(ids.read_text().split()) < 3:
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130 and not any(map(is_running, ids.read_text().split()))


@pytest.mark.parametrize(
    ("command", "more", "status", "message"),
    [
        ("no-such-program", "", 3, 'program "no-such-program" not found'),
        ("./show.sh", "", 3, "chmod +x"),
        ("echo 'open", "", 2, "is not closed"),
        ("echo a > b", "", 0, "no shell runs the command"),
        ("true", "actions.first.executionMode.type = ProcessAllMode", 2, "has no executionMode"),
        ("true", "actions.first.scripts = [{ type = DockerRunScript, image = alpine }]", 2, "docker run"),
    ],
)
def test_mistakes(workspace, command, more, status, message):
    project(workspace, command, more=more)
    assert message in workspace.run(status=status) + workspace.sdl("lint").output
