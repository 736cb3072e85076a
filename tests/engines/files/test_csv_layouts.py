"""CSV as people save it: the clean file's result, or a message that names the cause."""

import pytest

CLEAN = 'id,name\n00420,NA\n7,"Müller, A"\n'
ROWS = [("00420", "NA"), ("7", "Müller, A")]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.rstrip(),
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\n", 1),
        CLEAN.replace("NA\n", "NA\r\n"),
        "\n\n" + CLEAN + "\n\n",
        "\n" * 100 + CLEAN,
        CLEAN.replace("NA\n", "NA\n\n  \n,\n") + ",,,\n",
        "Customers\n\n" + CLEAN,
        "Customers,\n,\n" + CLEAN,
        "id;name\n00420;NA\n7;Müller, A\n",
        'Customers\n\n"id";"name"\n"00420";"NA"\n"7";"Müller, A"\n',
        "id\tname\n00420\tNA\n7\tMüller, A\n",
        "id|name\n00420|NA\n7|Müller, A\n",
        "sep=:\nid:name\n00420:NA\n7:Müller, A\n",
        CLEAN.replace("id,name", " id , name "),
    ],
)
@pytest.mark.parametrize("ddl", [None, "ID string, Name string"])
def test_gives_the_clean_result(bench, text, ddl):
    assert bench.infer("csv", text) == "id string, name string"
    assert bench.read("csv", text, ddl) == ROWS


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (CLEAN.encode("cp1252"), {"encoding": "windows-1252"}),
        (f"\ufeff{CLEAN}".encode("utf-16-le"), {"encoding": "UTF-16LE"}),
        (CLEAN.encode("utf-16"), {"charset": "UTF-16"}),
        ('Export,"2024\nby me\n' + CLEAN, {"skipRows": 2}),
        ("# one\n" + CLEAN.replace("NA\n", 'NA\n# "two\n'), {"comment": "#"}),
        (CLEAN.replace("\n", "~~"), {"lineSep": "~~"}),
        ("id::name\n00420::NA\n7::Müller, A\n", {"sep": "::", "delimiter": ";"}),
        ("id\tname\n00420\tNA\n7\tMüller, A\n", {"delimiter": "\\t"}),
        (CLEAN.replace('"', "'"), {"quote": "'"}),
        (
            'id,name\n 00420 ,  NA\n7,  "Müller, A"\n',
            {"ignoreLeadingWhiteSpace": True, "ignoreTrailingWhiteSpace": True},
        ),
    ],
)
def test_options_give_the_clean_result(bench, content, options):
    assert bench.read("csv", content, **options) == ROWS


@pytest.mark.parametrize(
    ("content", "parts"),
    [
        (CLEAN.encode("cp1252"), ["in0.csv, line 3", "`encoding`"]),
        (CLEAN.encode("utf-16"), ["line 1", "`encoding`"]),
        ("a,b\n1,2\n".encode("utf-16-le"), ["line 1", "`encoding`"]),
        ("Customers\n" + CLEAN, ["line 2", "`skipRows`"]),
        ("Customers,\n" + CLEAN, ["line 1", "`skipRows`"]),
        ("Customers\nid;name\n1;a\n", ["line 1", "`skipRows`"]),
        ("Who,,Where,\nfirst,last,town,land\n", ["line 1", "`skipRows`"]),
        ("name;price, EUR\nx;1,5\n", ["may be separated by", "`delimiter`"]),
        ("a,b\n1,2\n3\n", ["line 3", 'column "b" is missing', "`mode`"]),
        ('a,b\n"x\ny",2\n3,4,5\n', ["line 4", '"5" follows the last column "b"']),
        ("id,name,note\n1,a,b\n2,Smith, John,\n", ["line 3", "4 fields"]),
        ('a,b\n1,"x\n2,y\n', ["line 2", "a quote is not closed"]),
        ('a,b\n1,"say \\"hi\\""\n', ["line 2", "`escape`"]),
    ],
)
def test_names_the_cause(bench, content, parts):
    message = bench.failure("csv", content)
    assert [part for part in parts if part not in message] == [], message


def test_a_wrong_delimiter_is_refused(bench):
    assert 'seem separated by ","' in bench.failure("csv", "a,b\n1,2\n", delimiter=";")


def test_a_schema_finds_its_header_below_other_lines(bench):
    assert bench.read("csv", "Export,2024\nBy,me\n" + CLEAN, "id string, name string") == ROWS


