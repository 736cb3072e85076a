"""The types that an XSD describes, named as the XML reader names attributes and text by default."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from sdl.dataobjects.schema_files.documents import Element
from sdl.dataobjects.schema_files.outlines import MAX_FIELDS, Many, Member, Members, Outline
from sdl.dataobjects.schema_files.xsd_definitions import XS, Definitions, children, qualified
from sdl.errors import SdlError, did_you_mean
from sdl.sql import types
from sdl.sql.types import DataType, DecimalType

_ANY_DECIMAL = DecimalType(38, 18)
_NAMES: dict[DataType, str] = {
    types.BOOLEAN: "boolean",
    types.TINYINT: "byte",
    types.SMALLINT: "short unsignedByte",
    types.INT: "int unsignedShort",
    types.BIGINT: "long unsignedInt integer negativeInteger nonNegativeInteger nonPositiveInteger "
    "positiveInteger",
    DecimalType(20, 0): "unsignedLong",
    _ANY_DECIMAL: "decimal",
    types.FLOAT: "float",
    types.DOUBLE: "double",
    types.DATE: "date",
    types.TIMESTAMP: "dateTime dateTimeStamp",
    types.STRING: "string normalizedString token language Name NCName NMTOKEN NMTOKENS ID IDREF IDREFS "
    "ENTITY ENTITIES QName NOTATION anyURI anyType anySimpleType anyAtomicType base64Binary hexBinary time "
    "duration dayTimeDuration yearMonthDuration gYear gYearMonth gMonth gMonthDay gDay",
}
_BUILT_IN = {name: data_type for data_type, names in _NAMES.items() for name in names.split()}
_PARTICLES = ("sequence", "choice", "all", "group", "element", "any")
_VALUE = "_VALUE"

Within = tuple[int, ...]
"""The identities of the complex types around a place."""
Child = tuple[str, Outline, bool]
"""An element's name and type, and whether it may repeat."""


