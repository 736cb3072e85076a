import io
import json
from datetime import UTC, date, datetime
from decimal import Decimal
from uuid import UUID

import fastavro
import pytest

from sdl.engines.codecs.avro import container
from sdl.engines.formats.avro import AvroFormat
from sdl.errors import SdlError

AVRO = AvroFormat()
MOMENT = datetime(2024, 1, 31, 10, 30, 0, 5000, UTC)


def record(name="row", **fields):
    return {"type": "record", "name": name, "fields": [{"name": n, "type": t} for n, t in fields.items()]}


def logical(base, kind, **more):
    return {"type": base, "logicalType": kind, **more}


@pytest.fixture
def stored(files):
    def store(schema, records, **settings):
        stream = io.BytesIO()
        fastavro.writer(stream, schema, records, **settings)
        return files.store(stream.getvalue(), "a.avro")

    return store


POINT = record("geo.point", x="int")
TYPES = [
    (logical("int", "date"), date(1, 1, 1), "date", date(1, 1, 1)),
    (logical("long", "timestamp-millis"), MOMENT, "timestamp", MOMENT),
    ({"type": "array", "items": logical("long", "local-timestamp-millis")}, [1], "array<timestamp_ntz>", [datetime(1970, 1, 1, 0, 0, 0, 1000)]),
    (logical("long", "timestamp-micros"), MOMENT, "timestamp", MOMENT),
    (logical("long", "timestamp-nanos"), 1, "bigint", 1),
    (logical("int", "time-millis"), 5, "int", 5),
    (logical("bytes", "decimal", precision=38, scale=2), Decimal("-" + "9" * 36 + ".99"), "decimal(38,2)", Decimal("-" + "9" * 36 + ".99")),
    (logical("fixed", "decimal", name="money", size=4, precision=5, scale=2), Decimal("-1.50"), "decimal(5,2)", Decimal("-1.50")),
    (logical("string", "uuid"), UUID(int=1), "string", str(UUID(int=1))),
    ({"type": "enum", "name": "suit", "symbols": ["A", "B"]}, "B", "string", "B"),
    (["string", "null"], None, "string", None),
    (["int", "long"], 2**40, "bigint", 2**40),
    (["null", "string", "long"], 7, "struct<member0:string,member1:bigint>", {"member0": None, "member1": 7}),
    (["long", logical("int", "date")], ("int", 1), "struct<member0:bigint,member1:date>", {"member0": None, "member1": date(1970, 1, 2)}),
    (record("geo.line", a=POINT, b=["null", "point"]), {"a": {"x": 1}, "b": {"x": 2}}, "struct<a:struct<x:int>,b:struct<x:int>>", {"a": {"x": 1}, "b": {"x": 2}}),
    ({"type": "map", "values": "double"}, {"k": 1.5}, "map<string,double>", [("k", 1.5)]),
]  # fmt: skip


def test_types(files, stored):
    schema = record(**{f"c{n}": case[0] for n, case in enumerate(TYPES)})
    path = stored(schema, [{f"c{n}": case[1] for n, case in enumerate(TYPES)}])
    columns = ",".join(f"c{n}:{case[2]}" for n, case in enumerate(TYPES))
    expected = (columns, [tuple(case[3] for case in TYPES)])
    assert files.read(AVRO, path) == expected
    # The same schema can be written.
    again = files.write(AvroFormat(avro_schema=json.dumps(schema)), columns, expected[1])
    assert list(fastavro.reader(io.BytesIO(again.read_bytes()))) == list(
        fastavro.reader(io.BytesIO(path.read_bytes()))
    )


def test_values_that_are_no_records(files, stored):
    assert files.read(AVRO, stored(logical("long", "timestamp-millis"), [MOMENT])) == (
        "value:timestamp",
        [(MOMENT,)],
    )


