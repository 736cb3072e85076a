import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sdl.hocon import parse, parse_file, parse_override, resolve
from sdl.source import Source


def document(text, name="a.conf"):
    return parse(Source(name, text))


def root(*documents, env=None):
    result = resolve(documents, env or {})
    assert result.errors == []
    return result.root


def typed(span):
    return span.source.text[span.start : span.end]


def locate(scalar, word):
    start = scalar.text.index(word)
    return scalar.locate(start, start + len(word))


def test_each_element_of_a_path_has_its_own_span():
    top = root(document('first."se.cond".third = [1, x y]\nplain.key = 1'))
    second = top.fields["first"].fields["se.cond"]
    assert typed(top.key_span("first")) == "first"
    assert typed(top.fields["first"].key_span("se.cond")) == '"se.cond"'
    assert str(second.key_span("third")) == "a.conf:1:17"
    assert typed(second.fields["third"].span) == "[1, x y]"
    assert [typed(item.span) for item in second.fields["third"].items] == ["1", "x y"]
    assert str(top.fields["plain"].key_span("key")) == "a.conf:2:7"


def test_keys_keep_their_first_order_and_the_winning_span():
    top = root(document("b = 1\na = 2"), document("\nc = 3\nb = 4", "b.conf"))
    assert list(top.fields) == ["b", "a", "c"]
    assert str(top.key_span("b")) == "b.conf:3:1"
    assert str(top.fields["b"].span) == "b.conf:3:5"


def test_an_inherited_key_points_into_its_template():
    child = root(document("t { x = 1 }\na = ${t} { y = 2 }")).fields["a"]
    assert [str(child.key_span(key)) for key in "xy"] == ["a.conf:1:5", "a.conf:2:12"]


@pytest.mark.parametrize(
    "text",
    [
        "q = select amount from t",
        'q = "select amount"',
        'q = """select "a",\n  amount from "t""""',
        r'q = "select \"a\",\n\u00e9\ud83d\udce6 amount\t"',
        'c = amount\nq = "select "${c}" from t"',
        'c = "x, "\nd = ${c}"amount"\nq = select ${d}\nq = ${q} from t',
        'n = 1.10\nq = "select "${n}""", amount"""',
    ],
)
def test_a_word_is_located_where_it_was_typed(text):
    span = locate(root(document(text)).fields["q"], "amount")
    assert (span.start, typed(span)) == (text.index("amount"), "amount")


def test_a_word_is_located_in_a_properties_file():
    text = "q = select \\u00e9,\\\n    amount from t"
    assert typed(locate(root(document(text, "a.properties")).fields["q"], "amount")) == "amount"


def test_text_from_the_environment_is_located_at_its_substitution():
    query = root(document('q = "select "${COL}'), env={"COL": "amount"}).fields["q"]
    assert typed(locate(query, "mou")) == "${COL}"


@settings(derandomize=True, deadline=None)
@given(st.text(min_size=1), st.booleans())
def test_every_character_of_a_quoted_string_is_located(value, ascii_only):
    scalar = root(document("q = " + json.dumps(value, ensure_ascii=ascii_only))).fields["q"]
    assert [json.loads(f'"{typed(scalar.locate(i, i + 1))}"') for i in range(len(value))] == list(value)


def test_numbers_keep_their_text():
    fields = root(document("a = 1.10, b = 03, c = true, d = null")).fields.values()
    assert [(field.value, field.text) for field in fields] == [
        (1.1, "1.10"),
        (3, "03"),
        (True, "true"),
        (None, "null"),
    ]


def test_keys_under_a_section_are_those_written_in_the_document():
    keys = document("s { a {} }\ns.b.x = 1\ns = ${other} { c = ${nope} }\nother.d = 1").keys_under("s")
    assert {key: str(span) for key, span in keys.items()} == {
        "a": "a.conf:1:5",
        "b": "a.conf:2:3",
        "c": "a.conf:3:16",
    }


def test_documents_can_be_resolved_again():
    base = document("t { l = [1], l += 2 }\na = ${t} { v = ${?v} }")
    assert root(base, document("t.l += 3\nv = 1")).plain()["a"] == {"l": [1, 2, 3], "v": 1}
    assert root(base).plain()["a"] == {"l": [1, 2]}


def test_an_override_is_a_literal_string():
    top = root(
        document("a { n = 1, m = ${a.n} }"), parse_override("a.n=5"), parse_override('a."b.c"= ${x}=//#')
    )
    assert top.plain() == {"a": {"n": "5", "m": "5", "b.c": " ${x}=//#"}}


@pytest.mark.parametrize("text", ["a", "=1", "a..b=1", "a:b=1"])
def test_an_override_needs_a_path_and_a_value(text):
    assert len(parse_override(text).errors) == 1


def test_sources_list_the_file_and_then_its_includes(tmp_path):
    (tmp_path / "a.conf").write_text('include "b"\ninclude "b"')
    (tmp_path / "b.conf").write_text("x = 1")
    parsed = parse_file(tmp_path / "a.conf")
    assert [Path(source.name).name for source in parsed.sources] == ["a.conf", "b.conf"]
    assert root(parsed).key_span("x").source is parsed.sources[1]