class Xsd:
    def __init__(self, path: Path, max_recursion: int, plural_arrays: bool) -> None:
        self._definitions = Definitions(path)
        self._substitutes = self._definitions.substitutes()
        self._max_recursion = max(max_recursion, 1)
        self._plural = "s" if plural_arrays else ""
        self._visits = 0

    def outline(self) -> Outline:
        roots = [root for root in self._definitions.roots if not _is_set(root, "abstract")]
        return Members(lambda: (child[:2] for root in roots for child in self._element(root, False, ())))

    def _type_of(self, element: Element, attribute: str) -> Element | DataType:
        """The type that a declaration or a derivation names, or holds."""
        if attribute not in element.attributes:
            if inline := children(element, "complexType", "simpleType"):
                return inline[0]
            if "substitutionGroup" in element.attributes:
                return self._type_of(
                    self._definitions.find("element", element, "substitutionGroup"), attribute
                )
            return types.STRING
        namespace, name = qualified(element, attribute)
        if namespace != XS:
            return self._definitions.find("type", element, attribute)
        if name not in _BUILT_IN:
            raise element.error(f'XSD has no type "{name}"', did_you_mean(name, _BUILT_IN))
        return _BUILT_IN[name]

    def _simple(self, definition: Element | DataType) -> DataType:
        facets: dict[str, int] = {}
        seen = set()
        while isinstance(definition, Element):
            if id(definition) in seen:
                raise definition.error("the type derives from itself")
            seen.add(id(definition))
            restrictions = children(definition, "restriction")
            if not restrictions:  # A list or a union.
                return types.STRING
            for facet in children(restrictions[0], "totalDigits", "fractionDigits"):
                facets.setdefault(facet.tag, _number(facet, "value"))
            definition = self._type_of(restrictions[0], "base")
        digits = facets.get("totalDigits")
        if definition == types.BIGINT and digits and digits > 18:
            return DecimalType(min(digits, types.MAX_PRECISION), 0)
        if definition != _ANY_DECIMAL or "fractionDigits" not in facets:
            return definition
        # `totalDigits` lets all of them stand before the point.
        scale = min(facets["fractionDigits"], types.MAX_PRECISION)
        return DecimalType(min(digits + scale, types.MAX_PRECISION) if digits else types.MAX_PRECISION, scale)

    def _element(self, element: Element, repeats: bool, within: Within) -> Iterator[Child]:
        if "name" not in element.attributes:
            raise element.error('<element> needs "name" or "ref"')
        name, definition = element.attributes["name"], self._type_of(element, "type")
        if not (isinstance(definition, Element) and definition.tag == "complexType"):
            yield name, self._simple(definition), repeats
        elif within.count(id(definition)) < self._max_recursion:
            inner = (*within, id(definition))
            attributes, value = list(self._attributes(definition)), self._value(definition)
            if value and not attributes and not any(self._models(definition)):
                yield name, value, repeats
            else:
                text = [(_VALUE, value)] if value else []
                yield name, Members(lambda: [*self._elements(definition, inner), *text, *attributes]), repeats

    def _lineage(self, definition: Element) -> list[tuple[Element, Element | DataType | None]]:
        """What holds the content of a complex type and of each base, bases first, with the next base."""
        found: list[tuple[Element, Element | DataType | None]] = []
        current: Element | DataType | None = definition
        while isinstance(current, Element) and current.tag == "complexType":
            contents = children(current, "simpleContent", "complexContent")
            derivations = children(contents[0], "extension", "restriction") if contents else []
            body = derivations[0] if derivations else current
            if any(body is earlier for earlier, _ in found):
                raise current.error("the type derives from itself")
            current = self._type_of(body, "base") if derivations else None
            found.insert(0, (body, current))
        return found

    def _value(self, definition: Element) -> DataType | None:
        """The type of an element's own text, if it has any."""
        base = self._lineage(definition)[0][1]
        if base and children(definition, "simpleContent"):
            return self._simple(base)
        holders = [definition, *children(definition, "complexContent")]
        return types.STRING if any(_is_set(holder, "mixed") for holder in holders) else None

    def _models(self, definition: Element) -> list[Element]:
        """The groups of child elements. An extension adds to its base's; a restriction replaces them."""
        models: list[Element] = []
        for body, _ in self._lineage(definition):
            models = (models if body.tag == "extension" else []) + children(body, *_PARTICLES)
        return models

    def _attributes(self, definition: Element) -> Iterator[Member]:
        found: dict[str, DataType | None] = {}
        for body, _ in self._lineage(definition):
            found |= self._own_attributes(body, ())
        return ((f"_{name}", data_type) for name, data_type in found.items() if data_type)

    def _own_attributes(self, holder: Element, groups: Within) -> dict[str, DataType | None]:
        found: dict[str, DataType | None] = {}
        for child in children(holder, "attribute", "attributeGroup"):
            self._count_visit()
            if child.tag == "attributeGroup":
                group = self._definitions.find("attributeGroup", child, "ref")
                found |= {} if id(group) in groups else self._own_attributes(group, (*groups, id(group)))
                continue
            name = child.attributes.get("name") or qualified(child, "ref")[1]
            if child.attributes.get("use") == "prohibited":
                found[name] = None
            elif child.attributes.get("ref", "").startswith("xml:"):  # Such as xml:lang.
                found[name] = types.STRING
            else:
                is_local = "name" in child.attributes
                declaration = child if is_local else self._definitions.find("attribute", child, "ref")
                found[name] = self._simple(self._type_of(declaration, "type"))
        return found

    def _elements(self, definition: Element, within: Within) -> Iterator[Member]:
        found = _in_sequence(
            [list(self._particle(model, False, within, ())) for model in self._models(definition)]
        )
        repeating = {name for name, _, repeats in found if repeats}
        for name, outline, _ in found:
            yield (name + self._plural, Many(outline)) if name in repeating else (name, outline)

    def _particle(self, particle: Element, repeats: bool, within: Within, groups: Within) -> Iterator[Child]:
        self._count_visit()
        most = 2 if particle.attributes.get("maxOccurs") == "unbounded" else _number(particle, "maxOccurs")
        repeats |= most > 1
        if not most:
            return
        if particle.tag == "any":
            yield "xs_any", types.STRING, repeats
        elif particle.tag == "element":
            is_reference = "ref" in particle.attributes
            pending = [self._definitions.find("element", particle, "ref") if is_reference else particle]
            for element in pending:
                pending += [e for e in self._substitutes.get(id(element), ()) if e is not pending[0]]
                if not _is_set(element, "abstract"):
                    yield from self._element(element, repeats, within)
        else:
            if particle.tag == "group":
                particle = self._definitions.find("group", particle, "ref")
                if id(particle) in groups:
                    raise particle.error("the group contains itself")
                groups = (*groups, id(particle))
            parts = [
                list(self._particle(p, repeats, within, groups)) for p in children(particle, *_PARTICLES)
            ]
            yield from (
                (c for part in parts for c in part) if particle.tag == "choice" else _in_sequence(parts)
            )

    def _count_visit(self) -> None:
        self._visits += 1
        if self._visits > 3 * MAX_FIELDS:
            hint = "pick a part of it with rowTag, or lower maxRecursion"
            raise SdlError(f"it has over {MAX_FIELDS:,} fields", hint=hint)


def _in_sequence(parts: list[list[Child]]) -> list[Child]:
    """An element that two of the parts have may repeat."""
    uses = Counter(name for part in parts for name in {child[0] for child in part})
    return [(name, outline, repeats or uses[name] > 1) for part in parts for name, outline, repeats in part]


def _is_set(element: Element, attribute: str) -> bool:
    return element.attributes.get(attribute) in ("true", "1")


def _number(element: Element, attribute: str) -> int:
    text = element.attributes.get(attribute, "1").strip()
    if not (text.isdecimal() and len(text) < 30):
        raise element.error(f'"{attribute}" must be a whole number, not "{text}"')
    return int(text)
