"""DuckDB answers usual documents and Python the others, so the two must agree on any document."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sdl.sql.errors import SqlError
from sdl.sql.functions.collections._jackson import MALFORMED, read, write
from tests.sql.harness.cases import Case
from tests.sql.harness.compare import Embedded

atoms = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3)
values = st.recursive(
    atoms,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=8,
)


@st.composite
def documents(draw):
    text = json.dumps({"a": draw(values)}, ensure_ascii=draw(st.booleans()))
    place = draw(st.integers(0, len(text)))
    return text[:place] + draw(st.sampled_from(["", "", "", ",", "'", " ", "}"])) + text[place:]


@pytest.fixture(scope="module")
def embedded():
    return Embedded()


@pytest.mark.parametrize("path", ["$.a", "$.a.b", "$.a[1]", "$.a[*]", "$.a[*].b"])
@settings(derandomize=True, max_examples=15, deadline=None)
@given(texts=st.lists(documents(), min_size=10, max_size=10))
def test_a_literal_path_finds_what_a_computed_one_does(embedded, path, texts):
    sql = f"array(get_json_object(j, '{path}'), get_json_object(j, nothing || '{path}'))"
    table = {"schema": "j string, nothing string", "rows": [[text, ""] for text in texts]}
    query = embedded.translation(Case(f"select {sql} from t", True, {"t": table})).sql
    literal, computed = zip(*(row[0] for row in embedded.connection.sql(query).fetchall()), strict=True)
    assert literal == computed


@settings(derandomize=True, max_examples=100)
@given(values)
def test_standard_json_survives_reading_and_writing(value):
    text = json.dumps(value)
    assert json.dumps(json.loads(write(read(text, for_schema=True), number=str))) == text


def test_nothing_within_a_string_that_is_cut_off_counts_as_a_quote():
    assert read("\"it ' '") is MALFORMED
    # A search from each escaped quote to the end would take hours.
    assert read("{'body': \"" + r"\"key\": 1, " * 200_000) is MALFORMED


@pytest.mark.parametrize(("names", "problem"), [([5], "not a type"), (["a", "a"], "listed twice")])
def test_a_schema_in_json_form_needs_distinct_names(embedded, names, problem):
    schema = json.dumps({"type": "struct", "fields": [{"name": name, "type": "long"} for name in names]})
    with pytest.raises(SqlError, match=problem):
        embedded.translation(Case(f"select from_json('1', '{schema}')", True, {}))
