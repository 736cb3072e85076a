"""What an XSD and the files that it names define at their top level."""

from pathlib import Path

from sdl.dataobjects.schema_files.documents import Element, linked_file, read_xml
from sdl.errors import SdlError, did_you_mean

XS = "http://www.w3.org/2001/XMLSchema"
_KINDS = {"complexType": "type", "simpleType": "type"}


def children(element: Element, *tags: str) -> list[Element]:
    return [child for child in element.children if child.namespace == XS and child.tag in tags]


def qualified(element: Element, attribute: str) -> tuple[str, str]:
    """The namespace and the name that an attribute refers to."""
    if attribute not in element.attributes:
        raise element.error(f'<{element.tag}> lacks "{attribute}"')
    prefix, _, name = element.attributes[attribute].strip().rpartition(":")
    if prefix and prefix not in element.prefixes:
        raise element.error(f'the prefix "{prefix}" is not declared')
    return element.prefixes.get(prefix, ""), name


class Definitions:
    def __init__(self, path: Path) -> None:
        self.roots: list[Element] = []
        """The elements that a document may start with."""
        self._found: dict[tuple[str, str, str], Element] = {}
        self._namespaces: dict[Path, str] = {}
        self._loaded: set[Path] = set()
        self._unread: dict[str, SdlError] = {}
        """By namespace. An import that cannot be read only matters once something in it is needed."""
        self._load(path, "", is_own=True)

    def _load(self, path: Path, namespace: str, is_own: bool) -> None:
        if path.resolve() in self._loaded:
            return
        self._loaded.add(path.resolve())
        schema = read_xml(path)
        if (schema.namespace, schema.tag) != (XS, "schema"):
            raise schema.error(f"an XSD starts with <xs:schema>, not with <{schema.tag}>")
        namespace = self._namespaces[path] = schema.attributes.get("targetNamespace", namespace)
        for child in children(schema, "redefine", "override"):
            raise child.error(f"<{child.tag}> is not supported", "put the changed definitions in place")
        for child in children(schema, "include"):
            self._load(linked_file(child.attributes.get("schemaLocation", ""), path), namespace, is_own)
        for child in children(schema, "import"):
            try:
                if location := child.attributes.get("schemaLocation"):
                    self._load(linked_file(location, path), "", is_own=False)
            except SdlError as error:
                self._unread[child.attributes.get("namespace", "")] = error
        for child in children(schema, "element", "attribute", "group", "attributeGroup", *_KINDS):
            self._found[_KINDS.get(child.tag, child.tag), namespace, child.attributes.get("name", "")] = child
            if is_own and child.tag == "element":
                self.roots.append(child)

    def find(self, kind: str, element: Element, attribute: str) -> Element:
        namespace, name = qualified(element, attribute)
        # An included file without a namespace takes on that of the file that includes it.
        for candidate in (namespace, namespace or self._namespaces[element.path]):
            if found := self._found.get((kind, candidate, name)):
                return found
        if namespace in self._unread:
            raise self._unread[namespace]
        names = [key[2] for key in self._found if key[0] == kind]
        hint = "it is in another namespace" if name in names else did_you_mean(name, names)
        raise element.error(f'the {kind} "{element.attributes[attribute]}" is not defined', hint)

    def substitutes(self) -> dict[int, list[Element]]:
        """The elements that may stand in the place of another, by that one's identity."""
        groups: dict[int, list[Element]] = {}
        for element in self._found.values():
            if "substitutionGroup" in element.attributes:
                try:
                    groups.setdefault(id(self.find("element", element, "substitutionGroup")), []).append(
                        element
                    )
                except SdlError:  # Then nothing can refer to that element either.
                    continue
        return groups
