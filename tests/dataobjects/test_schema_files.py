import json

import pytest

from sdl.config.model import Text
from sdl.dataobjects.schemas import DeclaredSchema
from sdl.errors import SdlError
from sdl.sql.ddl import parse_schema


def xsd(body, more=""):
    return f'<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" {more}>\n{body}</xs:schema>'


def columns(text):
    return DeclaredSchema.parse(Text(text), None).columns


def failure(text):
    with pytest.raises(SdlError) as caught:
        columns(text)
    return str(caught.value)


SHOP = """
<xs:include schemaLocation="parts/types.xsd"/>
<xs:import namespace="urn:unused" schemaLocation="http://127.0.0.1:9/unused.xsd"/>
<xs:element name="shop"><xs:complexType><xs:choice maxOccurs="unbounded">
  <xs:element name="order" type="Order"/>
  <xs:element name="refund"><xs:complexType><xs:all>
    <xs:element name="id" type="xs:long"/><xs:element name="why" type="xs:string"/>
  </xs:all></xs:complexType></xs:element>
</xs:choice></xs:complexType></xs:element>
<xs:element name="note" abstract="true" type="xs:string"/>
<xs:element name="remark" substitutionGroup="note"/>
<xs:complexType name="Order"><xs:complexContent><xs:extension base="Base">
  <xs:sequence>
    <xs:element name="price" type="Price"/>
    <xs:element name="tag" type="xs:token" maxOccurs="3"/>
    <xs:element ref="note"/>
  </xs:sequence>
  <xs:attribute ref="xml:lang"/>
</xs:extension></xs:complexContent></xs:complexType>
"""
TYPES = """
<xs:complexType name="Base"><xs:group ref="Key"/><xs:attributeGroup ref="Audit"/></xs:complexType>
<xs:group name="Key"><xs:sequence><xs:element name="id" type="xs:int"/></xs:sequence></xs:group>
<xs:attributeGroup name="Audit"><xs:attribute name="day" type="xs:date"/></xs:attributeGroup>
<xs:complexType name="Price"><xs:simpleContent><xs:extension base="Money">
  <xs:attribute name="currency"/>
</xs:extension></xs:simpleContent></xs:complexType>
<xs:simpleType name="Money"><xs:restriction base="xs:decimal">
  <xs:totalDigits value="8"/><xs:fractionDigits value="2"/>
</xs:restriction></xs:simpleType>
"""
ORDER = (
    "id int, price struct<_VALUE: decimal(10,2), _currency: string>, tag array<string>, remark string, "
    "_day date, _lang string"
)
TREE = """
<xs:element name="node"><xs:complexType><xs:sequence>
  <xs:element name="n" type="xs:int"/><xs:element ref="node" minOccurs="0"/>
</xs:sequence></xs:complexType></xs:element>
"""


def test_xsd(workspace):
    workspace.write("s.xsd", xsd(SHOP, 'xmlns="urn:shop" targetNamespace="urn:shop"').encode("utf-16"))
    workspace.write("parts/types.xsd", xsd(TYPES))
    assert columns("XSDFILE#s.xsd;shop/order") == parse_schema(ORDER)
    assert columns("xsdFile#s.xsd;shop/orders;;true") == parse_schema(ORDER.replace("tag", "tags"))
    both = parse_schema(ORDER.replace("id int", "id bigint") + ", why string")
    assert columns("xsdFile#s.xsd;shop/order, shop/refund") == both
    assert columns("xsdFile#s.xsd").names == ["shop", "remark"]


def test_recursion_is_bounded(workspace):
    workspace.write("s.xsd", xsd(TREE))
    assert columns("xsdFile#s.xsd;node;2") == parse_schema("n int, node struct<n: int>")
    assert str(columns("xsdFile#s.xsd;node")).count("n:int") == 10
    assert "nests more than 64 deep" in failure("xsdFile#s.xsd;node;999999")
    branches = "".join(f'<xs:element name="c{n}" type="T"/>' for n in range(8))
    tree = f'<xs:element name="t" type="T"/><xs:complexType name="T"><xs:all>{branches}</xs:all></xs:complexType>'
    workspace.write("s.xsd", xsd(tree))
    assert "lower" in failure("xsdFile#s.xsd")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            xsd('<xs:element name="a" type="xs:strng"/>'),
            's.xsd, line 2: XSD has no type "strng"; did you mean',
        ),
        (xsd('<xs:element name="a" type="T"/>'), 'line 2: the type "T" is not defined'),
        (xsd('<xs:element name="a" type="p:T"/>'), 'the prefix "p" is not declared'),
        (xsd('<xs:include schemaLocation="http://127.0.0.1:9/a.xsd"/>'), "which is not fetched"),
        (xsd('<xs:include schemaLocation="gone.xsd"/>'), "gone.xsd does not exist"),
        (
            xsd(
                '<xs:import namespace="n" schemaLocation="http://127.0.0.1:9/a.xsd"/>'
                '<xs:element name="a" type="n:T" xmlns:n="n"/>'
            ),
            "which is not fetched",
        ),
        (
            xsd(
                '<xs:element name="a" type="T"/><xs:simpleType name="T"><xs:restriction base="T"/></xs:simpleType>'
            ),
            "derives from itself",
        ),
        ('<!DOCTYPE a [<!ENTITY e "x">]>' + xsd(""), "entities are not expanded"),
        (xsd("<a>"), "line 2: invalid XML"),
        ("<orders/>", "an XSD starts with <xs:schema>"),
        (xsd(""), "describes no columns"),
    ],
)
def test_bad_xsd(workspace, content, expected):
    workspace.write("s.xsd", content)
    assert expected in failure("xsdFile#s.xsd")


