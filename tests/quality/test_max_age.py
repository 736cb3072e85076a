import os
import time
from datetime import timedelta

import pytest

from sdl.config.duration import Duration
from sdl.config.model import Text
from sdl.errors import SdlError

NEXT = "actions.next { type = CopyAction, inputId = out, outputId = bad }"


def age(path, hours):
    os.utime(path, (time.time() - hours * 3600,) * 2)


@pytest.mark.parametrize("text", ["36h", "36 hours", "1.5 days", "2160m", "129600 s", "PT36H", "P1DT12H"])
def test_spellings_of_a_duration(text):
    assert Duration.parse(Text(text), None).length == timedelta(hours=36)


@pytest.mark.parametrize("text", ["36", "", "-1h", "-PT1H", "1M", "P1M", "1 month", "9" * 400 + "d", "P"])
def test_what_is_no_duration(text):
    with pytest.raises(SdlError, match="is no duration"):
        Duration.parse(Text(text), None)


def test_a_stale_delivery_fails_in_prepare_until_a_newer_file_arrives(pipe):
    pipe.configure(src="maxAge = 26h")
    age(pipe.deliver("1,1"), 30)
    output = pipe.workspace.run(status=3)
    assert "(DataObject~src) the delivery is stale" in output
    assert "30.0 hours ago, and maxAge is 26h" in output
    assert "failed in prepare" in output
    age(pipe.workspace.write("src/newer.csv", "id,amount,day\n"), 25)
    pipe.workspace.run()


def test_a_missing_delivery_fails(pipe):
    pipe.configure(src="maxAge = 26h")
    (pipe.workspace.root / "src").mkdir()
    assert "there is no delivery" in pipe.workspace.run(status=3)


def test_an_emptied_inbox_is_as_old_as_its_last_delivery(pipe):
    pipe.configure(src="maxAge = 26h", action="deleteDataAfterRead = true")
    pipe.load("1,1")
    pipe.workspace.run()
    age(pipe.workspace.root / "src", 30)
    assert "stale" in pipe.workspace.run(status=3)


def test_an_object_is_as_old_as_its_last_write(any_pipe):
    any_pipe.configure("maxAge = 1ms", extra=NEXT)
    any_pipe.load("1,1")
    assert "stale" in any_pipe.workspace.run("ids:next", status=3)
    any_pipe.configure("maxAge = 1h", extra=NEXT)
    any_pipe.load()
    any_pipe.workspace.run("ids:next")


def test_an_input_whose_writer_was_skipped_is_judged_in_exec(pipe):
    pipe.configure("maxAge = 1ms", extra=NEXT + ', actions.next.executionCondition.expression = "true"')
    pipe.load("1,1")
    (pipe.workspace.root / "src/rows.csv").unlink()
    assert "stale" in pipe.workspace.run(status=1)
