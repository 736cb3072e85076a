"""An archive gives all of its rows, or an error that names it."""

import bz2
import gzip
import io
import lzma
import os
import zipfile

import pyarrow as pa
import pytest

from tests.engines.files.bench import format_of

PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lambda data: lzma.compress(data, preset=0),
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
    "zip": lambda data: zipped({"any name": data}),
}
NUMBERS = [n * 7919 % 1000003 for n in range(40_000)]
CONTENTS = {
    "csv": ("a,b\n" + "".join(f"{n},x\n" for n in NUMBERS)).encode(),
    "json": "".join(f'{{"a":{n}}}\n' for n in NUMBERS).encode(),
    "text": "".join(f"{n}\n" for n in NUMBERS).encode(),
}


def zipped(members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def flipped(data, position):
    changed = bytearray(data)
    changed[position] ^= 1
    return bytes(changed)


@pytest.mark.parametrize("ending", PACKERS)
@pytest.mark.parametrize("kind", CONTENTS)
def test_whole_or_refused(bench, kind, ending):
    name, data = f"in.{kind}.{ending.upper()}", PACKERS[ending](CONTENTS[kind])
    assert [int(row[0]) for row in bench.read(kind, bench.put(name, data))] == NUMBERS
    damaged = [b"", data[: len(data) * 2 // 3], data[:-1]]
    damaged += [flipped(data, len(data) // 2)] * (ending != "zst")  # This one has no checksum.
    for content in damaged:
        message = bench.failure(kind, bench.put(name, content))
        assert message.startswith(f"{name}: cannot be read")
        assert "cut off or damaged" in message


@pytest.mark.parametrize(("kind", "ddl"), [("csv", "a int"), ("json", "a int")])
def test_a_wrong_checksum(bench, kind, ddl):
    file = bench.put(f"in.{kind}.gz", flipped(gzip.compress(CONTENTS[kind]), -6))
    assert "damaged" in bench.failure(kind, file, ddl)


@pytest.mark.parametrize("ending", ["gz", "bz2", "xz", "zst"])
def test_parts_in_a_row(bench, ending):
    first, second = PACKERS[ending](b"a,b\n1,"), PACKERS[ending](b"2\n3,4\n")
    assert bench.read("csv", bench.put(f"in.csv.{ending}", first + second)) == [("1", "2"), ("3", "4")]
    assert "damaged" in bench.failure("csv", bench.put(f"in.csv.{ending}", first + flipped(second, 0)))


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("in.csv.gz", b"a,b\n", "says gzip, but it holds other data"),
        ("in.csv.gz", zipped({"a.csv": "a"}), "holds zip data; end its name in .zip"),
        ("in.csv", gzip.compress(b"a,b\n"), "holds gzip data, not text; add .gz"),
        ("in.csv.gz", gzip.compress(gzip.compress(b"a,b\n")), "holds gzip data, not text"),
        ("in.csv", zipped({"[Content_Types].xml": ""}), "ExcelFileDataObject"),
        ("in.csv.zip", zipped({"a.pdf": "", "b.xml": ""}), "holds no csv file, only: a.pdf, b.xml"),
        ("in.csv.zip", zipped({}), "holds no csv file"),
        ("in.csv.lz4", b"data", "lz4 compression is not supported"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_name_that_misleads(bench, name, content, expected):
    message = bench.failure("csv", bench.put(name, content), encoding="windows-1252")
    assert message.startswith(f"{name}: ")
    assert expected in message


@pytest.mark.parametrize(("offset", "value", "expected"), [(8, 1, "password"), (10, 9, "Deflate64")])
def test_a_zip_that_cannot_be_opened(bench, offset, value, expected):
    data = bytearray(zipped({"a.csv": "a,b\n"}))
    data[data.index(b"PK\x01\x02") + offset] = value
    assert expected in bench.failure("csv", bench.put("in.csv.zip", bytes(data)))


def test_a_zipped_folder(bench):
    members = {
        "export/": "",
        "export/may.csv": "b;a\nx;2\n",
        "export/april.csv.gz": gzip.compress(b"a,b\n1,y\n"),
        "export/README.txt": "Hello",
        "export/.DS_Store": "\0",
        "__MACOSX/export/._may.csv": "\0",
    }
    file = bench.put("in.csv.zip", zipped(members))
    assert bench.read("csv", file) == [("1", "y"), ("2", "x")]
    assert bench.failure("csv", file, "b int").startswith("in.csv.zip!/export/april.csv.gz, line 2:")


@pytest.mark.parametrize(
    "codec", ["zip", "io.smartdatalake.util.hdfs.ZipCsvCodec", "org.apache.hadoop.io.compress.GzipCodec"]
)
@pytest.mark.parametrize("values", [[], ["é", "b"]])
def test_written_archives(bench, codec, values):
    csv = format_of("csv", codec=codec)
    [file] = bench.write(pa.table({"a": pa.array(values, pa.string())}), csv).files
    with open(file.path, "rb") as stream:
        content = (
            gzip.decompress(stream.read()) if "Gzip" in codec else zipfile.ZipFile(stream).read("data.csv")
        )
    assert content.decode().split() == ["a", *values]


@pytest.mark.parametrize(("kind", "content"), [("csv", "a\nx\n"), ("json", '{"a":"x"}'), ("text", "x")])
def test_a_name_that_is_not_utf8(bench, kind, content):
    assert bench.read(kind, bench.put(os.fsdecode(b"m\xfcller"), content)) == [("x",)]


def test_a_parquet_file_whose_name_is_not_utf8(bench):
    message = bench.failure("parquet", bench.put(os.fsdecode(b"m\xfcller"), b"PAR1"))
    assert message == "m\\xfcller: the name is not valid UTF-8; rename the file"
