"""What could be read in two ways is refused, and the option that the message names settles it."""

import gzip
import re
from datetime import date, datetime
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.engines.files.bench import seeded

CLEAN = "id,name\n1,a\n2,b\n"
ROWS = [("1", "a"), ("2", "b")]


@pytest.mark.parametrize(
    ("text", "place", "options"),
    [
        ("Report,2024\n" + CLEAN, 1, {"skipRows": 1}),
        ("Report,Sales\n\n" + CLEAN, 1, {"skipRows": 2}),
        ("By:,Ann\nOn:,Monday\n" + CLEAN, 1, {"skipRows": 2}),
        ("Report\n" + CLEAN.replace(",", "|"), 1, {"skipRows": 1}),
        ("# exported\n" + CLEAN, 2, {"comment": "#"}),
        ("1,a\n2,b\n", 1, {"header": False}),
        (CLEAN + "Total,3\n", 4, {"skipFooter": 1}),
        (CLEAN + ',\n"Grand Total:","1,234.50 EUR"\n,\n\n', 5, {"skipFooter": 1}),
        (CLEAN + "\n(2 rows)\nSource: sales\n", 5, {"skipFooter": 2}),
        (CLEAN + "\x1a", 4, {"skipFooter": 1}),
        (CLEAN.encode("utf-16"), 1, {"encoding": "UTF-16"}),
    ],
)
def test_the_named_option_gives_the_clean_result(bench, text, place, options):
    message = bench.failure("csv", text)
    assert message.startswith(f"in0.csv, line {place}: ")
    assert all(f"`{option}`" in message for option in options)
    assert bench.read("csv", text, **options) == ROWS


@pytest.mark.parametrize(
    "text",
    [
        "country,2023,2024\nCH,1,2\nDE,3,4\n",
        "country,2024-01,2024-02\nCH,1,2\nDE,3,4\n",
        "country,1,2,3\nCH,1,2,3\nDE,3,4,5\n",
        ",0\n0,5\n1,6\n",
        "name,amount\nAnn,n/a\nBob,1\n",
        "name,amount\n\n7,1\n\n8,2\n",
        "name,country\nShell,NL\nTotal,FR\n",
        "name,amount\nTotal,3\nShell,4\n",
        'name,note\na,b\nc,"x\nTotal,3"\n',
    ],
)
def test_ordinary_files_raise_no_doubt(bench, text):
    assert len(bench.read("csv", text)) == 2


def test_a_doubt_ends_once_the_option_is_set(bench):
    assert len(bench.read("csv", CLEAN + "Total,3\n", skipFooter=0)) == 3
    assert bench.read("csv", "1,a\n2,b\n", header=True) == [("2", "b")]
    assert len(bench.read("csv", "Report,2024\n" + CLEAN, skipRows=0)) == 3


def test_a_program_writes_what_it_means(bench):
    file = bench.put("part-00000.csv", "a;b\nx;1.234\nTotal;1.234\n")
    assert bench.read("csv", file, "a string, b double") == [("x", 1.234), ("Total", 1.234)]


def test_totals_in_a_later_file(bench):
    packed = bench.put("b.csv.gz", gzip.compress((CLEAN + "3,c\n" * 5000 + "Summe,3\n").encode()))
    assert bench.failure("csv", [CLEAN, packed]).startswith(
        "b.csv.gz, line 5004: the last row looks like totals"
    )
    assert "`skipFooter`" in bench.failure("csv", CLEAN + "Total,all\n", "id int")


def test_a_footer_hides_no_open_quote(bench):
    assert "not closed" in bench.failure("csv", CLEAN + '3,"c\n4,d\nTotal,3\n', skipFooter=1)


@pytest.mark.parametrize(
    ("delimiter", "kind"), [(";", "int"), (";", "double"), (";", "decimal(9,3)"), ("\t", "decimal(9,2)")]
)
@pytest.mark.parametrize("mode", ["FAILFAST", "PERMISSIVE"])
def test_a_point_that_may_separate_thousands(bench, delimiter, kind, mode):
    text, ddl = ("a,n\n" + "x,7\n" * 500 + "y,2.000\n").replace(",", delimiter), f"n {kind}"
    message = bench.failure("csv", ["n,a\n3.000,z\n", text], ddl, mode=mode)
    assert message.startswith('in1.csv, line 502: column "n": the point of "2.000"')
    assert bench.read("csv", text, ddl, decimalSeparator=",", thousandsSeparator=".")[-1] == (2000,)
    assert bench.read("csv", text, ddl, decimalSeparator=".")[-1] == (2,)


def test_other_numbers_show_what_a_point_means(bench):
    assert bench.read("csv", "a;b\n1.234;0.5\n", inferSchema=True) == [(1.234, 0.5)]
    assert bench.read("csv", "a\tb\n1.234\tx\n", inferSchema=True) == [(1.234, "x")]


@pytest.mark.parametrize("odd", ["007", "+41791234567", "12E3", "9007199254740993.0"])
def test_inference_keeps_codes(bench, odd):
    contents = ["id,x\n1.5,a\n", "id,x\n" + "1,a\n" * 500 + f"{odd},a\n"]
    assert bench.read("csv", contents, inferSchema=True)[-1] == (odd, "a")


