import signal
import subprocess
import sys
import tempfile
import threading

import pytest

import sdl

STATE = "DataObjectStateIncrementalMode"
STAMP = "transformers = [{ type = AdditionalColumnsTransformer, additionalColumns { run = runId, at = referenceTimestamp } }]"


def test_passes_get_their_own_time_and_a_new_run_id_unless_idle(lake, workspace, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(workspace.write("tmp/.keep", "").parent))
    lake.define(STATE, action=STAMP, more="global.synchronousStreamingTriggerIntervalSec = 0")
    lake.deliver("0.csv", 0)
    passes, stop = [], threading.Event()

    def between_passes(phase, result, id):
        if (state := result.actions["load"].state) in ("SUCCEEDED", "SKIPPED"):
            passes.append((result.run_id, state, len(list((lake.root / "tmp").glob("sdl-*"))) <= 1))
            if len(passes) == 3:
                lake.deliver("1.csv", 1)
            if len(passes) == 5:
                stop.set()

    assert lake.run(streaming=True, stop=stop, progress=between_passes) == "SKIPPED"
    states = ["SUCCEEDED", "SKIPPED", "SKIPPED", "SUCCEEDED", "SKIPPED"]
    assert passes == list(zip([1, 2, 2, 2, 3], states, [True] * 5, strict=True))
    first, second = workspace.rows("dst")
    assert (first[:2], second[:2]) == (("0", 1), ("1", 2)) and first[2] < second[2]
    assert len(workspace.data_files(".sdl/succeeded")) == 3
    assert workspace.data_files("tmp") == []


def test_a_failure_ends_the_loop(lake):
    fails = "metricsFailCondition = \"key = 'skipped' and value = 'true'\""
    lake.define(STATE, action=fails, more="global.synchronousStreamingTriggerIntervalSec = 0")
    lake.deliver("a.csv", 1)
    with pytest.raises(sdl.RunFailed):
        lake.run(streaming=True)
    assert lake.column() == ["1"]


def test_a_signal_ends_the_wait_cleanly(lake):
    lake.define(STATE)
    lake.deliver("a.csv", 1)
    command = [sys.executable, "-m", "sdl", "run", "-f", "ids:load", "--streaming"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "Pass with runId 1 ended" in line)
        process.send_signal(signal.SIGTERM)
        assert process.wait(120) == 0
        assert "Streaming stopped" in process.stderr.read()
    assert lake.column() == ["1"]
