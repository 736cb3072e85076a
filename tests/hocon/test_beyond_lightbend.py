"""Where Lightbend Config 1.3.1 departs from its own specification, the specification holds."""

import pytest

from sdl.hocon import parse, parse_file, resolve
from sdl.source import Source


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("t.l = [1]\na = ${t}\na.l += 2", {"l": [1, 2]}),
        ("t.l = [1]\na = ${t}\na.l += 2\na.l += 3", {"l": [1, 2, 3]}),
        ("a.l = [1]\na = ${?nope}\na.l += 2\na = ${?nope}\na.l += 3", {"l": [1, 2, 3]}),
        ("t.p = x\na = ${t}\na.p = ${a.p}y", {"p": "xy"}),
        ("b = 1\na = ${nope}\na = ${b}", 1),
        ("l = [1]\na = ${?nope} ${l}", [1]),
        ("t.x = 1\na = ${t} { y = 1, y = ${?nope} }", {"x": 1, "y": 1}),
        ("a = ${b}\nb { x = 1, y = ${a.x} }", {"x": 1, "y": 1}),
    ],
)
def test_value(text, expected):
    result = resolve([parse(Source("a.conf", text))], {})
    assert result.errors == []
    assert result.root.plain()["a"] == expected


def test_a_word_after_a_list_is_not_dropped_in_silence():
    assert len(resolve([parse(Source("a.conf", "a = [1] b"))], {}).errors) == 1


def test_an_included_properties_file_is_read_as_properties(tmp_path):
    (tmp_path / "a.conf").write_text('x { include "b.properties" }')
    (tmp_path / "b.properties").write_text(
        "! note\ndb.url = jdbc:h2://x\ndb = lost\nport 5432\nl=a\\\n  b\\t"
    )
    values = resolve([parse_file(tmp_path / "a.conf")], {}).root.plain()
    assert values == {"x": {"db": {"url": "jdbc:h2://x"}, "port": "5432", "l": "ab\t"}}
