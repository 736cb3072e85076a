"""The example feed, and single downloads, against HTTP servers on loopback."""

import gzip
import logging
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import sdl


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.routes = {}
        self.requests = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, request, client_address):
        """A client that has timed out is gone by the time of the answer."""

    def serve(self, path, body=b"", status=200, before=lambda: None, **headers):
        self.routes[path] = (status, {"Content-Length": len(body), **headers}, body, before)
        return self.url + path


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        status, headers, body, before = self.server.routes[self.path.partition("?")[0]]
        before()
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def start_server():
    servers = []
    yield lambda: servers.append(Server()) or servers[-1]
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def server(start_server):
    return start_server()


def serve_example(workspace, server, **options):
    workspace.sdl("new", ".")
    samples = {"airports": "airports.csv.sample", "departures": "departures.json.sample"}
    return [
        f"-Dsources.{name}={server.serve(f'/{name}', (workspace.root / 'feeds/samples' / file).read_bytes(), **options)}"
        for name, file in samples.items()
    ]


def download(workspace, url, extra=""):
    workspace.write("dst/result.csv", "old\n1\n")
    workspace.config(f"""
        dataObjects.api {{ type = WebserviceFileDataObject, url = "{url}"\n {extra} }}
        dataObjects.dst {{ type = CsvFileDataObject, path = dst }}
        actions.get {{ type = FileTransferAction, inputId = api, outputId = dst }}
    """)


@pytest.mark.parametrize("selector", ["download", "download,compute"])
def test_the_example_asks_for_each_url_once(workspace, server, selector):
    workspace.run(selector, *serve_example(workspace, server))
    assert sorted(path for path, _ in server.requests) == ["/airports", "/departures"]
    assert (workspace.root / "data/stg-airports/result.csv").read_bytes() == server.routes["/airports"][2]


def test_init_finds_a_misspelt_column_of_a_download(workspace, server):
    overrides = serve_example(workspace, server)
    compute = workspace.root / "feeds/compute.conf"
    compute.write_text(compute.read_text().replace("select ident,", "select idnet,"))
    before = workspace.snapshot()
    assert 'did you mean "ident"' in workspace.run("download,compute", *overrides, status=3)
    assert workspace.snapshot() == before


def test_independent_downloads_run_at_the_same_time(workspace, server):
    both_arrived = threading.Barrier(2, timeout=20)
    workspace.run("download", *serve_example(workspace, server, before=both_arrived.wait))
    assert not both_arrived.broken


@pytest.mark.parametrize(
    ("response", "message"),
    [
        ({"status": 400}, "HTTP 400"),
        ({"body": b"x" * 60, "Content-Length": 100}, "received 60 bytes, expected 100"),
        ({"body": gzip.compress(b"a\n2\n")[:-9], "Content-Encoding": "gzip"}, "ended before"),
        ({"body": b"a\n2\n", "status": 206}, "HTTP 206"),
        ({"status": 302, "Location": "/data"}, "redirects"),
        ({"before": lambda: threading.Event().wait(1)}, "timed out"),
    ],
)
def test_a_failed_download_publishes_and_reveals_nothing(workspace, server, response, message):
    download(workspace, server.serve("/data", **response) + "?apikey=s3cr3t", "timeouts.readTimeoutMs = 500")
    output = workspace.run(status=1)
    assert message in output
    assert workspace.rows("dst") == [("1",)]
    assert "s3cr3t" not in output + str([v for k, v in workspace.snapshot().items() if k.startswith(".sdl")])


def test_prepare_finds_a_server_that_is_down(workspace):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        download(workspace, f"http://127.0.0.1:{closed.getsockname()[1]}/data")
        assert "(DataObject~api) cannot connect to 127.0.0.1" in workspace.run(status=3)


def test_headers_follow_a_redirect_to_the_same_server_only(workspace, server, start_server):
    other = start_server()
    server.serve("/second", status=307, Location=other.serve("/data", b"a\n2\n"))
    download(
        workspace, server.serve("/first", status=301, Location="/second"), "additionalHeaders.X-Key = abc"
    )
    workspace.run()
    assert [headers["X-Key"] for _, headers in server.requests + other.requests] == ["abc", "abc", None]
    assert workspace.rows("dst") == [("2",)]


def test_a_compressed_transfer_is_stored_plain(workspace, server):
    body = gzip.compress(b"a\n") + gzip.compress(b"2\n")
    url = server.serve("/data", body, **{"Content-Encoding": "gzip"})
    download(workspace, url, 'additionalHeaders.accept-encoding = "gzip, br"')
    workspace.run()
    assert server.requests[0][1].get_all("Accept-Encoding") == ["gzip"]
    assert workspace.rows("dst") == [("2",)]


def test_a_program_that_logs_everything_learns_no_credential(workspace, server, caplog, monkeypatch):
    monkeypatch.setenv("BOT", "hidden one")
    server.serve("/bothidden%20one", status=400)
    download(workspace, server.url.replace("//", "//bob:hidden-2@") + "/bot###ENV#BOT###?key=hidden-3")
    with caplog.at_level(logging.INFO), pytest.raises(sdl.RunFailed) as caught:
        workspace.load().run("ids:get")
    assert "HTTP Request" in caplog.text
    result = caught.value.result
    assert "hidden" not in f"{caplog.text} {caught.value.problems} {result} {result.root_cause()}"


def test_a_target_may_not_hold_the_file_of_a_url(workspace):
    download(workspace, "file:dst/result.csv")
    assert "holds the data of DataObject~api" in workspace.run(status=2)
