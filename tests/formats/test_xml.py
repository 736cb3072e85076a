import gzip
from datetime import UTC, date, datetime
from decimal import Decimal
from xml.etree import ElementTree

import pytest

from sdl.engines.codecs.inputs import Input
from sdl.engines.codecs.xml import documents
from sdl.engines.formats.xml import XmlFormat
from sdl.errors import SdlError

XML = XmlFormat()


def options(**given):
    return XmlFormat.from_options(given)


@pytest.fixture
def document(files):
    return lambda rows: files.store(f'<ROWS xmlns:x="urn:x">{rows}</ROWS>', "a.xml")


# The columns and rows are those that Spark 4.3 gave.
AS_SPARK = [
    ('<ROW id="1"><b>x</b><a>1</a><Z>true</Z></ROW><ROW><a>2.5</a></ROW>', "Z:boolean,_id:bigint,a:double,b:string", [(True, 1, 1, "x"), (None, None, 2.5, None)]),
    ('<ROW><p c="EUR">1.5</p></ROW><ROW><p>2</p></ROW>', "p:struct<_VALUE:double,_c:string>", [({"_VALUE": 1.5, "_c": "EUR"},), ({"_VALUE": 2, "_c": None},)]),
    ('<ROW><p c="EUR"/></ROW>', "p:struct<_c:string>", [({"_c": "EUR"},)]),
    ("<ROW><t>a</t><t>b</t></ROW><ROW><t>c</t></ROW><ROW/>", "t:array<string>", [(["a", "b"],), (["c"],), (None,)]),
    ('<ROW><l><i n="1"><q>2</q></i><i n="2"/></l></ROW><ROW><l/></ROW>', "l:struct<i:array<struct<_n:bigint,q:bigint>>>", [({"i": [{"_n": 1, "q": 2}, {"_n": 2, "q": None}]},), ({"i": None},)]),
    ("<ROW><e/><n/></ROW><ROW><n>1</n></ROW>", "e:string,n:bigint", [("", None), (None, 1)]),
    ("<ROW>5</ROW>", "_VALUE:bigint", [(5,)]),
    ('<ROW k="a">5</ROW>', "_VALUE:bigint,_k:string", [(5, "a")]),
    ("<ROW><m>a<b>1</b>c</m></ROW>", "m:struct<_VALUE:array<string>,b:bigint>", [({"_VALUE": ["a", "c"], "b": 1},)]),
    ("<ROW><d>2024-01-31</d><t>2024-01-31T10:00:00Z</t></ROW>", "d:date,t:timestamp", [(date(2024, 1, 31), datetime(2024, 1, 31, 10, tzinfo=UTC))]),
    ('<ROW><x:a x:k="1">1</x:a><c><![CDATA[<a>]]></c></ROW>', "c:string,x:a:struct<_VALUE:bigint,_x:k:bigint>", [("<a>", {"_VALUE": 1, "_x:k": 1})]),
    ("<ROW><ROW><a>1</a></ROW><a>2</a></ROW>", "ROW:struct<a:bigint>,a:bigint", [({"a": 1}, 2)]),
]  # fmt: skip


@pytest.mark.parametrize(("rows", "columns", "expected"), AS_SPARK)
def test_shapes(files, document, rows, columns, expected):
    assert files.read(XML, document(rows)) == (columns, expected)


def test_no_value_is_changed(files, document):
    path = document(
        "<ROW><a>00420</a><b>123456789012345678901</b><c> x<!-- y -->z<?pi?>! </c><d>+41</d></ROW>"
    )
    assert files.read(XML, path)[1] == [("00420", Decimal("123456789012345678901"), " xz! ", "+41")]
    path = document("<ROW><m>x</m></ROW><ROW><m><b>1</b></m></ROW>")
    assert files.read(XML, path)[1] == [({"_VALUE": "x", "b": None},), ({"_VALUE": None, "b": 1},)]
    path = files.store("<ROW><m>x<b>1</b></m></ROW>", "a.xml")
    assert files.read(XML, path, schema="m string")[1] == [("x<b>1</b>",)]


def test_namespaces(files):
    path = files.store(
        '<feed xmlns="urn:a" xmlns:x="urn:x" xmlns:i="http://www.w3.org/2001/XMLSchema-instance"><all>'
        '<x:entry xml:lang="de"><id>1</id><x:n>2</x:n></x:entry></all><x:entry><id i:nil="true"/></x:entry></feed>',
        "a.xml",
    )
    expected = [("de", 1, 2), (None, None, None)]
    assert files.read(options(rowTag="x:entry"), path) == ("_xml:lang:string,id:bigint,x:n:bigint", expected)
    assert files.read(options(rowTag="entry", ignoreNamespace="true"), path) == (
        "_lang:string,id:bigint,n:bigint",
        expected,
    )


