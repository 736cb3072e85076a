"""Text becomes a typed value exactly, or not at all."""

from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import pytest

from tests.engines.files.bench import format_of


def column(*values):
    return "v\n" + "".join(f'"{value}"\n' for value in values)


def at(*parts):
    return datetime(2024, 1, 31, *parts, tzinfo=UTC)


FITTING = {
    "int": {"12": 12, " -12 ": -12, "+7": 7, "007": 7, "12.0": 12, "": None, " ": None},
    "bigint": {"9223372036854775807": 2**63 - 1},
    "decimal(5,2)": {
        text: Decimal(text) for text in ("1.25", "1.5", "-.5", "1.250", "7", "1.5e1", "25E-2", "0E-18")
    },
    "double": {"1e3": 1000.0, " .5": 0.5, "-Infinity": float("-inf"), "Inf": float("inf")},
    "boolean": {"true": True, "FALSE": False},
    "date": dict.fromkeys(
        ["2024-01-31", "2024-1-31", "2024/01/31", "2024-01-31T00:00:00.000Z"], date(2024, 1, 31)
    ),
    "timestamp": {
        "2024-01-31": at(0),
        "2024-01-31 10:05:09": at(10, 5, 9),
        "2024/01/31 9:05": at(9, 5),
        "2024-01-31T10:00:00.123456000Z": at(10, 0, 0, 123456),
        "2024-01-31T10:00Z": at(10),
        "2024-01-31 10:00+02": at(8),
        "2024-01-31 10:00:00 -0130": at(11, 30),
        "2024-01-31 10:00:00 UTC": at(10),
    },
    "timestamp_ntz": {"2024-01-31T10:00:00.5": datetime(2024, 1, 31, 10, 0, 0, 500000)},
}
UNFIT = {
    "int": ["1.5", "1e2", "0x1F", "0b1", "1_000", "1,000", "2147483648", "-", "１２", "n/a"],
    "bigint": ["1.23457E+11", "9007199254740993.0"],
    "decimal(5,2)": ["1.255", "1000", "1_0.5", "1e-3", "1,5", ".", "NaN"],
    "double": ["1_0.5", "1e999", "1,5", "0x10", "5-", "(5)"],
    "float": ["1e99"],
    "boolean": ["y", "1"],
    "date": [
        "01-02-03",
        "  24-01-02",
        "01/02/2024",
        "2024-02-30",
        "2024-01-31 10:00",
        "epoch",
        "infinity",
        "45322",
    ],
    "timestamp": [
        "2024-01-31 10:00 PM",
        "2024-01-31 10:00:00 EST",
        "2024-01-31 10:00:00.1234567",
        "1706695200",
    ],
    "timestamp_ntz": ["2024-01-31T10:00:00+02:00"],
    "binary": ["no base64"],
    "void": ["x"],
}


@pytest.mark.parametrize("data_type", FITTING)
def test_fits(bench, data_type):
    cases = FITTING[data_type]
    assert bench.read("csv", column(*cases), f"v {data_type}") == [(value,) for value in cases.values()]


@pytest.mark.parametrize(("data_type", "text"), [(t, text) for t, texts in UNFIT.items() for text in texts])
def test_does_not_fit(bench, data_type, text):
    message = bench.failure("csv", column("", text), f"v {data_type}")
    assert message.startswith(f'in0.csv, line 3: column "v": "{text}" does not fit the type {data_type}')
    assert bench.read("csv", column(text), f"v {data_type}", mode="PERMISSIVE") == [(None,)]


@pytest.mark.parametrize(
    ("data_type", "text", "option"),
    [("double", "1,5", "decimalSeparator"), ("date", "31.01.2024", "dateFormat"), ("int", "NA", "nullValue")],
)
def test_the_hint_names_the_option(bench, data_type, text, option):
    assert f"`{option}`" in bench.failure("csv", column(text), f"v {data_type}")


@pytest.mark.parametrize("data_type", ["double", "decimal(9,2)"])
def test_separators(bench, data_type):
    german = {"decimalSeparator": ",", "thousandsSeparator": "."}
    assert bench.read("csv", column("1.234,5", "1.234", "-0,25"), f"v {data_type}", **german) == [
        (1234.5,),
        (1234,),
        (-0.25,),
    ]
    assert bench.read("csv", column("1\u00a0234.5"), f"v {data_type}", thousandsSeparator=" ") == [(1234.5,)]
    assert "does not fit" in bench.failure("csv", column("1.5"), f"v {data_type}", **german)
    assert "does not fit" in bench.failure("csv", column("1.234"), f"v {data_type}", decimalSeparator=",")


@pytest.mark.parametrize("kind", ["csv", "json"])
def test_date_patterns(bench, kind):
    patterns = {
        "dateFormat": "dd/MM/yyyy",
        "timestampFormat": "d MMM yyyy HH:mm",
        "timestampNTZFormat": "yyyyMMddHH",
    }
    options, ddl = {**patterns, "timeZone": "+02:00"}, "d date, t timestamp, n timestamp_ntz"
    text = {
        "csv": "d,t,n\n01/02/2024,31 Jan 2024 10:05,2024013110\n",
        "json": '{"d":"01/02/2024","t":"31 Jan 2024 10:05","n":"2024013110"}\n',
    }[kind]
    frame = bench.scan(bench.file_set(kind, text, **options), ddl)
    assert bench.rows(frame) == [(date(2024, 2, 1), at(8, 5), datetime(2024, 1, 31, 10))]
    assert Path(bench.write(frame, format_of(kind, **options)).files[0].path).read_text() == text
    for unfit in ("01/13/2024", "30/02/2024", "1/2/2024", "01/02/2024 x", "2024-02-01"):
        message = bench.failure(kind, text.replace("01/02/2024", unfit), ddl, **options)
        assert f'"{unfit}" does not fit the type date; the option `dateFormat` is "dd/MM/yyyy"' in message


def test_inference_with_a_date_pattern(bench):
    text = "d,n\n20240131,20241399\n"
    assert bench.infer("csv", text, inferSchema=True, dateFormat="yyyyMMdd") == "d date, n int"


def test_a_time_without_offset_is_in_the_time_zone(bench):
    text = column("2024-01-31 10:00:00", "2024-01-31T10:00", "2024-01-31T10:00:00Z")
    assert bench.read("csv", text, "v timestamp", timeZone="Europe/Zurich") == [(at(9),), (at(9),), (at(10),)]


@pytest.mark.parametrize(
    ("first", "last", "expected"),
    [
        ("1", "-2", "int"),
        ("1", "3000000000", "bigint"),
        ("1", "12345678901234567890", "decimal(38,0)"),
        ("1", "1" * 39, "string"),
        ("1", "1.5", "double"),
        ("1.5", "0.30000000000000004", "double"),
        ("1.5", "9007199254740993", "string"),
        ("3000000000", "1.5", "double"),
        ("1.5", "0.12345678901234567891", "string"),
        ("8001", "00420", "string"),
        ("1", "+41791234567", "string"),
        ("true", "False", "boolean"),
        ("true", "1", "string"),
        ("2024-01-31", "2024-02-01", "date"),
        ("2024-01-31", "2024-02-01 10:00:00", "timestamp"),
        ("2024-01-31", "01/02/2024", "string"),
        ("", "", "string"),
        ("", "5", "int"),
    ],
)
def test_inference_sees_every_row(bench, first, last, expected):
    text = column(*[first] * 3000, last)
    assert bench.infer("csv", text, inferSchema=True) == f"v {expected}"
    assert len(bench.read("csv", text, inferSchema=True)) == 3001
