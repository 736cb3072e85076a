"""Where an Iceberg table is found, and who may commit to it."""

import json
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.catalog.rest import CreateTableRequest
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.table import CommitTableRequest, StagedTable

from sdl.dataobjects.base import WriteRequest
from sdl.errors import SdlError
from sdl.run.session import open_context

SHARED = "connectionId = c, saveMode = Append"
RUN = "import sdl, sys; sdl.load('feeds').run('ids:' + sys.argv[1], state_path=sys.argv[1])"


def connection(properties='uri = "sqlite:///catalogs/all.db"'):
    return f"connections.c {{ type = IcebergTableConnection, db = default, catalog = main, catalogProperties {{ {properties} }} }}"


def shared(lake):
    (lake.workspace.root / "catalogs").mkdir(exist_ok=True)
    catalog = SqlCatalog("main", uri="sqlite:///catalogs/all.db")
    catalog.create_namespace_if_not_exists("default")
    return catalog


def foreign(lake, ids, location=None):
    table = shared(lake).create_table("default.t", pa.schema({"id": pa.int64()}), str(location or lake.path))
    for id in ids:
        table.append(pa.table({"id": [id]}))
    return table


@pytest.mark.parametrize("attributes", ["", SHARED])
def test_a_dry_run_creates_no_catalog(iceberg, attributes):
    iceberg.configure(attributes, extra=connection())
    iceberg.deliver({"id": [1]})
    before = iceberg.workspace.snapshot()
    iceberg.workspace.run("ids:load", "--test", "dry-run")
    assert iceberg.workspace.snapshot() == before


def test_the_missing_extra_is_named_in_prepare_and_lint_needs_none(iceberg):
    iceberg.configure()
    iceberg.deliver({"id": [1]})
    without = [
        sys.executable,
        "-c",
        "import sys; sys.modules['pyiceberg'] = None; from sdl.cli import main; main()",
    ]
    assert subprocess.run([*without, "lint"], capture_output=True).returncode == 0
    ended = subprocess.run([*without, "run", "--feed-sel", "ids:load"], capture_output=True, text=True)
    assert ended.returncode == 3
    assert 'pip install "sdl[iceberg]"' in ended.stderr and "Init started" not in ended.stderr


def test_a_table_at_the_path_is_read_and_then_taken_over(iceberg):
    foreign(iceberg, [7, 8, 9])
    shared(iceberg).drop_table("default.t")
    foreign(iceberg, [1])
    iceberg.configure()
    assert iceberg.rows() == [(1,)] and not (iceberg.path / "metadata/catalog.db").exists()
    iceberg.load({"id": [2]}, "saveMode = Append")
    iceberg.load({"id": [3]}, "saveMode = Append, table.name = renamed")
    iceberg.configure()
    assert iceberg.rows() == [(1,), (2,), (3,)]


def test_commits_through_another_catalog_are_followed_unless_they_fork(iceberg):
    iceberg.load({"id": [1]})
    [own] = iceberg.path.glob("metadata/*.json")
    table = shared(iceberg).register_table("default.t", f"file://{own}")
    table.append(pa.table({"id": [2, 3]}))
    table.delete("id = 2")
    assert iceberg.rows() == [(1,), (3,)]
    iceberg.load({"id": [4]}, "saveMode = Append")
    assert iceberg.rows() == [(1,), (3,), (4,)]
    table.append(pa.table({"id": [5]}))
    assert "lacks the table's last commit" in iceberg.load({"id": [6]}, status=3)


@pytest.mark.parametrize("exists", [False, True])
def test_a_commit_that_the_catalog_could_not_store_is_not_found_later(iceberg, monkeypatch, exists):
    iceberg.load({"id": [1]}) if exists else None
    write = SqlCatalog._write_metadata

    def fail(**arguments):
        write(**arguments)
        raise RuntimeError("database is locked")

    with monkeypatch.context() as patch:
        patch.setattr(SqlCatalog, "_write_metadata", staticmethod(fail))
        assert "locked" in iceberg.load({"id": [2]}, "saveMode = Append", status=1)
    iceberg.workspace.run()
    assert iceberg.rows() == [(1,)] * exists + [(2,)]


def test_plain_parquet_files_are_copied_into_the_table(iceberg):
    for id, p in enumerate("ab"):
        (iceberg.path / f"p={p}").mkdir(parents=True)
        pq.write_table(pa.table({"id": [id]}), iceberg.path / f"p={p}/old.parquet")
    iceberg.load({"id": [5], "p": ["b"]}, "connectionId = c, partitions = [p]", extra=connection())
    stored = shared(iceberg).load_table("default.t").scan().to_arrow().sort_by("id")
    assert stored.to_pydict() == {"id": [0, 5], "p": ["a", "b"]}


def test_the_location_in_a_configured_catalog_wins(iceberg, tmp_path):
    table = foreign(iceberg, [1], tmp_path / "elsewhere")
    assert "not at its path" in iceberg.load({"id": [2]}, SHARED, extra=connection())
    assert len(table.refresh().scan().to_arrow()) == 2 and not iceberg.path.exists()


@pytest.mark.parametrize("attributes", ["saveMode = Append", SHARED])
def test_a_table_whose_folder_was_deleted_starts_anew(iceberg, attributes):
    iceberg.load({"id": [1]}, attributes, extra=connection())
    shutil.rmtree(iceberg.path)
    iceberg.load({"id": [2]}, attributes, extra=connection())
    assert iceberg.rows() == [(2,)]