@seeded
@given(
    moment=st.datetimes(datetime(2000, 1, 1), datetime(2099, 1, 1)).map(
        lambda m: m.replace(second=0, microsecond=0)
    ),
    day=st.sampled_from(["%d.%m.%Y", "%m/%d/%Y", "%d-%b-%y", "%d %B %Y", "%b %d, %Y", "%Y.%m.%d"]),
    time=st.sampled_from([" %H:%M", " %I:%M %p", "T%H:%M:%S"]),
)
def test_a_suggested_pattern_reads_the_value(bench, moment, day, time):
    text = f'a,b\n"{moment.strftime(day + time)}",x\n'
    hint = bench.failure("csv", text, "a timestamp_ntz").partition("`timestampNTZFormat`")[2]
    patterns = re.findall('"(.*?)"', hint)
    assert [(moment,)] in [bench.read("csv", text, "a timestamp_ntz", timestampNTZFormat=p) for p in patterns]


def test_day_and_month_are_never_guessed(bench):
    text = "a,b\n01/02/2024,x\n"
    assert '"d/M/yyyy" or "M/d/yyyy"' in bench.failure("csv", text, "a date")
    assert bench.read("csv", text, "a date", dateFormat="d/M/yyyy") == [(date(2024, 2, 1),)]
    assert 'looks like "M/d/yyyy"' in bench.failure(
        "csv", text + "01/13/2024,x\n", "a date", dateFormat="d/M/yyyy"
    )
    assert "HH" in bench.failure("csv", text, timestampFormat="yyyy-MM-dd hh:mm")


@pytest.mark.parametrize("spelt", ["1234,50", "1.234,50", "1,234.50", "1\u00a0234,50", "1'234.50"])
def test_the_suggested_separators_read_the_value(bench, spelt):
    text = f"a;b\n{spelt};x\n"
    options = dict(re.findall(r'`(\w+)` to "(.)"', bench.failure("csv", text, "a decimal(9,2)")))
    assert bench.read("csv", text, "a decimal(9,2)", **options) == [(Decimal("1234.50"),)]


def test_names_with_other_spaces(bench):
    assert bench.read("csv", "Sales\nOrder ID,\u200bfirst-name\n1,a\n", "order_id int, firstName string") == [
        (1, "a")
    ]
    assert bench.read("csv", "a b,a_b\n1,2\n", "a_b int") == [(2,)]
    assert "more than once" in bench.failure("csv", "a b,a-b\n1,2\n", "a_b int")
    assert "more than once" in bench.failure("csv", "a,A\n1,2\n", "a int")


def test_what_is_not_the_declared_kind_of_text(bench):
    assert "HTML" in bench.failure("csv", "<!DOCTYPE html>\n<p>Not found</p>\n")
    assert "the text is UTF-8" in bench.failure("csv", "\ufeff" + CLEAN, encoding="windows-1252")
    assert "not UTF-16" in bench.failure("csv", CLEAN, encoding="UTF-16LE")


def test_json_keys_that_the_schema_misses(bench):
    assert 'no key "order_id", but "Order ID"' in bench.failure("json", '{"Order ID": 1}', "order_id int")
    assert 'inside its "data"' in bench.failure("json", '{"count": 1, "data": [{"a": 1}]}', "a int")
    assert bench.read("json", '{"b": {"a": 1}}\n{"a": 2}', "a int") == [(None,), (2,)]
    assert bench.read("json", '{"_id": "x", "b": 1}', "id int, b int") == [(None, 1)]


@pytest.mark.parametrize("encoding", ["windows-1252", "UTF-16"])
def test_a_fault_late_in_a_decoded_file(bench, encoding):
    text = "Title\r\n\r\nn;s\r\n" + "1;é€\r\n" * 5000
    assert (
        bench.read("csv", text.encode(encoding), "n int, s string", encoding=encoding) == [(1, "é€")] * 5000
    )
    for row, problem in [("x;y\r\n", 'column "n": "x"'), ("1;y;z\r\n", "the row has 3 fields")]:
        message = bench.failure("csv", (text + row).encode(encoding), "n int", encoding=encoding)
        assert message.startswith(f"in0.csv, line 5004: {problem}")
    for ddl in (None, "s string"):
        lines = '{"s": "é"}\n' * 5000 + "{oops}\n"
        message = bench.failure("json", lines.encode(encoding), ddl, encoding=encoding)
        assert message.startswith("in0.json, line 5001: invalid JSON")


def test_inference_says_why_a_column_stays_text(bench, caplog):
    text = "amount;day;zip;note\n1.234,5;01/02/2024;007;a 1\n7;01/13/2024;12;b 2\n"
    assert bench.infer("csv", text, inferSchema=True) == "amount string, day string, zip string, note string"
    amount, day = caplog.messages
    assert amount.endswith('`decimalSeparator` to "," and `thousandsSeparator` to "."')
    assert day.endswith('`dateFormat` to "M/d/yyyy"')
