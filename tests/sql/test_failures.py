import re

import duckdb
import pytest

from sdl.sql.failures import reworded
from sdl.sql.parse import parse_query
from sdl.sql.settings import Settings
from sdl.sql.translate import translate


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("2147483647 + 1", "2147483647 + 1 overflows int"),
        ("abs(cast(-128 as tinyint))", "abs(-128) overflows its type"),
        ("(select id from range(2))", "a subquery that stands for a value gives several rows"),
        ("map(1, 1, 1, 2)", "a map has the same key twice"),
        ("map(cast(null as int), 1)", "a map has a null key"),
        ("map_from_arrays(array(1), array(1, 2))", "map_from_arrays needs as many keys as values"),
        ("to_number('x', '99')", "'x' does not have the format '99'"),
        ("unbase64('a')", "'a' is not base64"),
        ("to_binary('xy', 'hex')", "'xy' is not hex"),
        ("make_date(2024, 13, 1)", "2024, 13, 1 is not a valid date"),
    ],
)
def test_failure_is_in_users_terms(expression, message):
    translation = translate(parse_query(f"select {expression}"), {}, Settings())
    with duckdb.connect() as connection:
        for helper in translation.helpers:
            helper.install(connection)
        with pytest.raises(duckdb.Error) as caught:
            connection.sql(translation.sql).fetchall()
    assert reworded(re.sub(r"^[\w ]+ Error: ", "", str(caught.value))).startswith(message)


def test_a_value_with_an_empty_line_does_not_cut_the_message_short(workspace):
    workspace.write("feeds/app.conf", "dataObjects {}, actions {}")
    output = workspace.sdl("sql", r"select cast(s as int) from values ('x\n\ny') t(s)").output
    assert "to int; try_cast gives null" in output
    assert "[at " not in output
