"""The example feed, and single downloads."""

import gzip
import io
import json
import logging
import lzma
import threading
import zipfile

import pytest

import sdl
from tests.servers.http import Reply

UNFRAMED = {"Content-Length": None}
HTML = "\n<!DOCTYPE html>\n<html><body>Down for maintenance</body></html>"


def serve_example(workspace, server, before=lambda: None):
    def sample(request):
        before()
        return next((workspace.root / "feeds/samples").glob(f"{request.path[1:]}.*")).read_bytes()

    workspace.sdl("new", ".")
    return [f"-Dsources.{name}={server.serve(f'/{name}', sample)}" for name in ("airports", "departures")]


def zipped(content):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("data.csv", content)
    return packed.getvalue()


@pytest.mark.parametrize(
    ("selector", "head"), [("download", 200), ("download,compute", 200), ("download", 405)]
)
def test_the_example_asks_for_each_url_once(workspace, server, selector, head):
    server.probe_status = head
    workspace.run(selector, *serve_example(workspace, server))
    assert sorted(request.path for request in server.requests) == ["/airports", "/departures"]
    stored = workspace.root / "data/stg-airports/result.csv"
    assert stored.read_bytes() == (workspace.root / "feeds/samples/airports.csv.sample").read_bytes()


def test_init_finds_a_misspelt_column_of_a_download(workspace, server):
    overrides = serve_example(workspace, server)
    compute = workspace.root / "feeds/compute.conf"
    compute.write_text(compute.read_text().replace("select ident,", "select idnet,"))
    assert 'did you mean "ident"' in workspace.run("download,compute", *overrides, status=3)
    assert not (workspace.root / "data").exists()


def test_init_takes_no_columns_from_an_error_page(workspace, server):
    overrides = serve_example(workspace, server)
    server.serve("/airports", HTML)
    assert "gave an HTML page, where CSV" in workspace.run("download,compute", *overrides, status=3)


@pytest.mark.parametrize(
    "declared",
    [
        'schema = "id int, name string"',
        'schemaMin = "id string, name string"',
        'schema = "id int, name string", csvOptions.header = false',
    ],
)
def test_an_error_in_plain_text_does_not_replace_declared_csv(workspace, feed, server, declared):
    good = "Name;ID;more\nann;1;x\n" if "header" not in declared else "1,ann\n"
    url = server.serve("/data", gzip.compress(good.encode()), "Down for maintenance\n")
    feed.download(url, target=f"CsvFileDataObject, {declared}")
    workspace.run()
    output = workspace.run(status=1)
    assert url in output and "may have sent an error" in output
    assert workspace.data_files("dst") == ["result.csv.gz"]


def test_independent_downloads_run_at_the_same_time(workspace, server):
    both_arrived = threading.Barrier(2, timeout=20)
    workspace.run("download", *serve_example(workspace, server, before=both_arrived.wait))
    assert not both_arrived.broken


@pytest.mark.parametrize(
    ("kind", "answer", "message"),
    [
        (
            "Csv",
            Reply({"error": {"message": "s3cr3t is no key"}}, 400),
            'HTTP 400 Bad Request: "*** is no key"',
        ),
        (
            "Csv",
            Reply(b"x" * 60, headers={"Content-Length": 100}),
            "received 60 bytes, expected 100) (4 attempts)",
        ),
        (
            "Csv",
            Reply(b"4\r\na\n2\n\r\n", headers={**UNFRAMED, "Transfer-Encoding": "chunked"}),
            "incomplete chunked",
        ),
        ("Csv", Reply(gzip.compress(b"a\n2\n")[:-9], headers={"Content-Encoding": "gzip"}), "ended before"),
        ("Csv", Reply(gzip.compress(b"a\n2\n" * 9999)[:-9], headers=UNFRAMED), "breaks off"),
        ("Csv", Reply(b"", headers=UNFRAMED), "breaks off"),
        ("Csv", Reply(b"a\n2\n", 206), "HTTP 206"),
        ("Csv", Reply(status=302, headers={"Location": "/data"}), "redirects"),
        ("Csv", HTML, "gave an HTML page, where CSV was expected"),
        ("Csv", gzip.compress(b"<h1>Oops</h1>"), "an HTML page"),
        ("Csv", {"error": "quota"}, "gave JSON, where CSV"),
        ("Json", Reply('{"a": [{"b": 1}', headers=UNFRAMED), "breaks off (4 attempts)"),
        ("Json", '[{"a": 1}, {"a"', "JSON that breaks off"),
        ("Json", "\ufeff" + HTML, "an HTML page, where JSON"),
        ("Json", "Too many requests", "no JSON object"),
        ("Parquet", HTML, "an HTML page, where PARQUET"),
        ("Parquet", "Down for maintenance", "other data, where PARQUET"),
        ("Parquet", Reply(b"PAR1\x15\x04", headers=UNFRAMED), "breaks off"),
        ("Avro", "", "an empty body, where AVRO"),
        ("Excel", "Down for maintenance", "other data, where EXCEL"),
        ("Xml", "Down for maintenance", "plain text, where XML"),
        ("Xml", Reply('<?xml version="1.0"?><all><ROW/>', headers=UNFRAMED), "breaks off"),
        ("Csv", [{"error": "quota"}], "gave JSON, where CSV"),
        ("Csv", b"\xd0\xcf\x11\xe0", "binary data, where CSV"),
    ],
)
def test_a_failed_download_publishes_and_reveals_nothing(workspace, feed, server, kind, answer, message):
    old = workspace.write(f"dst/old.{kind.lower()}", "old")
    feed.download(server.serve("/data", answer) + "?apikey=s3cr3t", target=f"{kind}FileDataObject")
    output = workspace.run(status=1)
    assert message in output
    assert workspace.data_files("dst") == [old.name]
    assert "s3cr3t" not in output + str([v for k, v in workspace.snapshot().items() if k.startswith(".sdl")])


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("Raw", HTML),
        ("Csv", "<TICKER>,<DATE>\nA,1\n"),
        ("Json", '{"a": NaN}\n{"a": "<html>"}\n'),
        ("Json", "[]"),
        ("Xml", '<?xml version="1.0"?>\n<!-- <b> --><all a="1"><ROW/></all>\n<!-- end -->'),
        ("Xml", '<?xml version="1.0"?><all a="1"/>'),
    ],
)
def test_what_only_resembles_a_failure_is_stored(workspace, feed, server, kind, body):
    reply = Reply(body, headers={**UNFRAMED, "Content-Type": "text/html"})
    feed.download(server.serve("/data", reply), target=f"{kind}FileDataObject")
    workspace.run()
    [name] = workspace.data_files("dst")
    assert (workspace.root / "dst" / name).read_text() == body


