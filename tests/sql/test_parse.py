import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlglot import exp

from sdl.source import Source
from sdl.sql.ddl import parse_schema
from sdl.sql.errors import SqlError, Unsupported
from sdl.sql.parse import parse_expression, parse_query, parse_with_names, table_names
from sdl.sql.settings import Settings
from sdl.sql.translate import Table, check_supported, translate

TABLES = {"t": Table("_sdl_0", parse_schema("a int, s string, l array<int>"))}


def refusal(text, parse=parse_query):
    with pytest.raises(SqlError) as caught:
        check_supported(parse(text))
    return caught.value


def marked(error):
    return error.span.source.text[error.span.start : error.span.end]


@pytest.mark.parametrize(
    ("text", "message", "place"),
    [
        ("", "empty", ""),
        ("-- nothing", "empty", "-- nothing"),
        ("drop table t", "only a query", "drop"),
        ("set a = 1", "only a query", "set"),
        ("select 1; select 2", "only one query", ";"),
        ("with a as (select 1) insert into t select * from a", "only a query", "with"),
        ("select 1 into u", "not Spark SQL", "u"),
        ("select * from parquet.`data/x`", "is not an input", "parquet.`data/x`"),
        ("select * from 'data/x.csv'", "syntax error", "'data/x.csv'"),
        ("select * from read_csv('data/x.csv')", "table function", "read_csv"),
        ("select 'open", "not closed", "'"),
        ("select 'a${b}'", "would replace ${b}", "'a${b}'"),
        ("select a from t limit 1 where a > 1", "WHERE belongs before LIMIT", "where"),
        ("select 1 from t where true join u on true", "JOIN belongs before WHERE", "join"),
        ("select 1 from t left join u on where true", "nothing follows ON", "on"),
        ("select case when a > 1 2 end from t", "cannot stand here", "2"),
        ("select a as 'b' from t", "cannot stand here", "'b'"),
        ("select (1", "not closed", "("),
        ("select a, from t", "nothing follows", ","),
        ("select f(a,, b)", "nothing follows", ","),
        ("select a\nfrom t\nwhere a = = 1", "syntax error", "="),
        ("select cast(a as itn) from t", 'unknown type "itn"', "itn"),
        ("select a::decimal(99) from t", "1 to 38 digits", "decimal"),
        ("select a = a < 1 from t", "parentheses", "a = a < 1"),
        ("select distinct on (a) s from t", "not Spark SQL", "a"),
        ("select * from t where a = :id", "not Spark SQL", None),
        ("select uper(s) from t", '"uper"', "uper"),
        ("select upper(s, 1) from t", "upper takes 1 argument, not 2", "upper"),
        ("select substr(s) from t", "substr takes 2 to 3 arguments, not 1", "substr"),
    ],
)
def test_mistakes_are_named_at_their_place(text, message, place):
    error = refusal(text)
    assert message in error.message
    assert place is None or marked(error) == place


@pytest.mark.parametrize(
    "text",
    [
        "select * from t tablesample (10 percent) repeatable (1)",
        "select s collate utf8_lcase from t",
        "select java_method('a', 'b')",
        "select * from t |> where a = 1",
    ],
)
def test_what_only_spark_runs_points_to_spark(text):
    error = refusal(text)
    assert isinstance(error, Unsupported)
    assert "Spark engine" in error.hint


def test_a_misspelt_function_gets_a_suggestion():
    assert '"upper"' in refusal("select uper(s) from t").hint


@pytest.mark.parametrize("text", ["a, b", "a from t", "select 1", "a where b", "1; 2", "distinct a", "a b c"])
def test_an_expression_is_one_expression(text):
    assert refusal(text, parse_expression).span


def test_calls_keep_their_written_name_and_arguments():
    call = parse_expression("Date_Format(d, 'yyyy-MM', 3)")
    assert (type(call), call.name) == (exp.Anonymous, "Date_Format")
    assert [argument.name for argument in call.expressions] == ["d", "yyyy-MM", "3"]


def test_positions_go_through_the_locator():
    source = Source("app.conf", 'x = 1\ncode = "select uper(s) from t"')
    offset = source.text.index("select")
    with pytest.raises(SqlError) as caught:
        check_supported(
            parse_query("select uper(s) from t", lambda a, b: source.locate(offset + a, offset + b))
        )
    assert str(caught.value.span) == "app.conf:2:16"


def test_table_names_leave_out_those_given_by_with():
    text = """with a as (select * from A), b as (select * from a, Other)
        select (select 1 from inner_one) from b, range(3) where exists (with c as (select 1) select * from c)
        union select * from c"""
    found = table_names(parse_query(text))
    assert sorted(name for name, _ in found) == ["A", "Other", "c", "inner_one"]
    assert all(text[span.start : span.end] == name for name, span in found)


@pytest.mark.parametrize(
    "text",
    [
        "values (upper('a'))",
        "select cast(try_cast(abs(a) as int) as string) || lower(s) || trim(s), length(s)::int from t, u",
        "with w as (select max(a) from t) select (select min(a) from u) from w, range(3)",
    ],
)
def test_the_parser_names_what_a_search_of_its_tree_finds(text):
    tree, naming = parse_with_names(text)
    found = tree.find_all(exp.Anonymous, exp.Table, exp.With, bfs=False)
    assert list(map(id, naming)) == list(map(id, found))


@pytest.mark.parametrize(
    "text",
    [
        "select " + "(" * 5000 + "1" + ")" * 5000,
        "select " + "abs(" * 200 + "1" + ")" * 200,
        "select " + "not " * 5000 + "true",
        "select " + "- " * 5000 + "1",
        "select " + "case when true then " * 500 + "1" + " end" * 500,
        "select * from " + "(select * from " * 200 + "t" + ")" * 200,
        "select transform(l, " + "x -> " * 50_000 + "1) from t",
        "select l" + "[0]" * 5000 + " from t",
        "select a" + " = a" * 5000 + " from t",
        "select a" + " + a" * 5000 + " from t",
        "select 1 from t" + " join t" * 5000,
        "select '" + "x" * 3_000_000 + "'",
    ],
    ids=lambda text: text[:24],
)
def test_too_deep_or_too_long_is_refused(text):
    with pytest.raises(SqlError, match=r"nests|longer than|more than"):
        translate(parse_query(text), TABLES, Settings())


WORDS = """select from where group by order having limit with as on join left union all distinct not and or in is
    null case when then else end cast interval day date over partition rows between like exists values lateral
    view pivot unpivot for rollup using filter trim extract a s l t t.a t.* * , , ( ( ) ) [ ] . :: -> = < + - || 1 2.5
    1L 'x' `b` int sum( count( explode( transform( rank() struct( array( if( window qualify except"""
STARTS = ["select", "select a from t", "select * from t where", "select a,", "select * from t group by"]


@settings(derandomize=True, max_examples=1500, deadline=None, database=None)
@given(st.sampled_from(STARTS), st.lists(st.sampled_from(WORDS.split()), max_size=8), st.booleans())
def test_any_text_is_translated_or_refused_with_a_position(start, words, closes):
    text = " ".join([start, *words])
    text += ")" * (text.count("(") - text.count(")")) + (" from t" if closes else "")
    try:
        assert translate(parse_query(text), TABLES, Settings()).schema.fields
    except SqlError as error:
        assert error.span
