import sys

import pytest

from sdl.dataobjects.base import DataObject

COUNTER = """
    from sdl.dataobjects.base import FrameSource, Reading
    from sdl.sql.ddl import parse_schema

    class Counter(FrameSource, frozen=True, kw_only=True):
        up_to: int = 3

        def read(self, context, selection):
            rows = [{"n": n} for n in range(self.up_to)]
            return Reading(context.engine.from_rows(rows, parse_schema("n int")))
"""


def install(workspace, monkeypatch, package):
    workspace.write(f"site/{package}.py", COUNTER)
    workspace.write(
        f"site/{package}-1.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {package}\nVersion: 1"
    )
    workspace.write(
        f"site/{package}-1.dist-info/entry_points.txt",
        f"[sdl.data_objects]\n{package[:4]} = {package}:Counter",
    )
    monkeypatch.syspath_prepend(workspace.root / "site")


@pytest.fixture(autouse=True)
def fresh_entry_points():
    vars(DataObject.catalog).pop("installed", None)
    yield
    vars(DataObject.catalog).pop("installed", None)


def test_a_type_by_python_path(workspace):
    workspace.write("feeds/my/types.py", COUNTER)
    workspace.config("dataObjects.numbers { type = my.types.Counter, upTo = 2 }, actions {}")
    assert workspace.rows("numbers") == [(0,), (1,)]


def test_the_attributes_of_an_own_type_are_validated(workspace):
    workspace.write("feeds/my/types.py", COUNTER)
    workspace.config("dataObjects.numbers { type = my.types.Counter, upTo = many }, actions {}")
    assert '"upTo" must be a whole number' in workspace.problems()[0]


def test_a_type_by_entry_point(workspace, monkeypatch):
    install(workspace, monkeypatch, "solo_plugin")
    workspace.config("dataObjects.numbers.type = solo, actions {}")
    assert workspace.rows("numbers") == [(0,), (1,), (2,)]


def test_two_plugins_of_one_name_are_an_error(workspace, monkeypatch):
    install(workspace, monkeypatch, "twin_one")
    install(workspace, monkeypatch, "twin_two")
    workspace.config("dataObjects.numbers.type = twin, actions {}")
    assert "several installed packages define twin" in workspace.problems()[0]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("class Counter: pass", "is not a DataObject"),
        ("class Conter: pass", 'did you mean "Conter"'),
        ("def broken(:", "cannot read"),
        ("Counter = 1 / 0", "own.py:1: ZeroDivisionError"),
    ],
)
def test_a_faulty_type_is_a_config_error(workspace, source, message):
    workspace.write("feeds/own.py", source)
    workspace.config("dataObjects.numbers.type = own.Counter, actions {}")
    assert message in workspace.problems()[0]


def test_a_module_that_is_named_like_one_of_pythons_gets_a_hint(workspace, monkeypatch):
    monkeypatch.setattr("sys.path", sys.path[:])
    monkeypatch.setattr("sdl.config.user_code._project_packages", {})
    workspace.write("feeds/json.py", "class Own: pass")
    workspace.config("dataObjects.a.type = json.Own\nactions {}")
    assert 'rename "json"' in workspace.problems()[0]
