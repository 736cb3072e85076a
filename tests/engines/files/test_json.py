import gzip
import json
from decimal import Decimal

import pytest

ROWS = [{"b": "x", "a": 1}, {"a": 2}]
LINES = "".join(json.dumps(row) + "\n" for row in ROWS)


@pytest.mark.parametrize(
    "text",
    [
        LINES,
        "\ufeff" + LINES.replace("\n", "\r\n\r\n"),
        json.dumps(ROWS),
        "\ufeff\n" + json.dumps(ROWS, indent=2),
        "".join(json.dumps(row, indent=2) for row in ROWS),
        "".join(json.dumps([row]) + "\n" for row in ROWS),
        "".join(json.dumps([row], indent=1) for row in ROWS),
        LINES.replace('"a": 2', '"A": 2'),
    ],
)
def test_layouts(bench, text):
    assert bench.infer("json", text).lower() == "a bigint, b string"
    assert bench.read("json", text) == [(1, "x"), (2, None)]


def test_files_of_different_kinds(bench):
    contents = ["", "[]", '{"c": true}', bench.put("x.json.gz", gzip.compress(LINES.encode()))]
    assert bench.read("json", contents) == [(None, None, True), (1, "x", None), (2, None, None)]
    assert bench.infer("json", ["", "[]", "{}"]) == ""
    assert bench.read("json", '{"a": "ü"}'.encode("utf-16"), encoding="UTF-16") == [("ü",)]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ("1 -2", "bigint"),
        ("1 2.5", "double"),
        ("1 NaN", "double"),
        ('1 "x"', "string"),
        ("1 true", "string"),
        ("null null", "string"),
        ('"2024-01-31"', "string"),
        ("9223372036854775807 -1", "bigint"),
        ("9223372036854775808 1", "decimal(20,0)"),
        ("1 -123456789012345678901234567890", "decimal(30,0)"),
        ("1" * 39, "string"),
        ("9007199254740993 0.5", "string"),
        ("[] [null]", "array<string>"),
        ("[1,-1] [2.5]", "array<double>"),
        ('[1,"x"]', "array<string>"),
        (
            '{} {"y":1} {"x":[{},{"z":123456789012345678901}]}',
            "struct<x:array<struct<z:decimal(21,0)>>,y:bigint>",
        ),
        ('{"x":1} [1]', "string"),
        ("{} 1", "string"),
        ('{"é":1,"É":2}', "string"),
        ('{"":1}', "string"),
    ],
)
def test_inference(bench, values, expected):
    text = '{"v": null}\n' * 3000 + "".join(f'{{"v": {value}}}\n' for value in values.split())
    assert bench.infer("json", text) == f"v {expected}"
    assert len(bench.read("json", text)) == 3000 + len(values.split())


def test_inference_options(bench):
    text = '{"b": 1, "a": null, "Z": [], "e": {}}'
    assert bench.infer("json", text) == "Z array<string>, a string, b bigint"
    assert bench.infer("json", text, dropFieldIfAllNull=True, primitivesAsString=True) == "b string"


@pytest.mark.parametrize("ddl", ["decimal(30,20)", "decimal(38,20)"])
def test_decimals_keep_every_digit(bench, ddl):
    digits = "1234567890.12345678901234567891"
    assert bench.read("json", f'{{"v": [{digits}, "{digits}"]}}', f"v array<{ddl}>") == [
        ([Decimal(digits)] * 2,)
    ]
    assert "line 1" in bench.failure("json", f'{{"v": {digits}5}}', f"v {ddl}")