def test_json_schema(workspace):
    row = {
        "allOf": [{"$ref": "common.json#/$defs/keyed"}],
        "properties": {
            "day": {"type": ["string", "null"], "format": "date"},
            "amount": {"anyOf": [{"type": "integer"}, {"type": "number"}, {"type": "null"}]},
            "state": {"enum": ["new", None]},
            "tags": {"type": "array", "items": {"type": "boolean"}},
            "counts": {"type": "object", "additionalProperties": {"type": "integer"}},
            "free": {"type": "object"},
            "mixed": {"type": ["integer", "string"]},
            "parent": {"$ref": "#/definitions/row"},
        },
    }
    schema = {"properties": {"rows": {"items": {"$ref": "#/definitions/row"}}}, "definitions": {"row": row}}
    workspace.write("api/s.json", json.dumps(schema))
    workspace.write("api/common.json", '{"$defs": {"keyed": {"properties": {"id": {"type": "integer"}}}}}')
    ddl = (
        "day date, amount double, state string, tags array<boolean>, counts map<string,bigint>, free %s, "
        "mixed string, parent string, id bigint"
    )
    assert columns("jsonSchemaFile#api/s.json;rows") == parse_schema(ddl % "string")
    assert columns("jsonSchemaFile#api/s.json;rows;false;true") == parse_schema(ddl % "map<string,string>")
    assert "row/properties/free: it has no one type" in failure("jsonSchemaFile#api/s.json;rows;true")


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        ('{"$ref": "http://127.0.0.1:9/s.json"}', "which is not fetched"),
        ('{"$ref": "#/gone"}', '"#/gone" refers to nothing'),
        ('{"$ref": "#"}', "not an object with fields"),
        ('{"properties": {"a": {"type": "int"}}}', 'at #/properties/a: unknown type "int"'),
        ('{"properties": {"a": {}, "A": {}}}', "differ only in case"),
        ('{"properties": []}', "wrong kind of value"),
        ('{"properties":\n{,}}', "s.json, line 2: invalid JSON"),
        ("[" * 100_000, "nests too deeply"),
    ],
    ids=lambda text: text[:30],
)
def test_bad_json_schema(workspace, schema, expected):
    workspace.write("s.json", schema)
    assert expected in failure("jsonSchemaFile#s.json")


def test_avro_schema(workspace):
    line = {"type": "record", "name": "line", "fields": [{"name": "n", "type": ["null", "long"]}]}
    fields = [{"name": "id", "type": "int"}, {"name": "lines", "type": {"type": "array", "items": line}}]
    workspace.write("s.avsc", json.dumps({"type": "record", "name": "order", "fields": fields}))
    assert columns("avroSchemaFile#s.avsc") == parse_schema("id int, lines array<struct<n: bigint>>")
    assert columns("avroSchemaFile#s.avsc;lines") == parse_schema("n bigint")
    workspace.write("s.avsc", '{"type": "record"}')
    assert "s.avsc: " in failure("avroSchemaFile#s.avsc")


@pytest.mark.parametrize(
    ("value", "marked", "expected"),
    [
        ("caseClass#com.sample.Order", "caseClass", "needs a JVM, which sdl does not use; write"),
        ("xsd#s.xsd", "xsd#", 'did you mean "xsdFile"'),
        ("xsdFile#gone.xsd", "gone", "not found"),
        ("xsdFile#s.xsd;node/nod", "node/", 'did you mean "node"'),
        ("xsdFile#s.xsd;node/n", "node/", "has no fields"),
        ("xsdFile#s.xsd;node;deep", "deep", "whole number"),
        ("xsdFile#s.xsd;node;1;true;more", "more", "too many parts"),
    ],
)
def test_a_mistake_is_marked_in_the_config(workspace, value, marked, expected):
    workspace.write("feeds/s.xsd", xsd(TREE))
    line = f'dataObjects.a {{ type = JsonFileDataObject, path = a, schema = "{value}" }}'
    workspace.config(line + "\nactions {}")
    [problem] = workspace.problems()
    assert f"app.conf:1:{line.index(marked) + 1}: " in problem
    assert expected in problem
