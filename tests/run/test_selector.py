import pytest

from sdl.errors import SdlError
from sdl.run.selector import select

GRAPH = {
    "load1": ("a", "b"),
    "left": ("b", "c"),
    "right": ("b", "d"),
    "last": ("c", "e"),
    "Other22": ("x", "y"),
}


@pytest.fixture
def dag(workspace):
    layers = {"b": "staging", "y": "staging", "c": "core", "d": "core"}
    feeds = {"load1": "download", "Other22": "download-more", "left": "Compute", "right": "compute"}
    lines = [
        f"dataObjects.{id} {{ type = CsvFileDataObject, path = {id}, metadata.layer = {layers.get(id, 'null')} }}"
        for id in "abcdexy"
    ]
    lines += [
        f"actions.{id} {{ type = CopyAction, inputId = {source}, outputId = {target}\n"
        f"  metadata {{ name = The {id}, feed = {feeds.get(id, 'null')} }} }}"
        for id, (source, target) in GRAPH.items()
    ]
    workspace.config("\n".join(lines))
    return workspace.load().pipeline.dag


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        ("download", "load1"),
        ("DOWNLOAD.*", "load1 Other22"),
        (".*", "load1 left right Other22"),
        ("download|compute", "load1 left right"),
        ("download,|compute", "load1 left right"),
        ("download, feeds:compute", "load1 left right"),
        ("compute,&ids:l.*", "left"),
        ("ids:.*,-compute", "load1 last Other22"),
        ("-compute,compute", "left right"),
        ("names:the right", "right"),
        (r"ids:\D+", "left right last"),
        (r"ids:\D+\d{2,3}", "Other22"),
        ("layers:staging", "load1 Other22"),
        ("startFromActionIds:load1", "load1 left right last"),
        ("endwithactionids:last", "load1 left last"),
        ("startFromDataObjectIds:b", "left right last"),
        ("endWithDataObjectIds:e,-layers:staging", "left last"),
    ],
)
def test_selection(dag, selector, expected):
    assert list(select(dag, selector).actions) == expected.split()


@pytest.mark.parametrize(
    ("selector", "message"),
    [
        ("down", "the feeds are Compute, compute, download, download-more"),
        ("", "matches no action"),
        ("feed:download", 'did you mean "feeds"'),
        ("*", "to match anything, write .*"),
    ],
)
def test_a_bad_selector_says_what_there_is(dag, selector, message):
    with pytest.raises(SdlError) as caught:
        select(dag, selector)
    assert message in str(caught.value)
