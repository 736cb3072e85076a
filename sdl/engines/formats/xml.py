"""XML and its options."""

import re
from collections.abc import Mapping
from typing import ClassVar, Self

from sdl.engines.formats import options
from sdl.engines.formats.common import VALUE_OPTIONS, TextualFormat
from sdl.engines.formats.csv import CsvFormat
from sdl.engines.formats.options import IGNORED, Option, boolean, not_empty, only
from sdl.errors import SdlError
from sdl.sql import types
from sdl.sql.types import DataType, MapType, Schema, StructType

_LETTERS = "A-Za-z_À-ÖØ-öø-˿Ͱ-ͽͿ-\u1fff\u2c00-\u2fef\u3001-\ud7ff"
PLAIN_NAME = f"[{_LETTERS}][{_LETTERS}0-9.·\u0300-\u036f-]*"
"""A name without a namespace prefix."""
_NAME = f"(?:{PLAIN_NAME}:)?{PLAIN_NAME}"
_ATTRIBUTE = r"""\s+([\w:.-]+)\s*=\s*("[^"<]*"|'[^'<]*')"""


def _element_name(text: str) -> str:
    if not re.fullmatch(_NAME, text):
        raise ValueError("it must be the name of an element, without brackets or a path")
    return text


def _root_tag(text: str) -> str:
    name = _element_name(re.split(r"\s", text)[0])
    if not re.fullmatch(rf"({_ATTRIBUTE})*\s*", text[len(name) :]):
        raise ValueError('it must be a name and any attributes, such as: orders version="1"')
    return text


def _declaration(text: str) -> str:
    if text and not re.fullmatch(rf"(?= version)({_ATTRIBUTE})+\s*", f" {text}"):
        raise ValueError('it must be empty, or like: version="1.0" encoding="UTF-8"')
    return text


def _encoding(text: str) -> str:
    """As the user spells it, since it goes into the declaration."""
    return "utf-8" if options.encoding(text) == "utf-8" else text


class XmlFormat(TextualFormat, frozen=True, kw_only=True):
    name: ClassVar[str] = "xml"
    endings: ClassVar[tuple[str, ...]] = ("xml",)
    option_table: ClassVar[Mapping[str, Option]] = {
        **{key: option for key, option in VALUE_OPTIONS.items() if key != "lineSep"},
        "charset": Option("encoding", _encoding),
        "encoding": Option("encoding", _encoding),
        "rowTag": Option("row_tag", _element_name),
        "rootTag": Option("root_tag", _root_tag),
        "declaration": Option("declaration", _declaration),
        "arrayElementName": Option("item_tag", _element_name),
        "attributePrefix": Option("attribute_prefix"),
        "valueTag": Option("value_tag", not_empty),
        "excludeAttribute": Option("exclude_attributes", boolean),
        "ignoreNamespace": Option("ignore_namespaces", boolean),
        "ignoreSurroundingSpaces": Option("trim", boolean),
        "inferSchema": Option("infer_types", boolean),
        "preferDate": Option("prefer_date", boolean),
        "nullValue": Option("null_value"),
        "treatEmptyValuesAsNulls": Option("empty_as_null", boolean),
        "decimalSeparator": CsvFormat.option_table["decimalSeparator"],
        "thousandsSeparator": CsvFormat.option_table["thousandsSeparator"],
        "indent": IGNORED,
        "prefersDecimal": only("false", hint="declare a `schema`"),
        "rowValidationXSDPath": only(hint="declare a `schema`, and check the rows with `constraints`"),
        "validateName": only("true"),
        "wildcardColName": only(hint="declare the element as a string to get the XML inside it"),
    }

    row_tag: str = "ROW"
    root_tag: str = "ROWS"
    declaration: str | None = None
    item_tag: str = "item"
    attribute_prefix: str = "_"
    value_tag: str = "_VALUE"
    exclude_attributes: bool = False
    ignore_namespaces: bool | None = None
    """None is false, but refuses a declared column that only a prefix keeps empty."""
    trim: bool = False
    infer_types: bool = True
    prefer_date: bool = True
    null_value: str | None = None
    empty_as_null: bool = False

    @classmethod
    def from_options(cls, given: Mapping[str, str]) -> Self:
        xml = super().from_options(given)
        options.check_separators(xml.decimal_separator, xml.thousands_separator, given)
        return xml

    def attribute_of(self, name: str, data_type: DataType) -> str | None:
        """The attribute that a field is written as, if any."""
        bare = name.removeprefix(self.attribute_prefix)
        fits = bare != name and name != self.value_tag and not types.is_nested(data_type)
        return bare if fits and re.fullmatch(_NAME, bare) and not bare.startswith("xmlns") else None

    def _holds(self, data_type: DataType) -> bool:
        has_names = not isinstance(data_type, MapType) or data_type.key == types.STRING
        return has_names and super()._holds(data_type)

    def check_writable(self, schema: Schema) -> None:
        super().check_writable(schema)
        for tag in (self.root_tag.split()[0], self.row_tag, self.item_tag):
            self._check_name(tag)
        if self.root_tag.split()[0] == self.row_tag:
            raise SdlError(f'`rootTag` and `rowTag` are both "{self.row_tag}"', hint="rename one")
        if self.declaration is not None:
            stated = dict(re.findall(_ATTRIBUTE, f" {self.declaration}")).get("encoding", '"utf-8"')
            if stated[1:-1].lower() != self.encoding.lower():
                hint = "remove `declaration`, or make the two agree"
                raise SdlError(
                    f"the option `declaration` does not name the encoding {self.encoding}", hint=hint
                )

    def _check_names(self, struct: StructType) -> None:
        super()._check_names(struct)
        for field in struct:
            if field.name != self.value_tag:
                self._check_name(self.attribute_of(field.name, field.type) or field.name)

    def _check_name(self, name: str) -> None:
        if not re.fullmatch(_NAME, name):
            raise SdlError(f'XML allows no element named "{name}"', hint="rename the column")
        prefix, _, local = name.partition(":")
        if local and prefix != "xml" and f"xmlns:{prefix}" not in dict(re.findall(_ATTRIBUTE, self.root_tag)):
            hint = f"rename it, or set the option `rootTag` to: {self.root_tag} xmlns:{prefix}='<its URI>'"
            raise SdlError(f'the namespace of "{name}" is not declared', hint=hint)
