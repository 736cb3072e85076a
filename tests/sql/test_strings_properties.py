"""What single cases cannot show: any pattern is read safely, and batches do not affect a row."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sdl.sql.errors import SqlError, Unsupported
from sdl.sql.functions.strings._regex import for_python, for_re2
from tests.sql.harness.cases import make_case
from tests.sql.harness.compare import Embedded

TOKENS = [*"ab1 é.^$|()[]*+?{}-&\\", "[^", "(?:", "(?i)", "(?=", "{2}", r"\d", r"\W", r"\Q", r"\E", r"\1"]


@pytest.fixture(scope="module")
def embedded():
    return Embedded()


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(st.sampled_from(TOKENS), max_size=7).map("".join), st.text("aAb1 é-[", max_size=6))
def test_a_pattern_is_rejected_or_means_the_same_to_re2_and_python(embedded, java, text):
    try:
        regex, (pattern, _) = for_re2(java), for_python(java)
    except SqlError:
        return
    if regex:
        query = "SELECT regexp_matches($1, $2), regexp_extract($1, $2)"
        match = pattern.search(text)
        found = embedded.connection.execute(query, [text, regex.pattern]).fetchall()
        assert found == [(bool(match), match[0] if match else "")]


@pytest.mark.parametrize("opening", "([")
def test_deep_nesting_in_a_pattern_is_refused(opening):
    with pytest.raises(Unsupported, match="nesting deeper than 50"):
        for_re2(opening * 5000)


@pytest.mark.parametrize("function", ["hash", "xxhash64"])
def test_the_hash_of_a_row_does_not_depend_on_its_batch(embedded, function):
    rows = [[n % 97, "é" * (n % 97) if n % 97 % 5 else None, [None, *range(n % 97 % 4)]] for n in range(5000)]
    tables = {"t": {"schema": "k int, s string, a array<int>", "rows": rows}}
    query = f"select count(distinct k, h), count(distinct h) from (select k, {function}(s, a, k) h from t)"
    assert embedded.connection.sql(embedded.translation(make_case(query, tables)).sql).fetchall() == [
        (97, 97)
    ]
