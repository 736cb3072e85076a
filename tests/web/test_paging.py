import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sdl.config.model import Text
from sdl.dataobjects.web.json_path import JsonPath
from tests.servers.http import Reply

JSON = "JsonFileDataObject"
REGEX = r'pagingLinkRegex = """"next": *"([^"]+)["]"""'
HEADER, LINK = "pagingLinkHeader = true", "pagingCursor.path = meta.next"


def pages(links):
    """From each page's number to its link, which it gives in the body and in the header."""

    def answer(request):
        link = links.get(number := int(request.query.get("page", 1)))
        body = json.dumps({"items": [{"id": number}], "meta": {"next": link}})
        header = {"Link": f'<?page=1>; rel="first", <{link}>; rel="next last"'} if link else {}
        return Reply(body.replace("/", "\\/").replace("&", "\\u0026"), headers=header)

    return answer


@pytest.mark.parametrize("paging", [REGEX, HEADER, LINK])
def test_each_page_is_a_file(workspace, feed, server, paging):
    feed.download(
        server.serve("/data", pages({1: f"{server.url}/data?a=b;c,d&page=2", 2: "?page=3"})), paging, JSON
    )
    workspace.run()
    assert workspace.data_files("dst") == ["result-0.json", "result-1.json", "result-2.json"]
    assert [request.target for request in server.requests] == [
        "/data",
        "/data?a=b;c,d&page=2",
        "/data?page=3",
    ]


def test_pages_without_an_ending_stay_apart(workspace, feed, server):
    feed.download(server.serve("/data", pages({1: "?page=2"})), HEADER, "RawFileDataObject")
    workspace.run()
    assert workspace.data_files("dst") == ["result-0", "result-1"]


@pytest.mark.parametrize("paging", [REGEX, HEADER, LINK])
@pytest.mark.parametrize(
    ("links", "ids"),
    [({1: "?page=2", 2: "?page=2"}, [1, 2]), ({1: "?page=1"}, [1]), ({1: "?page=2", 2: "?page=1"}, [1, 2])],
    ids=["itself", "itself by another URL", "the first"],
)
def test_a_repeated_link_ends_without_duplicates(workspace, feed, server, paging, links, ids):
    feed.copy(server.serve("/data", pages(links)), f"recordsPath = items, {paging}")
    workspace.run()
    assert workspace.rows("dst") == [(id,) for id in ids]
    assert len(server.requests) <= 3


def test_a_link_to_another_host_gets_no_credentials(workspace, feed, server, other_server):
    other = other_server.serve("/data", pages({2: f"{server.url}/data?page=3"}))
    url = server.serve("/data", pages({1: f"{other}?page=2"}))
    login = "additionalHeaders.X-Key = abc, authMode { type = TokenAuthMode, token = hush }"
    feed.download(f"{url}?key=hush", f"{HEADER}, {login}", JSON)
    workspace.run()
    assert [request.headers["Authorization"] for request in server.requests] == ["Bearer hush"] * 2
    [foreign] = other_server.requests
    assert (foreign.headers["Authorization"], foreign.headers["X-Key"], foreign.query) == (
        None,
        None,
        {"page": "2"},
    )


def test_a_link_cannot_name_a_local_file(workspace, feed, server):
    file = workspace.write("private.json", "{}")
    feed.download(server.serve("/data", pages({1: file.as_uri()})), LINK, JSON)
    assert "no HTTP URL" in workspace.run(status=1)


def test_a_cursor_stays_one_value(workspace, feed, server):
    odd = "a+b &c=d#/ü%20"
    answers = [
        {"items": [], "next": odd},
        {"items": [{"id": 1}], "next": 12345678901234567890},
        {"items": [{"id": 2}]},
    ]
    url = server.serve("/data", *answers) + "?q=a%20b,c&after=0"
    feed.copy(url, "recordsPath = items, pagingCursor { path = next, parameter = after }")
    workspace.run()
    assert [request.query["after"] for request in server.requests] == ["0", odd, "12345678901234567890"]
    assert all(request.target.startswith("/data?q=a%20b,c&after=") for request in server.requests)
    assert workspace.rows("dst") == [(1,), (2,)]


def test_a_misspelt_cursor_is_pointed_out(workspace, feed, server):
    feed.download(server.serve("/data", pages({1: "?page=2"})), "pagingCursor.path = meta.nxet", JSON)
    assert 'did you mean "next"' in workspace.run()


def test_endless_paging_is_refused(workspace, feed, server):
    def endless(request):
        number = int(request.query.get("page", 1))
        return {"items": [{"id": number}] if number < 3 else [], "next": number + 1, "more": number < 2}

    url, paging = (
        server.serve("/data", endless),
        "recordsPath = items, pagingCursor { path = next, parameter = page }",
    )
    feed.copy(url, f"{paging}, maxPages = 5")
    assert "has more than 5 pages" in workspace.run(status=1)
    feed.copy(url, paging)
    assert "1,000 empty or repeated pages in a row" in workspace.run(status=1)
    assert workspace.data_files("dst") == []
    feed.copy(url, f"{paging}, pagingCursor.hasMorePath = more")
    workspace.run()
    assert workspace.rows("dst") == [(1,), (2,)]


def test_a_failed_page_publishes_none(workspace, feed, server):
    feed.download(server.serve("/data", pages({1: "?page=2"}), "<html>Oops</html>"), REGEX, JSON)
    assert "page=*** gave an HTML page" in workspace.run(status=1)
    assert workspace.data_files("dst") == []


KEYS = st.text(st.characters(exclude_characters="'", exclude_categories=["Cs"]), max_size=4)
VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
)


@given(st.lists(KEYS | st.integers(0, 2), max_size=4), VALUES, VALUES)
def test_a_path_finds_its_value_among_others(steps, value, other):
    document = value
    for step in reversed(steps):
        document = (
            [other] * step + [document] if isinstance(step, int) else {step + "x": other, step: document}
        )
    text = "$" + "".join(
        f"[{s}]" if isinstance(s, int) else f".{s}" if s.isalnum() else f"['{s}']" for s in steps
    )
    assert json.loads(JsonPath.parse(Text(text), None).find(json.dumps(document).encode())) == value


def test_more_pages_without_a_cursor_are_not_taken_for_the_end(workspace, feed, server):
    url = server.serve("/data", {"items": [{"id": 1}], "next": None, "more": True})
    feed.copy(url, "recordsPath = items, pagingCursor { path = next, parameter = page, hasMorePath = more }")
    assert 'there are more pages, but "next" is empty' in workspace.run(status=3)


@pytest.mark.parametrize(("last", "status"), [({"error": "quota"}, 1), ({"errors": [], "items": []}, 0)])
def test_an_error_with_the_status_200_is_no_last_page(workspace, feed, server, last, status):
    feed.download(server.serve("/data", pages({1: "?page=2"}), last), REGEX, JSON)
    assert ("an error in the place of a page" in workspace.run(status=status)) == bool(status)
    assert len(workspace.data_files("dst")) == (0 if status else 2)
