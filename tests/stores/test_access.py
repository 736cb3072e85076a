"""URIs, logins, and what prepare says of a store that cannot be used."""

import pickle
import socket
import sys

import pytest

from sdl.storage.access import Access
from sdl.storage.location import Location, canonical
from tests.servers.s3 import ACCESS_KEY, SECRET_KEY

A = (1, "ann", "mon")
CSV = "type = CsvFileDataObject"


@pytest.fixture
def closed_port():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unused.getsockname()[1]}"


@pytest.mark.parametrize(
    ("kind", "source"),
    [("DeltaLakeTable", "connection"), ("DeltaLakeTable", "profile"), ("IcebergTable", "spark")],
)
def test_a_login_in_the_config_wins_in_every_library(lake, monkeypatch, closed_port, kind, source):
    profiles = f"[lake]\naws_access_key_id = {ACCESS_KEY}\naws_secret_access_key = {SECRET_KEY}\n"
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(lake.workspace.write("profiles", profiles)))
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "wrong")
    monkeypatch.setenv("AWS_SESSION_TOKEN", "of-the-wrong-login")
    monkeypatch.setenv("AWS_ENDPOINT_URL", closed_port)
    monkeypatch.setenv("LAKE_SECRET", SECRET_KEY)
    endpoint = f'endpoint = "{lake.aws.endpoint}"'
    login = {
        "connection": f'connections.c.storageOptions {{ {endpoint}, accessKeyId = {ACCESS_KEY}, secretAccessKey = "###ENV#LAKE_SECRET###" }}',
        "profile": f"connections.c.storageOptions {{ {endpoint}, profile = lake }}",
        "spark": f"""global.sparkOptions {{
            "spark.hadoop.fs.s3a.endpoint" = "127.0.0.1:{lake.aws.port}"
            "spark.hadoop.fs.s3a.connection.ssl.enabled" = false
            "spark.hadoop.fs.s3a.access.key" = wrong
            "spark.hadoop.fs.s3a.bucket.{lake.bucket}.access.key" = {ACCESS_KEY}
            "spark.hadoop.fs.s3a.bucket.{lake.bucket}.secret.key" = "###ENV#LAKE_SECRET###"
        }}""",
    }[source]
    connection = f"connections.c {{ type = {kind}Connection, db = sales }}\n{login}"
    lake.config(f"type = {kind}DataObject, table.name = t, connectionId = c", more=connection)
    lake.load(A)
    assert lake.rows() == [A]


def test_logins_are_masked(workspace):
    workspace.config("""
        global.sparkOptions {
          "spark.hadoop.fs.s3a.secret.key" = hidden-1
          "spark.hadoop.fs.s3a.session.token" = hidden-2
          "spark.hadoop.fs.azure.account.key.acme.dfs.core.windows.net" = hidden-3
          "spark.hadoop.fs.azure.sas.raw.acme.blob.core.windows.net" = hidden-4
          "spark.hadoop.fs.azure.account.oauth2.client.secret.acme.dfs.core.windows.net" = hidden-5
        }
        connections.c {
          type = HadoopFileConnection, pathPrefix = "abfss://raw@acme.dfs.core.windows.net"
          storageOptions { accessKeyId = hidden-6, secretAccessKey = hidden-7, accountKey = hidden-8, sasToken = hidden-9 }
        }
        dataObjects {}
        actions {}
    """)
    shown = workspace.sdl("config").output
    assert "abfss://raw@acme" in shown and "hidden" not in shown


