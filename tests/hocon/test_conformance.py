"""Cases with model-written inputs and the answers of Lightbend Config 1.3.1."""

import json
from pathlib import Path

import pytest

from sdl.hocon import parse_file, resolve

CASES = [
    json.loads(line)
    for file in sorted(Path(__file__).parent.glob("*.jsonl"))
    for line in file.read_text(encoding="utf-8").splitlines()
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_agrees_with_lightbend(case, tmp_path):
    for name, text in case["files"].items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(text.encode())

    result = resolve([parse_file(tmp_path / name) for name in case["load"]], case["env"])

    if case.get("error"):
        assert len(result.errors) == 1
        assert result.errors[0].span
    else:
        assert result.errors == []
        # As text, since 1 == 1.0 == True.
        assert json.dumps(result.root.plain(), sort_keys=True) == json.dumps(case["expect"], sort_keys=True)