@pytest.mark.parametrize("codec", ["null", "deflate", "snappy", "bzip2", "xz", "zstandard"])
def test_codecs_agree_with_fastavro(files, stored, codec):
    records = [{"a": n, "t": MOMENT, "d": Decimal("1.50")} for n in range(300)]
    rows = [tuple(row.values()) for row in records]
    with files.write(AvroFormat(codec=codec), "a int, t timestamp, d decimal(4,2)", rows).open(
        "rb"
    ) as stream:
        reader = fastavro.reader(stream)
        assert (reader.codec, list(reader)) == (codec, records)
    assert files.read(AVRO, stored(reader.writer_schema, records, codec=codec, sync_interval=500))[1] == rows


def test_differing_schemas(files, stored):
    old = stored(record(id="int", s=record("s", a="float")), [{"id": 1, "s": {"a": 0.5}}])
    new = stored(
        record(s=record("s", b="string", a="double"), ID="long"), [{"ID": 2**40, "s": {"a": 0.1, "b": "x"}}]
    )
    assert files.read(AVRO, old, new) == (
        "id:bigint,s:struct<a:double,b:string>",
        [(1, {"a": 0.5, "b": None}), (2**40, {"a": 0.1, "b": "x"})],
    )
    other = stored(record(id="string"), [])
    assert f'{other}: column "id" has the type string, but int in {old}' in files.refusal(AVRO, old, other)
    assert 'column "id": its type is int, not date' in files.refusal(AVRO, old, schema="id date")
    assert "none of the columns" in files.refusal(AVRO, old, schema="x date")


@pytest.mark.parametrize(
    ("avro", "fitting", "misfit", "declared"),
    [
        ("long", 1, 2**40, "int"),
        ("long", 1, 2**53 + 1, "double"),
        ("long", 1, 1000, "decimal(4,2)"),
        ("double", 1.0, 1.5, "int"),
        ("double", 1.0, 0.1, "float"),
        ("double", 1.0, 1.005, "decimal(4,2)"),
        (logical("bytes", "decimal", precision=30, scale=1), Decimal(1), Decimal("1.5"), "bigint"),
        (logical("bytes", "decimal", precision=30, scale=1), Decimal(1), Decimal(2**60 + 1), "double"),
    ],
)
def test_a_declared_type_keeps_every_value(files, stored, avro, fitting, misfit, declared):
    assert files.read(AVRO, stored(record(a=avro), [{"a": fitting}]), schema=f"a {declared}")[1] == [(1,)]
    refusal = files.refusal(
        AVRO, stored(record(a=avro), [{"a": fitting}, {"a": misfit}]), schema=f"a {declared}"
    )
    assert f'record 2: column "a": "{misfit}' in refusal


def test_the_option_avro_schema(files, stored):
    schema = record(id="long", t=["null", logical("long", "timestamp-millis")])
    schema["fields"].append({"name": "unit", "type": "string", "default": "kg"})
    given = AvroFormat.from_options({"avroSchema": json.dumps(schema)})
    assert files.read(given, stored(record(id="int", x="int"), [{"id": 1, "x": 2}]))[1] == [(1, None, "kg")]
    assert files.read(AVRO, files.write(given, "id int", [(1,)]))[1] == [(1, None, "kg")]
    for columns, value, problem in [
        ("id int", None, "does not fit the option `avroSchema`"),
        ("t timestamp", MOMENT.replace(microsecond=1), "beyond milliseconds"),
        ("other int", 1, 'lacks the column "other"'),
    ]:
        with pytest.raises(SdlError, match=problem):
            files.write(given, columns, [(value,)])