@pytest.mark.parametrize(
    ("path", "answer", "name"),
    [
        ("/a.csv.gz", gzip.compress(b"a\n2\n"), "result.csv.gz"),
        ("/export", lzma.compress(b"a\n2\n"), "result.csv.xz"),
        ("/a.zip", zipped("a\n2\n"), "result.csv.zip"),
        (
            "/a.csv.gz",
            Reply(gzip.compress(b"a\n") + gzip.compress(b"2\n"), headers={"Content-Encoding": "gzip"}),
            "result.csv",
        ),
    ],
    ids=["gzip", "no ending", "zip", "unpacked on the way"],
)
def test_a_compressed_download_can_be_read(workspace, feed, server, path, answer, name):
    feed.download(server.serve(path, answer), 'additionalHeaders.accept-encoding = "gzip, br"')
    with (workspace.root / "feeds/app.conf").open("a") as config:
        config.write("""dataObjects.out { type = JsonFileDataObject, path = out }
            actions.next { type = CopyAction, inputId = dst, outputId = out }""")
    workspace.run()
    assert server.requests[0].headers.get_all("Accept-Encoding") == ["gzip"]
    assert workspace.data_files("dst") == [name]
    assert workspace.rows("out") == [("2",)]


def test_a_compressed_local_file_can_be_read(workspace, feed):
    workspace.write("a.json.gz", gzip.compress(json.dumps({"a": 1}).encode()))
    feed.download("file:a.json.gz", target="JsonFileDataObject")
    workspace.run()
    assert workspace.rows("dst") == [(1,)]


def test_headers_follow_a_redirect_to_the_same_server_only(workspace, feed, server, other_server):
    server.serve("/second", Reply(status=307, headers={"Location": other_server.serve("/data", "a\n2\n")}))
    url = server.serve("/first", Reply(status=301, headers={"Location": "/second"}))
    feed.download(url.replace("//", "//bob:pass@"), "additionalHeaders.X-Key = abc")
    workspace.run()
    sent = [(r.headers["X-Key"], r.headers["Authorization"]) for r in server.requests + other_server.requests]
    assert sent == [("abc", "Basic Ym9iOnBhc3M="), ("abc", "Basic Ym9iOnBhc3M="), (None, None)]
    assert workspace.rows("dst") == [("2",)]


def test_a_program_that_logs_everything_learns_no_credential(workspace, feed, server, caplog, monkeypatch):
    monkeypatch.setenv("BOT", "hidden one")
    server.serve("/bothidden%20one", Reply(status=400))
    feed.download(server.url.replace("//", "//bob:hidden-2@") + "/bot###ENV#BOT###?key=hidden-3")
    with caplog.at_level(logging.DEBUG), pytest.raises(sdl.RunFailed) as caught:
        workspace.load().run("ids:get")
    assert "HTTP Request" in caplog.text
    assert "?key=*** gave HTTP 400" in caplog.text
    result = caught.value.result
    assert "hidden" not in f"{caplog.text} {caught.value.problems} {result} {result.root_cause()}"


def test_a_target_may_not_hold_the_file_of_a_url(workspace, feed):
    workspace.write("dst/result.csv", "a\n1\n")
    feed.download("file:dst/result.csv")
    assert "holds the data of DataObject~api" in workspace.run(status=2)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("authMode { type = SSLCertsAuthMode }", "does not support SDLB's SSLCertsAuthMode"),
        ("authMode { type = PublicKeyAuthMode, user = bob }", "cannot log in to a web service"),
        (
            "authMode { type = TokenAuthMode, tokenVariable = API_TOKEN }",
            '"tokenVariable" must be PROVIDER#name',
        ),
        ('authMode { type = TokenAuthMode, token = a, tokenVariable = "ENV#A" }', "are the same attribute"),
        (
            'authMode { type = AuthHeaderMode, headerName = "X Key", secret = a }',
            "no valid name for a header",
        ),
        ('additionalHeaders.A = "1\\r\\nB: 2"', "holds a line break"),
        ('proxy { host = "http://proxy", port = 1 }', "without http://"),
        ("partitionDefs = [{ name = year }]", "needs a partitionLayout"),
        ('partitionDefs = [{ name = year }], partitionLayout = "/%yaer%"', "the layout names [yaer]"),
        ('pagingLinkRegex = "http.*"', "exactly one group"),
        ("pagingLinkHeader = true, pagingCursor.path = next", "several ways"),
        ('recordsPath = "a[*].b"', "no path to one value"),
        ("incrementalCursor { column = a, parameter = since }", "add recordsPath"),
    ],
)
def test_mistakes_are_found_without_a_request(workspace, feed, server, settings, message):
    feed.download(server.url, settings)
    [problem] = workspace.problems()
    assert message in problem
