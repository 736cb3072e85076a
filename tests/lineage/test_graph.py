from itertools import combinations
from xml.etree import ElementTree

from hypothesis import given, settings
from hypothesis import strategies as st

from sdl.lineage.drawing import as_mermaid, as_svg
from sdl.lineage.graph import Edge, Graph, Node
from sdl.lineage.layout import layout_of
from tests.lineage.projects import copy, join, source, table, target

CONFIG = (
    source("end", extra='metadata.description = "<script>&\\u0001"')
    + source("spare")
    + table("b")
    + join("end, a", "b", "select * from a", "recursiveInputIds = [b]")
    + target("a", 'rejectsId = bad, constraints = [{ name = c, expression = "x > 0" }]')
    + target("bad")
    + copy("end", "a")
)


def test_text_and_selector(workspace):
    workspace.config(CONFIG)
    first = "end -> [to-a] -> a, bad (rejects)\n"
    assert workspace.sdl("graph").stdout == first + "end, a, b (recursive) -> [to-b] -> b\nspare (unused)\n"
    assert workspace.sdl("graph", "ids:to-a").stdout == first
    assert workspace.sdl("graph", "absent").status == 2


def test_mermaid(workspace):
    workspace.config(CONFIG)
    assert workspace.sdl("graph", "ids:to-a", "--format", "mermaid").stdout.split("\n  ") == [
        "flowchart LR",
        'n0["end"]',
        'n1(["to-a"])',
        'n2["a"]',
        'n3["bad"]',
        "n0 --> n1",
        "n1 --> n2",
        "n1 -. rejects .-> n3\n",
    ]
    assert '["#95;#95;a_b#34;#60;"]' in as_mermaid(Graph([Node("x", '__a_b"<', False, "T", None)], []))


def test_svg_is_xml_whatever_the_texts(workspace):
    workspace.config(CONFIG)
    texts = [
        element.text
        for element in ElementTree.fromstring(workspace.sdl("graph", "--format", "svg").stdout).iter()
    ]
    assert {"to-b", "spare", "DataObject~end: <script>& "} <= set(texts)
    ElementTree.fromstring(as_svg(Graph([], [])))


def graph(count, pairs):
    nodes = [Node(str(number), "n" * (number % 9), False, "T", None) for number in range(count)]
    return Graph(
        nodes, [Edge(str(min(pair)), str(max(pair)), "read") for pair in pairs if pair[0] != pair[1]]
    )


@settings(max_examples=40)
@given(st.sets(st.tuples(st.integers(0, 14), st.integers(0, 14)), max_size=30))
def test_boxes_stand_apart_and_lines_run_rightwards_past_them(pairs):
    boxes, lines, width, height = layout_of(graph(15, pairs))
    for a, b in combinations(boxes, 2):
        assert a.x + a.width < b.x or b.x + b.width < a.x or abs(a.y - b.y) > a.height
    assert all(0 < box.x < width - box.width and 0 < box.y < height - box.height for box in boxes)
    for line in lines:
        assert [x for x, _ in line.points] == sorted(x for x, _ in line.points)
        assert not any(b.x == x and b.y <= y <= b.y + b.height for x, y in line.points[1:-1] for b in boxes)


def test_long_edges_cost_no_more_than_the_nodes_allow():
    pairs = [(n, n + 1) for n in range(599)] + [(n, 599) for n in range(598)]
    assert sum(len(line.points) for line in layout_of(graph(600, pairs)).lines) < 50 * 600
