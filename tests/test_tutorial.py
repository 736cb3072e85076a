"""Follows the tutorial as a reader would."""

import re
import shlex

from tests.manual import text

STEP = re.compile(
    r"as `(?P<file>\S+)`:\n\n```\w+\n(?P<content>.*?)```"
    r"|(?:Correct|change) `(?P<old>[^`]+)` to `(?P<new>[^`]+)`"
    r"|```sh\n(?P<commands>[^`]*)```(?:\n\n```text\n(?P<output>.*?)```)?",
    re.DOTALL,
)


def test_the_tutorial(workspace):
    files = []
    for step in STEP.finditer(text("tutorial.md")):
        if step["file"]:
            files.append(workspace.write(step["file"], step["content"]))
        elif step["old"]:
            (file,) = (file for file in files if step["old"] in file.read_text())
            file.write_text(file.read_text().replace(step["old"], step["new"]))
        else:
            for command in step["commands"].splitlines():
                outcome = workspace.sdl(*shlex.split(command)[1:])
                assert outcome.status == (3 if "error:" in (step["output"] or "") else 0), outcome.output
            assert (step["output"] or "") in outcome.output
    assert "WAITING" in outcome.output and len(workspace.rows("price-history")) == 4