def test_a_copied_or_moved_table_never_writes_to_the_original(iceberg):
    iceberg.load({"id": [1]})
    shutil.copytree(iceberg.path, iceberg.path.with_name("u"))
    assert "is a copy" in iceberg.load({"id": [2]}, "path = lake/u", status=3)
    shutil.rmtree(iceberg.path)
    assert "moved back" in iceberg.load({"id": [2]}, "path = lake/u", status=3)


@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize("at_the_last_moment", [False, True])
def test_a_commit_by_another_tool_fails_the_write(iceberg, monkeypatch, exists, at_the_last_moment):
    table = foreign(iceberg, [1]) if exists else None
    iceberg.configure(SHARED, extra=connection())
    commit = SqlCatalog.commit_table

    def interfere(*arguments):
        monkeypatch.setattr(SqlCatalog, "commit_table", commit)
        table.append(pa.table({"id": [3]})) if table else foreign(iceberg, [3])
        return commit(*arguments) if arguments else None

    pipeline = iceberg.workspace.load().pipeline
    with open_context(pipeline) as context, pipeline.data_object("t").open_write(context) as write:
        write.stage(context.engine.from_arrow(pa.table({"id": [2]})), WriteRequest("Overwrite"))
        monkeypatch.setattr(SqlCatalog, "commit_table", interfere) if at_the_last_moment else interfere()
        with pytest.raises(SdlError, match="another writer"):
            write.publish()
    assert iceberg.rows() == [(1,)] * exists + [(3,)]
    assert len(iceberg.files()) == 1 + exists


def test_writers_of_several_tables_set_up_one_catalog(iceberg):
    more = "\n".join(
        f"dataObjects.{id} {{ type = IcebergTableDataObject, connectionId = c, table.name = {id} }}\n"
        f"actions.{id} {{ type = CopyAction, inputId = src, outputId = {id} }}"
        for id in "abc"
    )
    iceberg.configure(extra=f"{connection()}\n{more}")
    iceberg.deliver({"id": [1]})
    iceberg.workspace.run("ids:[abc]", "--parallelism", "3")
    assert sorted(shared(iceberg).list_tables("default")) == [("default", id) for id in "abc"]


@pytest.mark.parametrize("exists", [False, True])
def test_death_before_the_commit_changes_no_row(iceberg, exists):
    iceberg.load({"id": [1]}, "saveMode = Append") if exists else iceberg.configure("saveMode = Append")
    iceberg.deliver({"id": [2]})
    dies = "import os, pyiceberg.catalog.sql as s; s.SqlCatalog.commit_table = lambda *_: os._exit(9)\n"
    assert subprocess.run([sys.executable, "-c", dies + RUN, "load"]).returncode == 9
    iceberg.workspace.run()
    assert iceberg.rows() == [(1,)] * exists + [(2,)]


@pytest.mark.parametrize(
    ("properties", "message"),
    [
        ("type = in-memory", "would forget"),
        ('uri = "sqlite://"', "would forget"),
        ("s3.region = x", "storageOptions"),
    ],
)
def test_catalogs_that_cannot_work_are_refused(iceberg, properties, message):
    iceberg.configure(SHARED, extra=connection(properties))
    assert message in iceberg.workspace.problems()[0]


@pytest.fixture
def rest_catalog(iceberg):
    """The part of the REST protocol that a writer needs, over a SQL catalog."""
    catalog = shared(iceberg)

    class Handler(BaseHTTPRequestHandler):
        def answer(self, status, body=None):
            self.send_response(status)
            self.end_headers()
            error = {
                "error": {"message": f"refused {self.headers['Authorization']}", "type": "E", "code": status}
            }
            self.wfile.write(json.dumps(error if body is None else body).encode())

        def table(self, table):
            metadata = json.loads(table.metadata.model_dump_json())
            self.answer(200, {"metadata-location": table.metadata_location, "metadata": metadata})

        def do_GET(self):
            if self.headers["Authorization"] != "Bearer right-token":
                self.answer(401)
            elif "/tables/" not in self.path:
                self.answer(
                    200, {"defaults": {}, "overrides": {}, "namespace": ["default"], "properties": {}}
                )
            else:
                self.table(catalog.load_table("default.t")) if catalog.table_exists(
                    "default.t"
                ) else self.answer(404)

        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if self.path.endswith("/tables"):
                new = CreateTableRequest.model_validate_json(body)
                self.table(
                    catalog._create_staged_table(
                        "default.t", new.table_schema, new.location, new.partition_spec
                    )
                )
            else:
                commit = CommitTableRequest.model_validate_json(body)
                name = StagedTable(("default", "t"), None, "", None, catalog)
                self.table(catalog.commit_table(name, commit.requirements, commit.updates))

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_rest_catalog_and_its_masked_credentials(iceberg, rest_catalog):
    def load(columns, token, status=0):
        properties = f'uri = "{rest_catalog}", token = {token}, header.X-Tenant = hidden-tenant'
        attributes = f"{SHARED}, allowSchemaEvolution = true, partitions = [id], historyRetentionPeriod = 0"
        return iceberg.load(columns, attributes, extra=connection(properties), status=status)

    refusal = load({"id": [1]}, "wrong-token", status=3)
    assert "refused" in refusal and "wrong-token" not in refusal
    load({"id": [1], "w": [0]}, "right-token")
    load({"id": [2], "v": ["b"]}, "right-token")
    table = shared(iceberg).load_table("default.t")
    assert table.scan().to_arrow().sort_by("id").to_pydict() == {
        "id": [1, 2],
        "w": [0, None],
        "v": [None, "b"],
    }
    assert len(table.snapshots()) == 1
    shown = iceberg.workspace.sdl("config").output
    assert "X-Tenant" in shown and "right-token" not in shown and "hidden-tenant" not in shown