@pytest.mark.parametrize(
    ("value", "ddl", "problem"),
    [
        ("1.50", "int", 'column "v": "1.50" does not fit the type int'),
        ("true", "int", 'column "v": "true" does not fit'),
        ("true", "double", 'column "v": "true" does not fit'),
        ("true", "decimal(5,2)", 'column "v": "true" does not fit'),
        ("1", "boolean", 'column "v": "1" does not fit'),
        ("1.255", "decimal(5,2)", 'column "v": "1.255" does not fit'),
        ('"abc"', "decimal(5,2)", 'column "v": "abc" does not fit'),
        ("1e40", "decimal(5,2)", 'column "v": "1e40" does not fit'),
        ("[1]", "int", 'column "v": "[1]" does not fit'),
        ("1", "array<int>", 'column "v": "1" does not fit the type array<int>'),
        ('[{"X": "01/02/2024"}]', "array<struct<x:date>>", 'column "v.X": "01/02/2024" does not fit'),
        ('{"k": 1}', "map<int,int>", 'column "v": "k" does not fit'),
        ('1, "v": 2', "int", 'the key "v" appears twice'),
        ("01", "int", "invalid JSON"),
        ('"\\ud800"', "string", "invalid JSON"),
    ],
)
@pytest.mark.parametrize("frame", ['{}\n{}\n{"v": %s}\n', '[\n{},\n{"v": %s}]'])
def test_names_the_place(bench, value, ddl, problem, frame):
    assert bench.failure("json", ["{}", frame % value], f"v {ddl}").startswith(f"in1.json, line 3: {problem}")


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ('{"a": 1}\n{"a": ', "line 2: invalid JSON at the end"),
        ('[{"a": 1},\n', "line 2: invalid JSON at the end"),
        ('{"a": 1}\n5', "line 2: a row must be a JSON object"),
        ("<html>", 'line 1: invalid JSON at "<html>"'),
        (b'{}\n{"a": "\xfc"}', "line 2: the text is not valid UTF-8"),
    ],
)
@pytest.mark.parametrize("ddl", [None, "a string"])
def test_broken_files(bench, content, problem, ddl):
    assert bench.failure("json", content, ddl).startswith(f"in0.json, {problem}")


def test_keys_that_differ_only_in_case(bench):
    text = '{"E": 1, "e": "trade"}'
    assert bench.read("json", text, "e string") == [("trade",)]
    assert "appears twice, in any letter case" in bench.failure("json", text)


def test_limits(bench):
    assert "deep" in bench.failure("json", '{"a":' * 100 + "1" + "}" * 100)
    assert "deep" in bench.failure("json", '{"a":' * 100_000 + "1" + "}" * 100_000)
    assert "more than 12 deep" in bench.failure("json", '{"a":[' * 30 + "1" + "]}" * 30)
    assert "an empty key" in bench.failure("json", '{"": 1}')
    assert "with a map" in bench.failure("json", json.dumps({"m": dict.fromkeys(range(10_001), 1)}))


@pytest.mark.parametrize("text", ['{"a":[' * 10 + "1" + "]}" * 10, '{"a":' * 60 + "1" + "}" * 60])
def test_deep_nesting(bench, text):
    assert bench.read("json", text) == [(json.loads(text)["a"],)]


def test_lenient_modes(bench):
    text, ddl = '{"a": 1, "b": [2]}\n{"a": \n{"a": 1.5, "b": [3]}\n{"a": 4, "b": 5}\n', "a int, b array<int>"
    assert bench.read("json", text, ddl, mode="PERMISSIVE") == [
        (1, [2]),
        (None, None),
        (None, [3]),
        (4, None),
    ]
    assert bench.read("json", text, ddl, mode="DROPMALFORMED") == [(1, [2])]


@pytest.mark.parametrize("frame", ["%s", "[%s]", '[{"items": []}, %s]'])
def test_a_large_document(bench, frame):
    text = frame % json.dumps({"items": ["x" * 1000] * 40_000})
    assert len(bench.read("json", text)[-1][0]) == 40_000


def test_an_object_as_a_string_or_a_map(bench):
    text = '{"s": {"k": [1]}, "m": {"a": 1, "A": null}}'
    assert bench.read("json", text, "s string, m map<string,int>") == [('{"k":[1]}', {"a": 1, "A": None})]
