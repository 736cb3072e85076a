import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest

from tests.servers.http import HttpServer, Reply


def test_a_server_that_is_down(workspace, feed, closed_port):
    feed.download(f"http://127.0.0.1:{closed_port}/data")
    assert f"(DataObject~api) cannot connect to 127.0.0.1:{closed_port}" in workspace.run(status=3)


@pytest.mark.parametrize("head", [None, 501])
@pytest.mark.parametrize(
    ("status", "message"),
    [(401, "login was refused"), (403, "access was refused"), (404, "nothing at this path")],
)
def test_a_refusal(workspace, feed, server, head, status, message):
    server.probe_status = head
    feed.download(server.serve("/data", Reply(status=status)))
    assert message in workspace.run("ids:get", "--test", "dry-run", status=3)


@pytest.mark.parametrize("head", [403, 404, 503])
def test_a_server_that_only_takes_a_get(workspace, feed, server, head):
    server.probe_status = head
    feed.download(server.serve("/data", "a\n1\n"))
    workspace.run()
    assert (workspace.rows("dst"), len(server.requests)) == ([("1",)], 1)


def test_a_large_body_is_left_to_exec(workspace, feed, server):
    server.probe_status = 405
    feed.download(
        server.serve(
            "/data", Reply(lambda: iter(lambda: b"a\n" * 50_000, None), headers={"Content-Length": None})
        )
    )
    workspace.run("ids:get", "--test", "dry-run")
    assert len(server.requests) == 1


def test_a_proxy_gets_the_request_and_its_login(workspace, feed, server, closed_port):
    server.serve("/data", "a\n1\n")
    url = f"http://127.0.0.1:{closed_port}/data"
    feed.download(
        url, f'proxy {{ host = "127.0.0.1", port = {server.server_port}, user = bob, password = pass }}'
    )
    workspace.run()
    assert [(r.target, r.headers["Proxy-Authorization"]) for r in server.requests] == [
        (url, "Basic Ym9iOnBhc3M=")
    ]


def test_a_proxy_that_is_down(workspace, feed, server, closed_port):
    feed.download(server.serve("/data", "a\n"), f'proxy {{ host = "127.0.0.1", port = {closed_port} }}')
    assert f"cannot connect to the proxy 127.0.0.1:{closed_port}" in workspace.run(status=3)
    assert server.probes == []


def self_signed():
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key, name, now = (
        ec.generate_private_key(ec.SECP256R1()),
        x509.Name.from_rfc4514_string("CN=test"),
        datetime.now(UTC),
    )
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    builder = builder.add_extension(
        x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return builder.sign(key, hashes.SHA256()).public_bytes(pem) + private


def test_a_certificate_must_be_trusted(workspace, feed, monkeypatch):
    tls, file = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), workspace.write("server.pem", self_signed())
    tls.load_cert_chain(file)
    with HttpServer(tls) as server:
        feed.download(server.serve("/data", "a\n1\n"))
        output = workspace.run(status=3)
        assert "SSL_CERT_FILE" in output
        assert "trying again" not in output
        monkeypatch.setenv("SSL_CERT_FILE", str(file))
        workspace.run()
    assert workspace.rows("dst") == [("1",)]