def test_prepare_tells_the_causes_apart(lake, monkeypatch, closed_port):
    def failure(path, **environment):
        lake.config(CSV, more=f'dataObjects.in {{ path = "{path}", schema = null }}')
        with monkeypatch.context() as patch:
            for name, value in environment.items():
                patch.setenv(name, value)
            return lake.workspace.run(status=3)

    lake.put("orders/a.csv", b"id\n1\n")
    there = f"s3://{lake.bucket}/orders"
    assert f"cannot reach {closed_port}" in failure(there, AWS_ENDPOINT_URL=closed_port)
    assert "refused the login: InvalidAccessKeyId" in failure(there, AWS_ACCESS_KEY_ID="wrong")
    assert "there is no login" in failure(there, AWS_ACCESS_KEY_ID="", AWS_SECRET_ACCESS_KEY="")
    assert 'has no bucket "absent"' in failure("s3://absent/orders")
    missing = failure(f"s3://{lake.bucket}/order")
    assert f"s3://{lake.bucket}/order does not exist" in missing and 'did you mean "orders"?' in missing


def test_a_missing_bucket_is_not_created(lake):
    lake.config(CSV, path="s3://absent/out")
    assert 'has no bucket "absent"' in lake.load(A, status=3)


@pytest.mark.parametrize(
    ("uri", "library", "extra"),
    [("abfs://c@a/x", "adlfs", "azure"), ("gs://b/x", "gcsfs", "gcs"), ("s3://b/x", "s3fs", "s3")],
)
def test_a_missing_extra_gives_the_command(workspace, aws, monkeypatch, uri, library, extra):
    for name in list(sys.modules):
        if name.startswith((f"sdl.storage.stores.{extra}", f"{library}.")):
            monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, library, None)
    workspace.config(f'dataObjects.in {{ {CSV}, path = "{uri}" }}\nactions {{}}')
    assert workspace.sdl("lint").status == 0
    assert f'pip install "sdl[{extra}]"' in workspace.sdl("show", "in").output


@pytest.mark.parametrize("start", ["abfss://raw@acme.dfs", "abfs://raw@acme.dfs", "wasbs://raw@acme.blob"])
def test_azure_is_mapped(start):
    uri = f"{start}.core.windows.net/a b/c"
    options = {
        "spark.hadoop.fs.azure.account.oauth2.client.endpoint": "https://login.microsoftonline.com/t1/oauth2/token",
        "spark.hadoop.fs.azure.account.oauth2.client.id": "app",
        f"fs.azure.account.oauth2.client.secret.{start.partition('@')[2]}.core.windows.net": "s",
        "fs.azure.account.key.other.dfs.core.windows.net": "k",
    }
    location = Location.of(uri, Access.from_spark(options))
    store = pickle.loads(pickle.dumps(location.filesystem))
    login = {"account_name": "acme", "tenant_id": "t1", "client_id": "app", "client_secret": "s"}
    assert (location.path, str(location)) == ("raw/a b/c", uri)
    assert store.backend_options() == {**login, "account_host": "acme.blob.core.windows.net"}
    assert store.delta_options() == {f"azure_storage_{name}": value for name, value in login.items()}
    assert canonical(uri) == canonical("abfss://raw@acme.dfs.core.windows.net/a b/c/")


def test_google_is_mapped():
    options = {
        "spark.hadoop.google.cloud.auth.service.account.json.keyfile": "k.json",
        "fs.gs.project.id": "p",
    }
    location = Location.of("gs://lake/a", Access.from_spark(options))
    assert (location.path, str(location)) == ("lake/a", "gs://lake/a")
    assert location.filesystem.backend_options() == {"token": "k.json", "project": "p"}
    assert location.filesystem.delta_options() == {"google_service_account": "k.json"}


def test_encryption_is_asked_for_or_refused(lake):
    option = 'global.sparkOptions."spark.hadoop.fs.s3a.encryption.algorithm"'
    lake.config("type = DeltaLakeTableDataObject, table.name = t", more=f"{option} = SSE-KMS")
    lake.load(A)
    described = [lake.client.head_object(Bucket=lake.bucket, Key=key) for key in lake.names()]
    assert {answer.get("ServerSideEncryption") for answer in described} == {"aws:kms"}
    lake.config(CSV, more=f"{option} = SSE-C")
    assert "does not support the encryption SSE-C" in lake.workspace.problems()[0]
