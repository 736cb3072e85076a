"""Schema files on disk. Nothing is fetched, and no XML entity is expanded."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from sdl.errors import SdlError

_MAX_BYTES = 64 << 20
_URL = re.compile(r"[a-z][a-z0-9+.-]+:|//", re.IGNORECASE)


class Element(NamedTuple):
    namespace: str
    tag: str
    attributes: dict[str, str]
    children: list[Element]
    prefixes: dict[str, str]
    """The namespaces in scope; the default one is under the empty prefix."""
    path: Path
    line: int

    def error(self, problem: str, hint: str | None = None) -> SdlError:
        return SdlError(f"{self.path}, line {self.line}: {problem}", hint=hint)


def linked_file(reference: str, origin: Path) -> Path:
    """The file that another one refers to."""
    if _URL.match(reference):
        hint = "save it beside the schema, and refer to it by a relative path"
        raise SdlError(f'{origin} refers to "{reference}", which is not fetched', hint=hint)
    return origin.parent / unquote(reference)


def _content(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise SdlError(f"{path} does not exist")
        if path.stat().st_size > _MAX_BYTES:
            raise SdlError(f"{path} is larger than {_MAX_BYTES >> 20} MB, which no schema is")
        return path.read_bytes()
    except OSError as error:
        raise SdlError(f"{path} cannot be read: {error.strerror}") from error


def read_json(path: Path) -> Any:
    try:
        return json.loads(_content(path))
    except json.JSONDecodeError as error:
        raise SdlError(f"{path}, line {error.lineno}: invalid JSON: {error.msg.lower()}") from None
    except ValueError as error:
        raise SdlError(f"{path} cannot be read as JSON: {error}") from None


def read_xml(path: Path) -> Element:
    from xml.parsers import expat

    parser = expat.ParserCreate(namespace_separator=" ")
    open_elements = [Element("", "", {}, [], {"xml": "http://www.w3.org/XML/1998/namespace"}, path, 0)]
    declared: dict[str, str] = {}

    def start(name: str, attributes: dict[str, str]) -> None:
        namespace, _, tag = name.rpartition(" ")
        parent = open_elements[-1]
        prefixes = parent.prefixes | declared if declared else parent.prefixes
        declared.clear()
        parent.children.append(
            Element(namespace, tag, attributes, [], prefixes, path, parser.CurrentLineNumber)
        )
        open_elements.append(parent.children[-1])

    def refuse_entity(name: str, *_: object) -> None:
        problem = f'the entity "{name}" is declared, and entities are not expanded'
        raise SdlError(f"{path}, line {parser.CurrentLineNumber}: {problem}", hint="remove the DOCTYPE")

    parser.StartNamespaceDeclHandler = lambda prefix, uri: declared.update({prefix or "": uri or ""})
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: open_elements.pop()
    parser.EntityDeclHandler = refuse_entity
    try:
        parser.Parse(_content(path), True)
    except expat.ExpatError as error:
        raise SdlError(f"{path}, line {error.lineno}: invalid XML: {expat.ErrorString(error.code)}") from None
    except (LookupError, ValueError) as error:
        raise SdlError(f"{path} cannot be decoded: {error}", hint="save it as UTF-8") from None
    return open_elements[0].children[0]