def test_each_kind_of_type_is_written_as_avro_schema_says(files, stored):
    def fixed(size, **more):
        return {"type": "fixed", "name": f"fixed{size}", "size": size, **more}

    schema = record(
        last=["string", "null"],
        number=["int", "long"],
        either=["null", "string", "double"],
        suit={"type": "enum", "name": "suit", "symbols": ["A", "B"]},
        code=fixed(2),
        short=fixed(3, logicalType="decimal", precision=5, scale=2),
        long=fixed(20, logicalType="decimal", precision=5, scale=2),
        inner=["null", record("inner", flag="boolean")],
        lists={"type": "map", "values": {"type": "array", "items": "float"}},
    )
    values = [
        ("é", 2**40, "x", "B", b"ab", Decimal("-1.50"), Decimal("-0.01"), {"flag": True}, {"k": [1.5]}),
        (None, -1, 2.5, "A", b"\0\0", Decimal("999.99"), Decimal("3.00"), None, {}),
        ("", 0, None, "A", b"cd", Decimal("0.00"), Decimal("0.00"), {"flag": False}, {"k": []}),
    ]
    records = [dict(zip((field["name"] for field in schema["fields"]), row, strict=True)) for row in values]
    given = AvroFormat(avro_schema=json.dumps(schema))
    frame = files.frame(AVRO, stored(schema, records))
    [written] = files.engine.write(frame, given, str(files.engine.scratch.new_folder())).files
    with open(written.path, "rb") as stream:
        assert list(fastavro.reader(stream)) == records


@pytest.mark.parametrize(
    ("avro", "column", "value", "problem"),
    [
        ({"type": "enum", "name": "e", "symbols": ["A"]}, "string", "B", '"B" does not fit'),
        ({"type": "fixed", "name": "f", "size": 2}, "binary", b"abc", "does not fit"),
        (["int", "string"], "struct<member0:int,member1:string>", {"member0": 1, "member1": "x"}, "several"),
        (["int", "string"], "struct<member0:int,member1:string>", {"member0": None}, "null does not fit"),
        ({"type": "array", "items": "int"}, "array<int>", [1, None], "null does not fit"),
    ],
)
def test_values_that_avro_schema_lacks(files, avro, column, value, problem):
    with pytest.raises(SdlError, match=f'row 1, column "a": .*{problem}'):
        files.write(AvroFormat(avro_schema=json.dumps(record(a=avro))), f"a {column}", [(value,)])


def test_nulls_never_become_values(files):
    for avro in ("boolean", "string", "double", {"type": "array", "items": "int"}):
        with pytest.raises(SdlError, match="avroSchema"):
            files.write(AvroFormat(avro_schema=json.dumps(record(a=avro))), "a void", [(None,)])


def test_refusals(files, stored, monkeypatch):
    recursive = record(next=["null", "row"])
    assert '"row" contains itself' in files.refusal(AVRO, stored(recursive, []))
    assert "does not start as an Avro file" in files.refusal(AVRO, files.store("a,b", "a.avro"))
    with pytest.raises(SdlError, match='no field named "a b"'):
        files.write(AVRO, "`a b` int", [])
    monkeypatch.setattr(container, "MAX_BLOCK_BYTES", 1000)
    for codec in ("deflate", "snappy", "bzip2", "xz", "zstandard"):
        assert "a block has over" in files.refusal(
            AVRO, stored(record(a="string"), [{"a": "x" * 5000}], codec=codec)
        )


def test_damage_is_never_read_past(files, stored):
    whole = stored(record(a="string"), [{"a": "some text"}], codec="snappy").read_bytes()
    block = whole.index(whole[-16:]) + 16
    for at in range(block + 1, len(whole), 2):
        for content in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            assert "cannot be read" in files.refusal(AVRO, files.store(content, "a.avro"))


def test_fastavro_reads_what_was_written_in_many_blocks(files, monkeypatch):
    monkeypatch.setattr("sdl.engines.codecs.avro.writing._BLOCK_BYTES", 300)
    numbers = [sign * 2**bits + step for bits in range(63) for sign in (1, -1) for step in (-1, 0)]
    rows = [
        {
            "n": n,
            "d": Decimal(n % 199 - 99),
            "b": n % 3 == 0,
            "a": [{"s": "é" * (n % 70)}, None][: n % 3],
            "m": {"k": [n]} if n % 5 else None,
        }
        for n in numbers
    ]
    schema = "n bigint, d decimal(2,0), b boolean, a array<struct<s:string>>, m map<string,array<bigint>>"
    with files.write(AVRO, schema, [tuple(row.values()) for row in rows]).open("rb") as stream:
        assert list(fastavro.reader(stream)) == rows
