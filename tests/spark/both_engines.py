"""Runs tests that were written for the embedded engine on Spark too.

`both_engines.txt` has a pattern for their IDs on each line, in which only `*` is special. `--all-on-spark` takes
every test that has a workspace; that needs an hour, and those that look into the embedded engine fail.
"""

import re
from pathlib import Path

import pytest

_PATTERNS = Path(__file__).with_suffix(".txt").read_text().splitlines()


def _matches(patterns, id):
    return any(re.fullmatch(re.escape(pattern).replace(r"\*", ".*"), id) for pattern in patterns)


def pytest_addoption(parser):
    parser.addoption("--all-on-spark", action="store_true", help="Also run every test of a config on Spark.")


def pytest_generate_tests(metafunc):
    functions = [pattern.partition("[")[0] for pattern in _PATTERNS]
    id = metafunc.definition.nodeid
    takes_all = metafunc.config.getoption("all_on_spark") and not id.startswith("tests/spark/")
    if _matches(functions, id) or (takes_all and "workspace" in metafunc.fixturenames):
        metafunc.parametrize("engine_under_test", ["embedded", "on_spark"], indirect=True)


def pytest_collection_modifyitems(config, items):
    """A pattern with a bracket chooses among the cases of its test."""
    cases = [pattern if "[" in pattern else f"{pattern}[*" for pattern in _PATTERNS]
    if not config.getoption("all_on_spark"):
        items[:] = [
            i for i in items if "on_spark" not in i.name.partition("[")[2] or _matches(cases, i.nodeid)
        ]


@pytest.fixture(autouse=True)
def engine_under_test(request, monkeypatch):
    monkeypatch.delenv("SDL_MASTER", raising=False)
    if getattr(request, "param", None) == "on_spark":
        monkeypatch.setenv("SDL_MASTER", request.getfixturevalue("spark_connect"))
