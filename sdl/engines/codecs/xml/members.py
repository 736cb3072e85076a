"""An element's attributes, children and text, under the names that they have as fields."""

from functools import lru_cache
from typing import Any, NamedTuple

from lxml import etree

from sdl.engines.codecs.xml.documents import Element
from sdl.engines.formats.xml import XmlFormat

XSI = "http://www.w3.org/2001/XMLSchema-instance"
EMPTY_MARK = "sdl-empty"
"""A processing instruction, which other readers skip. It names an array without elements, or says that the
blank text before it is a value."""
NULL_MARK = "sdl-null"
"""Names a key of a map whose array is null."""
SPACES = " \t\r\n"
_NIL = f"{{{XSI}}}nil"
_XML = "http://www.w3.org/XML/1998/namespace"

Member = tuple[str, Any]
"""A name, with text, None, `NoElements` or an element that has more than text."""


class NoElements(NamedTuple):
    is_null: bool


@lru_cache(maxsize=16_384)
def _spelt(tag: str, prefix: str | None) -> str:
    local = tag.rpartition("}")[2]
    return f"{prefix}:{local}" if prefix else local


class Members:
    def __init__(self, xml: XmlFormat) -> None:
        self._xml = xml

    def of(self, element: Element) -> list[Member]:
        xml = self._xml
        found = [] if xml.exclude_attributes else self._attributes(element)
        text = element.text
        pieces = [text] if text and (not len(element) or text.strip(SPACES)) else []
        for child in element:
            tag = child.tag
            if type(tag) is str:
                if tag[0] == "{":
                    tag = _spelt(tag, None if xml.ignore_namespaces else child.prefix)
                found.append((tag, self._content(child) if len(child) or child.keys() else child.text or ""))
            elif tag is etree.PI and child.target in (EMPTY_MARK, NULL_MARK):
                if child.text:
                    found.append((child.text, NoElements(child.target == NULL_MARK)))
                else:
                    pieces = [text or ""]
            if (tail := child.tail) and tail.strip(SPACES):
                pieces.append(tail)
        if pieces and (len(element) or found or pieces[0].strip(SPACES)):
            # Only elements part a text, and not instructions.
            has_elements = len(pieces) == 1 or next(element.iterchildren("*"), None) is not None
            found += [(xml.value_tag, piece) for piece in (pieces if has_elements else ["".join(pieces)])]
        return found

    def _content(self, element: Element) -> Any:
        if element.get(_NIL) in ("true", "1") and (len(element.keys()) == 1 or self._xml.exclude_attributes):
            return None
        return (element.text or "") if self._xml.exclude_attributes and not len(element) else element

    def _attributes(self, element: Element) -> list[Member]:
        found = []
        for key, value in element.items():
            if key[0] == "{":
                if key == _NIL:
                    continue
                space = key[1:].partition("}")[0]
                prefix = (
                    "xml"
                    if space == _XML
                    else next(p for p, uri in element.nsmap.items() if p and uri == space)
                )
                key = _spelt(key, None if self._xml.ignore_namespaces else prefix)
            found.append((self._xml.attribute_prefix + key, value))
        return found


def inner_text(element: Element) -> str | None:
    """The text of an element or, if it has children, the XML inside it."""
    if element.get(_NIL) in ("true", "1"):
        return None
    if next(element.iterchildren("*"), None) is None:
        return (element.text or "") + "".join(child.tail or "" for child in element)
    whole: str = etree.tostring(element, encoding="unicode", with_tail=False)
    return whole[whole.index(">") + 1 : whole.rindex("<")]