def test_options(files, document):
    path = document('<ROW k="1"><a u="m"> 1 </a><b>-</b><c/><d>31.01.2024</d></ROW>')
    given = options(
        attributePrefix="@",
        valueTag="v",
        nullValue="-",
        treatEmptyValuesAsNulls="true",
        dateFormat="dd.MM.yyyy",
    )
    assert files.read(given, path)[1] == [(1, {"@u": "m", "v": 1}, None, None, date(2024, 1, 31))]
    given = options(excludeAttribute="true", inferSchema="false", ignoreSurroundingSpaces="true")
    assert files.read(given, path)[1] == [("1", "-", "", "31.01.2024")]


@pytest.mark.parametrize("encoding", ["UTF-8", "utf-8-sig", "UTF-16", "ISO-8859-1", "windows-1252"])
def test_declared_encodings(files, encoding):
    text = f'<?xml version="1.0" encoding="{encoding.removesuffix("-sig")}"?><ROWS><ROW><a>Zürich</a></ROW></ROWS>'
    assert files.read(XML, files.store(gzip.compress(text.encode(encoding)), "a.xml.gz"))[1] == [("Zürich",)]


def test_an_undeclared_encoding(files):
    path = files.store("<ROWS><ROW><a>Zürich €</a></ROW></ROWS>".encode("cp1252"), "a.xml")
    assert "set the option `encoding`" in files.refusal(XML, path)
    assert files.read(options(charset="windows-1252"), path)[1] == [("Zürich €",)]


def test_entities_are_not_expanded(files):
    local = files.store("private", "other.txt")
    for declaration in ('<!ENTITY e "text">', f'<!ENTITY e SYSTEM "{local.as_uri()}">'):
        path = files.store(
            f'<!DOCTYPE ROWS [{declaration}]><ROWS><ROW k="1"><a>&e;</a></ROW></ROWS>', "a.xml"
        )
        assert 'declares the entity "e"' in files.refusal(XML, path)
    dtd = files.store('<!ENTITY e "text">', "a.dtd")
    doctype = f'<!DOCTYPE ROWS SYSTEM "{dtd.as_uri()}">'
    for row in ("<ROW><a>1&e;</a></ROW>", '<ROW a="1&e;"/>'):
        assert "entities are not expanded" in files.refusal(
            XML, files.store(f"{doctype}<ROWS>{row}</ROWS>", "a.xml")
        )
    assert files.read(XML, files.store(f"{doctype}<ROWS><ROW><a>&lt;&#233;</a></ROW></ROWS>", "a.xml"))[
        1
    ] == [("<é",)]


def test_an_odd_value_far_down(files, document):
    row = f"<ROW>\n<a>1</a><b>{'x' * 200}</b></ROW>"
    path = document(row * 12_000 + "<ROW>\n<a>n/a</a></ROW>")
    columns, rows = files.read(XML, path)
    assert (columns, len(rows)) == ("a:string,b:string", 12_001)
    assert 'line 12002: column "a": "n/a" does not fit the type int' in files.refusal(
        XML, path, schema="a int"
    )


def test_modes(files, document):
    path = document("<ROW><a>1</a><a>x</a></ROW><ROW><a>2</a></ROW>")
    assert files.read(options(mode="PERMISSIVE"), path, schema="a array<int>")[1] == [([1, None],), ([2],)]
    assert files.read(options(mode="DROPMALFORMED"), path, schema="a array<int>")[1] == [([2],)]


@pytest.mark.parametrize(
    ("data_type", "text"),
    [
        ("int", "1.5"), ("int", "0x1F"), ("int", "2147483648"), ("decimal(4,2)", "1.005"), ("decimal(4,2)", "100"),
        ("double", "1e999"), ("float", "1e39"), ("boolean", "yes"), ("date", "2023-02-29"), ("date", "01/02/2024"),
        ("date", "2024-01-31T10:00"), ("timestamp", "2024-01-31T10:00:00.1234567"), ("timestamp_ntz", "2024-01-31T10:00Z"), ("binary", "a"),
    ],
)  # fmt: skip
def test_values_are_read_exactly_or_not_at_all(files, document, data_type, text):
    refusal = files.refusal(XML, document(f"<ROW><a>{text}</a></ROW>"), schema=f"a {data_type}")
    assert f'"{text}" does not fit the type {data_type}' in refusal


@pytest.mark.parametrize(
    ("rows", "schema", "problem"),
    [
        ("<ROW><a>1</a></ROW>\n<ROW><a></ROW>", None, "line 2: malformed XML"),
        ("<ROW><y:a>1</y:a></ROW>", None, "malformed XML"),
        (
            "<book><a>1</a></book>",
            None,
            "no element <ROW>; set the option `rowTag` to that of a row; the file has book, a",
        ),
        ('<row a="1"/>', "_a int", 'did you mean "row"?'),
        ("<ROW><b>1</b></ROW>", "a int", "none of the columns of `schema`; the first row has b"),
        ("<ROW><a>1</a><a>2</a></ROW>", "a int", 'column "a": a row has several'),
        ("<ROW><a>1</a></ROW>", "a struct<b:int>", '"1" is no struct'),
        ("<ROW>" + "<a>" * 70 + "</a>" * 70 + "</ROW>", None, "over 64 levels"),
        ("<a>" * 9000 + "</a>" * 9000, "b int", "nested too deep"),
    ],
    ids=range(9),
)
def test_refusals(files, document, rows, schema, problem):
    assert problem in files.refusal(XML, document(rows), schema=schema)


