import gzip
import threading

import pytest

from tests.servers.http import Reply


@pytest.fixture
def upload(workspace):
    def define(url, api="", source="", action=""):
        workspace.config(f"""
            dataObjects.src {{ type = RawFileDataObject, path = src\n {source} }}
            dataObjects.api {{ type = WebserviceFileDataObject, url = "{url}", retry.delay = 1ms\n {api} }}
            actions.send {{
              type = FileTransferAction, inputId = src, outputId = api, retry {{ attempts = 2, delay = 1ms }}
              {action}
            }}
        """)

    workspace.write("src/a.csv", "a\n1\n")
    return define


def test_each_file_is_one_request_of_its_type(workspace, upload, server):
    files = {
        "b.txt": b'{\n"a": 1\n}',
        "c.json": b'{"a": 1}\n{"a": 2}\n',
        "d.csv.gz": gzip.compress(b"a"),
        "e": b"\0",
    }
    for name, content in files.items():
        workspace.write(f"src/{name}", content)
    upload(server.serve("/in", Reply(status=201)), "authMode { type = TokenAuthMode, token = hush }")
    workspace.run("ids:send", "--test", "dry-run")
    assert server.requests == []
    workspace.run()
    assert [request.body for request in server.requests] == [b"a\n1\n", *files.values()]
    kinds = [
        "text/csv",
        "application/json",
        "application/x-ndjson",
        "application/gzip",
        "application/octet-stream",
    ]
    assert [request.headers["Content-Type"] for request in server.requests] == kinds
    assert {(r.method, r.headers["Authorization"]) for r in server.requests} == {("POST", "Bearer hush")}


@pytest.mark.parametrize(
    ("settings", "first", "requests"),
    [
        ("", Reply(status=500), 1),
        ("", Reply(status=None), 1),
        ("", Reply(status=503), 1),
        ("", Reply(status=302, headers={"Location": "/in"}), 1),
        ("", Reply(status=429), 2),
        ("", Reply(status=503, headers={"Retry-After": "0"}), 2),
        ("", Reply(status=307, headers={"Location": "/in"}), 2),
        ("retry.repeatPost = true", Reply(status=None), 2),
        ('writeMethod = PUT, mimeType = "text/x-own"', Reply(status=500), 2),
    ],
)
def test_a_post_is_repeated_only_if_it_cannot_have_arrived(
    workspace, upload, server, settings, first, requests
):
    upload(server.serve("/in", first, ""), settings)
    workspace.run(status=0 if requests == 2 else 1)
    sent = ("PUT", "text/x-own") if "PUT" in settings else ("POST", "text/csv")
    assert [(r.method, r.headers["Content-Type"], r.body) for r in server.requests] == [
        (*sent, b"a\n1\n")
    ] * requests


def test_another_try_of_the_action_does_not_repeat_the_files_that_were_sent(workspace, upload, server):
    workspace.write("src/b.csv", "b\n")
    upload(server.serve("/in", "", Reply(status=429)))
    assert "1 of 2 files were sent" in workspace.run(status=1)
    assert [request.body for request in server.requests].count(b"a\n1\n") == 1
    server.requests.clear()
    server.serve("/in", "", *[Reply(status=429)] * 4, "")
    workspace.run()
    assert [request.body for request in server.requests] == [b"a\n1\n", *[b"b\n"] * 5]


def test_only_new_files_are_sent_even_of_one_name(workspace, upload, server):
    (workspace.root / "src/a.csv").unlink()
    upload(
        server.serve("/in", ""),
        source="partitions = [p]",
        action="executionMode.type = DataObjectStateIncrementalMode",
    )
    for batch in ("12", "3"):
        for value in batch:
            workspace.write(f"src/p={value}/a.csv", value)
        workspace.run()
    assert [request.body for request in server.requests] == [b"1", b"2", b"3"]


def test_prepare_sends_no_data(workspace, upload, server, closed_port):
    upload(f"http://127.0.0.1:{closed_port}/in")
    assert "cannot connect" in workspace.run(status=3)
    upload(f"{server.url}/in")
    assert "nothing at this path" in workspace.run("ids:send", "--test", "dry-run")
    server.serve("/in", "")
    server.probe_status = 401
    assert "login was refused" in workspace.run(status=3)
    assert server.requests == []


def test_a_timeout_of_the_action_does_not_repeat_a_post(workspace, upload, server):
    has_failed = threading.Event()
    upload(server.serve("/in", lambda _: has_failed.wait(120) and ""), action="timeout = 500ms")
    assert "within its timeout" in workspace.sdl("run", "-f", "ids:.*").output  # In init, on a busy machine.
    has_failed.set()
    assert len(server.requests) <= 1
