"""The columns of XML files and their types, judged by every row."""

from __future__ import annotations

from collections.abc import Sequence

import pyarrow as pa

from sdl.engines.codecs.inputs import Input
from sdl.engines.codecs.parsing import Kind, Parser, type_of
from sdl.engines.codecs.xml.documents import Document, Element
from sdl.engines.codecs.xml.members import Members, NoElements
from sdl.engines.codecs.xml.texts import prepared
from sdl.engines.formats.xml import XmlFormat
from sdl.sql.types import ArrayType, DataType, Field, Schema, StructType

MAX_DEPTH = 64
MAX_FIELDS = 10_000


class _Shape:
    """What the elements or attributes of one name and place have held."""

    __slots__ = ("kinds", "last_parent", "members", "name", "repeats", "spellings", "texts")

    def __init__(self, name: str) -> None:
        self.name = name
        self.members: dict[str, _Shape] = {}
        """By lower-case name, as SQL does not tell `id` from `ID`."""
        self.spellings: dict[str, _Shape] = {}
        self.repeats = False
        self.last_parent: object = None
        self.kinds = Kind(0)
        self.texts: list[str] = []
        """Those that `kinds` does not cover yet."""


class _Survey:
    def __init__(self, xml: XmlFormat) -> None:
        self._xml = xml
        self._members = Members(xml).of
        self._parser = Parser(xml)
        self._shapes: list[_Shape] = []
        self.row = _Shape("")

    def add(self, element: Element, shape: _Shape, file: Input, depth: int = 0) -> None:
        if depth > MAX_DEPTH or len(self._shapes) > MAX_FIELDS:
            problem = f"its rows have over {MAX_DEPTH} levels or over {MAX_FIELDS:,} different fields"
            raise file.error(
                problem, "declare a `schema`, with a string or a map there", f"line {element.sourceline}"
            )
        parent = object()
        for name, content in self._members(element):
            member = shape.spellings.get(name) or self._member(shape, name)
            if member.last_parent is parent:
                member.repeats = True
            member.last_parent = parent
            if type(content) is str:
                member.texts.append(content)
            elif type(content) is NoElements:
                member.repeats = True
            elif content is not None:
                self.add(content, member, file, depth + 1)

    def _member(self, shape: _Shape, name: str) -> _Shape:
        if name.lower() not in shape.members:
            shape.members[name.lower()] = _Shape(name)
            self._shapes.append(shape.members[name.lower()])
        return shape.spellings.setdefault(name, shape.members[name.lower()])

    def judge_texts(self) -> None:
        for shape in self._shapes:
            if shape.texts and Kind.TEXT not in shape.kinds:
                shape.kinds |= self._parser.kinds(prepared(pa.array(shape.texts, pa.string()), self._xml))
            shape.texts = []

    def struct(self, shape: _Shape) -> StructType:
        if shape.kinds:  # Where the element had only text.
            self._member(shape, self._xml.value_tag).kinds |= shape.kinds
        members = sorted(shape.members.values(), key=lambda member: member.name)
        return StructType(tuple(Field(member.name, self._type(member)) for member in members))

    def _type(self, shape: _Shape) -> DataType:
        kinds = shape.kinds
        if value := shape.members.get(self._xml.value_tag.lower()):
            kinds |= value.kinds
        if len(shape.members) > bool(value):
            found: DataType = self.struct(shape)
        elif kinds == Kind.DATE and not self._xml.prefer_date:
            found = type_of(Kind.TIMESTAMP)
        else:
            found = type_of(kinds if self._xml.infer_types else Kind.TEXT)
        return ArrayType(found) if shape.repeats else found


def infer_schema(xml: XmlFormat, files: Sequence[Input]) -> Schema:
    survey = _Survey(xml)
    documents = [Document(file, xml) for file in files]
    for document in documents:
        for rows in document.batches():
            for row in rows:
                survey.add(row, survey.row, document.file)
            survey.judge_texts()
    schema = survey.struct(survey.row)
    if not schema.fields and (other := next((d for d in documents if d.others), None)):
        raise other.no_rows()
    return schema