def test_a_cut_file_is_refused_and_an_empty_delivery_is_not(files, document):
    assert "malformed XML" in files.refusal(XML, files.store("<ROWS><ROW><a>1</a></ROW>", "a.xml"))
    assert files.read(XML, document("<header><sent>today</sent></header>"), schema="a int")[1] == []


def test_the_tree_stays_small(document, monkeypatch, files):
    path = document("<other><a/></other>" * 20_000 + "<all>" + "<ROW><a>1</a></ROW>" * 20_000 + "</all>")
    rows = enumerate(documents.Document(Input(str(path), None, lambda: None), XML).rows())
    assert max(row.xpath("count(//*)") for number, row in rows if number % 1000 == 0) < 8000
    monkeypatch.setattr(documents, "MAX_ROW_BYTES", 1 << 18)
    assert "a row has over" in files.refusal(options(rowTag="all"), path)


def test_blank_text_beside_attributes_reads_back(files):
    schema, rows = (
        "s struct<_VALUE:string,_a:int>",
        [({"_VALUE": text, "_a": None},) for text in ("", " ", "\r", None)],
    )
    assert files.read(XML, files.write(XML, schema, rows), schema=schema)[1] == rows


def test_what_is_written(files):
    given = options(
        rowTag="book", rootTag="books xmlns:x='urn:x'", encoding="ISO-8859-1", dateFormat="dd.MM.yyyy"
    )
    schema = "_id int, `x:tag` array<string>, price struct<_VALUE:double,_unit:string>, day date, gone string"
    path = files.write(
        given, schema, [(1, ["a<", "é€"], {"_VALUE": 2, "_unit": '"'}, date(2024, 1, 31), None)]
    )
    assert path.read_text("latin-1") == (
        '<?xml version="1.0" encoding="ISO-8859-1" standalone="yes"?>\n'
        "<books xmlns:x='urn:x'>\n"
        '<book id="1"><x:tag>a&lt;</x:tag><x:tag>é&#8364;</x:tag><price unit="&quot;">2.0</price><day>31.01.2024</day></book>\n'
        "</books>\n"
    )
    assert [tag.text for tag in ElementTree.parse(path).iter("{urn:x}tag")] == ["a<", "é€"]


@pytest.mark.parametrize("compression", ["gzip", "zstd", "zip"])
def test_compression(files, compression):
    assert files.read(XML, files.write(options(compression=compression), "a int", [(1,)]))[1] == [(1,)]


@pytest.mark.parametrize(
    ("schema", "value", "problem"),
    [
        ("`a b` int", 1, 'no element named "a b"'),
        ("`x:a` int", 1, "namespace"),
        ("a string", "\x01", 'row 1, column "a": .* XML forbids'),
        ("a map<string,int>", [("><", 1)], "is no name for an element"),
    ],
)
def test_what_cannot_be_written(files, schema, value, problem):
    with pytest.raises(SdlError, match=problem):
        files.write(XML, schema, [(value,)])


def test_flatten(workspace):
    workspace.write(
        "in/a.xml",
        "<all><book><id>1</id><by><id>2</id><name>A</name></by><tag>x</tag><tag>y</tag></book></all>",
    )
    workspace.config("""
        dataObjects {
          a { type = XmlFileDataObject, path = in, xmlOptions.rowtag = other, rowTag = book }
          b { type = XmlFileDataObject, path = out, flatten = true }
          c { type = CsvFileDataObject, path = flat }
        }
        actions.ab { type = CopyAction, inputId = a, outputId = b }
        actions.bc { type = CopyAction, inputId = b, outputId = c }
    """)
    workspace.run()
    assert workspace.load().read("c").to_pylist() == [{"by_id": 2, "name": "A", "id": 1, "tag": "x, y"}]
    assert "<by><id>2</id>" in (workspace.root / "out" / workspace.data_files("out")[0]).read_text()


def test_a_prefix_never_leaves_a_declared_column_empty_unnoticed(files, document):
    path, schema = document('<ROW id="1"><a><x:n>2</x:n></a></ROW>'), "_id int, a struct<n:int>"
    assert 'no "a.n", but "x:n"' in files.refusal(XML, path, schema=schema)
    assert files.read(options(ignoreNamespace="true"), path, schema=schema)[1] == [(1, {"n": 2})]
    assert files.read(options(ignoreNamespace="false"), path, schema=schema)[1] == [(1, {"n": None})]
    both = document("<ROW><x:n>2</x:n></ROW><ROW><n>3</n></ROW>")
    assert files.read(XML, both, schema="n int")[1] == [(None,), (3,)]


def test_the_spellings_of_xml_schema(files, document):
    path = document('<ROW on="0"><b> 1 </b><d>2024-01-31+01:00</d><f>-INF</f></ROW>')
    rows = files.read(XML, path, schema="_on boolean, b boolean, d date, f double")[1]
    assert rows == [(False, True, date(2024, 1, 31), float("-inf"))]