def test_values_are_kept_as_they_are(bench):
    text = 'a,b,c\n,""," x "\n"1\r\n2","""",5" \\n #\n'
    assert bench.read("csv", text) == [(None, "", " x "), ("1\r\n2", '"', '5" \\n #')]
    assert bench.read("csv", "a,b\n1,x#y\n", comment="#") == [("1", "x#y")]
    assert bench.read("csv", "tags\na|b\nc|d\n") == [("a|b",), ("c|d",)]


def test_escape(bench):
    assert bench.read("csv", 'a,b\n"\\"x\\\\","C:\\dir"\n', escape="\\") == [('"x\\', "C:\\dir")]


def test_null_and_empty_values(bench):
    text = 'a,b\nNA,NA\n"NA","NA"\n,1\n"",""\n'
    expected = [(None, None), ("NA", None), (None, 1), ("", None)]
    assert bench.read("csv", text, "a string, b int", nullValue="NA") == expected
    assert bench.read("csv", 'a,b\n"",\n', emptyValue="-") == [("-", None)]


def test_rows_of_nulls(bench):
    text = "a,b\n1,2\n,\n"
    assert len(bench.read("csv", text)) == 1
    assert len(bench.read("csv", text, skipEmptyRows=False)) == 2
    assert len(bench.read("csv", bench.put("part-0.csv", text))) == 2


def test_repeated_and_empty_names(bench):
    assert bench.infer("csv", ",a,A,a1,b\n") == "_c0 string, a1_ string, A2 string, a1 string, b string"


def test_files_are_matched_by_name(bench):
    contents = ["a,b\n1,2\n", "", "x;B;A\n0;4;3\n", "a,b\n", "\ufeff\n"]
    assert bench.read("csv", contents, "a int, b int") == [(1, 2), (3, 4)]
    assert bench.read("csv", contents) == [("1", "2", None), ("3", "4", "0")]
    message = bench.failure("csv", ["amount\n1\n", "amuont\n1\n"], "amount int")
    assert message.startswith('in1.csv, line 1: the header has no column "amount"')
    assert 'did you mean "amuont"' in message


def test_empty_files(bench):
    assert bench.failure("csv", "").startswith("in0.csv is empty")
    assert bench.read("csv", "", "a int") == []
    assert bench.read("csv", "a,b") == []


def test_without_a_header(bench):
    assert bench.infer("csv", "1;x\n2;y\n", header=False, inferSchema=True) == "_c0 int, _c1 string"
    assert bench.read("csv", "1;2,5\n", "a int, b string", header=False, sep=";") == [(1, "2,5")]
    assert "the schema has 3 columns" in bench.failure("csv", "1,2\n", "a int, b int, c int", header=False)
    assert "`header` to false" in bench.failure("csv", "1,2\n", "a int, b int")


def test_lenient_modes(bench):
    text, ddl = "a,b\n1,2\n3\n4,5,6\nx,7\n8,\n", "a int, b int"
    assert bench.read("csv", text, ddl, mode="permissive") == [
        (1, 2),
        (3, None),
        (4, 5),
        (None, 7),
        (8, None),
    ]
    assert bench.read("csv", text, ddl, mode="DROPMALFORMED") == [(1, 2), (8, None)]
    assert bench.read("csv", "1\n2,3\n", ddl, header=False, mode="DROPMALFORMED") == [(2, 3)]
    assert "not closed" in bench.failure("csv", 'a,b\n1,"x\n2,y\n', mode="DROPMALFORMED")


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        (b"1.5,x", 'column "n": "1.5" does not fit the type int'),
        (b"1,x,", "the row has 3 fields"),
        (b"1", "the row has 1 field,"),
        (b"1,\xfc", "the text is not valid UTF-8"),
    ],
)
def test_a_fault_late_in_a_large_file(bench, row, problem):
    rows = (b"1," + b"x" * 100 + b"\n") * 90_000
    message = bench.failure("csv", ["n,s\n1,x\n", b"n,s\n" + rows + row + b"\n2,y\n"], "n int, s string")
    assert message.startswith(f"in1.csv, line 90002: {problem}")


def test_long_values(bench):
    long = "x\n" * 2_000_000
    assert bench.read("csv", f'a,b\n1,"{long}"\n') == [("1", long)]
    assert "line 2: the row is longer than 16 MB" in bench.failure("csv", "a,b\n1," + "x" * 17_000_000)
