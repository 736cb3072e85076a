"""The sections, entities and variables of one file, for an editor's outline."""

from lsprotocol.types import DocumentSymbol, SymbolKind

from sdl.hocon.combine import KeyPath
from sdl.lsp.outline import Outline
from sdl.lsp.positions import Lines
from sdl.lsp.slots import TOP_SHAPES, Slot

_KINDS = {
    "connections": SymbolKind.Interface,
    "dataObjects": SymbolKind.Struct,
    "actions": SymbolKind.Function,
    "handlers": SymbolKind.Event,
    "jobs": SymbolKind.Class,
}


def symbols(root: Slot, outline: Outline, lines: Lines) -> list[DocumentSymbol]:
    top: list[DocumentSymbol] = []
    children: dict[KeyPath, list[DocumentSymbol]] = {}
    for field in sorted(outline.fields, key=lambda field: field.places[0][1]):
        named = [(path, span) for path, span in field.named() if len(path) <= 2]
        if not named:
            continue
        path, span = named[-1]
        slot = root.at(path)
        if slot.entity:
            kind, detail = _KINDS[path[0]], slot.block.label if slot.block else None
        else:
            kind, detail = SymbolKind.Namespace if path[-1] in TOP_SHAPES else SymbolKind.Variable, None
        own = children[path] = []
        whole, name = (
            lines.range(field.places[0][1], max(field.end, span.end)),
            ".".join(field.keys[: len(named)]),
        )
        symbol = DocumentSymbol(
            name.strip() or '""', kind, whole, lines.range(span.start, span.end), detail, children=own
        )
        children.get(field.block.path or (), top).append(symbol)
    return top
