"""A graph as text, Mermaid or SVG."""

import re
from collections import defaultdict
from html import escape
from itertools import pairwise

from sdl.lineage.graph import Graph
from sdl.lineage.layout import Box, Line, layout_of

_NOT_IN_XML = re.compile(r"[^\t\n\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_STYLE = """
text { font: 12px ui-monospace, Menlo, Consolas, monospace; fill: #1f2328; text-anchor: middle }
text.type { font-size: 10px; fill: #59636e }
.paper { fill: #fff }
.object rect { fill: #f6f8fa; stroke: #818b98 }
.action rect { fill: #ddf4ff; stroke: #0969da }
.edge { fill: none; stroke: #818b98; marker-end: url(#arrow) }
.rejects, .recursive { stroke-dasharray: 4 3 }
@media (prefers-color-scheme: dark) {
  text { fill: #f0f6fc }
  text.type { fill: #9198a1 }
  .paper { fill: #0d1117 }
  .object rect { fill: #151b23 }
  .action rect { fill: #0c2d6b; stroke: #4493f8 }
}
"""


def as_text(graph: Graph) -> str:
    """A line for each action, after those that it waits for."""
    ids = {node.label: node.id for node in graph.nodes}
    inputs, outputs = defaultdict(list), defaultdict(list)
    for source, target, kind in graph.edges:
        note = "" if kind in ("read", "write") else f" ({kind})"
        if kind in ("read", "recursive"):
            inputs[target].append(ids[source] + note)
        else:
            outputs[source].append(ids[target] + note)
    used = {label for edge in graph.edges for label in edge[:2]}
    lines = [
        f"{', '.join(inputs[node.label])} -> [{node.id}] -> {', '.join(outputs[node.label])}".strip()
        for node in graph.nodes
        if node.is_action
    ]
    lines += [f"{node.id} (unused)" for node in graph.nodes if not node.is_action and node.label not in used]
    return "".join(line + "\n" for line in lines)


def as_mermaid(graph: Graph) -> str:
    """Nodes are numbered, as an ID may be a word of Mermaid's own."""
    names = {node.label: f"n{number}" for number, node in enumerate(graph.nodes)}
    lines = ["flowchart LR"]
    for node in graph.nodes:
        # Mermaid would read two underscores, for one, as Markdown.
        text = re.sub(r"(?<![^\W_])_|_(?![^\W_])|[^\w-]", lambda found: f"#{ord(found[0])};", node.id)
        lines.append(
            f'  {names[node.label]}(["{text}"])' if node.is_action else f'  {names[node.label]}["{text}"]'
        )
    for source, target, kind in graph.edges:
        arrow = "-->" if kind in ("read", "write") else f"-. {kind} .->"
        lines.append(f"  {names[source]} {arrow} {names[target]}")
    return "\n".join(lines) + "\n"


def as_svg(graph: Graph) -> str:
    boxes, lines, width, height = layout_of(graph)
    size = f'width="{width:.0f}" height="{height:.0f}"'
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {width:.0f} {height:.0f}" role="img">',
        f"<title>Data objects and actions</title><style>{_STYLE}</style>",
        '<marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="8" markerHeight="8" '
        'orient="auto"><path d="M0 0L8 4L0 8z" fill="#818b98"/></marker>',
        f'<rect class="paper" {size}/>',
        *map(_path, lines),
        *map(_box, boxes),
    ]
    return "\n".join([*parts, "</svg>\n"])


def _path(line: Line) -> str:
    (x, y), points = line.points[0], line.points
    curves = (
        f"C{(a + c) / 2:.0f} {b:.0f} {(a + c) / 2:.0f} {d:.0f} {c:.0f} {d:.0f}"
        for (a, b), (c, d) in pairwise(points)
    )
    return f'<path class="edge {line.edge.kind}" d="M{x:.0f} {y:.0f}{"".join(curves)}"/>'


def _box(box: Box) -> str:
    node, x, y, width, height = box
    title = escape(
        _NOT_IN_XML.sub(" ", f"{node.label}: {node.description}" if node.description else node.label)
    )
    return (
        f'<g class="{"action" if node.is_action else "object"}" transform="translate({x:.0f} {y:.0f})">'
        f"<title>{title}</title>"
        f'<rect width="{width:.0f}" height="{height:.0f}" rx="{height / 2 if node.is_action else 4:.0f}"/>'
        f'<text x="{width / 2:.0f}" y="18">{escape(node.id)}</text>'
        f'<text class="type" x="{width / 2:.0f}" y="31">{escape(node.type)}</text></g>'
    )
