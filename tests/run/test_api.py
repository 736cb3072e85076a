"""The Python API takes what the command line takes, and Python's own values."""

import pytest

import sdl

CONFIG = """
    dataObjects.src { type = CsvFileDataObject, path = src, schema = "other int" }
    dataObjects.dst { type = CsvFileDataObject, path = dst }
    actions.copy { type = CopyAction, inputId = src, outputId = dst, metadata.feed = daily }
"""


@pytest.fixture(autouse=True)
def project(workspace):
    workspace.config(CONFIG)
    workspace.write("src/a.csv", "a;b\n1;2\n")


def test_overrides_are_python_values(workspace, monkeypatch):
    monkeypatch.setenv("SDL_STATE_PATH", "state")
    overrides = {
        "dataObjects.src.schema": None,
        "dataObjects.src.csvOptions": {"sep": ";"},
        "dataObjects.dst.partitions": ["a"],
    }
    sdl.load("feeds, feeds,", overrides=overrides).run("daily")
    assert workspace.data_files("dst")[0].startswith("a=1/")
    assert workspace.data_files("state")


def test_wrong_arguments_are_config_errors(workspace):
    with pytest.raises(sdl.ConfigError, match="no config is given"):
        sdl.load([])
    with pytest.raises(sdl.ConfigError, match="a list of dicts"):
        workspace.load().run("daily", partition_values={"a": 1})


def test_a_term_of_the_selector_that_matches_nothing_is_named(workspace):
    output = workspace.run("daily,dayly", "--test", "config")
    assert '"dayly" in the selector matches no action; did you mean "daily"?' in output
    assert "write ids:copy" in workspace.run("copy", status=2)


def test_simulate_needs_no_secret_of_a_data_object(workspace):
    project = sdl.load("feeds", overrides={"dataObjects.dst.path": "###ENV#NEVER_SET###"})
    assert project.simulate("daily", {"src": {"other": [1]}})["dst"].to_pydict() == {"other": [1]}
