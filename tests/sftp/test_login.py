import random
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import suppress

import pytest

from tests.servers import free_port
from tests.servers.ssh import Listener, PasswordServer, new_key

ONCE = "global.retry.attempts = 1"


def refusal(workspace):
    output = workspace.run("ids:get", status=3)
    assert "Traceback" not in output
    return output


def test_prepare_tells_a_dead_host_a_refused_login_and_a_missing_path_apart(workspace, partner):
    partner.config(connection=f"port = {free_port()}", more=ONCE)
    assert "cannot reach 127.0.0.1" in refusal(workspace)
    new_key(workspace.root / "other")
    partner.config(connection="authMode.privateKeyFile = other")
    assert "refused the login" in refusal(workspace)
    partner.write("orders/a.csv")
    partner.config(remote=f"path = {partner.root.name}/ordres")
    assert "/ordres does not exist" in (output := refusal(workspace))
    assert 'did you mean "orders"' in output


def test_a_port_that_speaks_no_ssh(workspace, partner):
    def greet(connected):
        with connected:
            connected.sendall(b"220 FTP server ready\r\n")

    with Listener(greet) as ftp:
        partner.config(connection=f"port = {ftp.port}", more=ONCE)
        assert "speaks SFTP, not FTP" in refusal(workspace)


def test_an_unknown_host_key_gives_the_line_that_makes_it_known(workspace, partner, sshd):
    partner.config(connection="knownHostsFile = null")
    logins, output = sshd.logins(), refusal(workspace)
    listed = subprocess.check_output(["ssh-keygen", "-lf", sshd.root / "ed25519.pub"], text=True)
    assert "is unknown" in output and listed.split()[1] in output and sshd.logins() == logins
    workspace.write(".ssh/known_hosts", output.partition("known_hosts: ")[2].splitlines()[0])
    workspace.run("ids:get")


def test_a_changed_or_revoked_host_key_is_refused_unless_verification_is_off(workspace, partner, sshd):
    name = f"[127.0.0.1]:{sshd.port}"
    workspace.write("hosts", f"# partners\n{name} {new_key(workspace.root / 'old')}")
    partner.config(connection="knownHostsFile = hosts")
    assert "has changed" in (output := refusal(workspace)) and "replace hosts:2" in output
    workspace.write("hosts", f"{name} {sshd.host_keys['ed25519']}@revoked * {sshd.host_keys['ed25519']}")
    assert "is revoked in hosts:2" in refusal(workspace)
    partner.config(connection="knownHostsFile = null, ignoreHostKeyVerification = true")
    workspace.run("ids:get")


def test_known_hosts_as_openssh_writes_them(workspace, partner, sshd):
    hosts = workspace.write("hosts", f"[127.0.0.1]:{sshd.port} {sshd.host_keys['ecdsa']}")
    subprocess.run(["ssh-keygen", "-qHf", hosts], check=True, capture_output=True)
    hosts.write_text(f"@cert-authority *.example.org {sshd.host_keys['ed25519']}{hosts.read_text()}")
    partner.config(connection="knownHostsFile = hosts")
    workspace.run("ids:get")
    hosts.write_text(f"[127.0.0.?]:*,![127.0.0.1]:* {sshd.host_keys['ecdsa']}")
    assert "is unknown" in refusal(workspace)


def test_a_default_key_with_a_passphrase(workspace, partner, sshd):
    key = workspace.write(".ssh/id_ecdsa", "")
    shutil.copy(sshd.key, key)
    key.chmod(0o600)
    subprocess.run(
        ["ssh-keygen", "-qp", "-a1", "-N", "open sesame", "-f", key], check=True, capture_output=True
    )
    new_key(workspace.root / ".ssh/id_ed25519")
    partner.config(connection='authMode { privateKeyFile = ".ssh/id_ecdsa", passphrase = wrong-words }')
    assert "cannot use the key" in (output := refusal(workspace)) and "wrong-words" not in output
    partner.config(connection='authMode { privateKeyFile = null, passphrase = "open sesame" }')
    workspace.run("ids:get")


def test_a_password_is_tried_once_and_never_shown(workspace, partner, monkeypatch):
    content = random.Random(1).randbytes(200_000)
    partner.write("a.bin", content)
    with PasswordServer(partner.server.home, "alice", "correct horse") as server:
        workspace.write("hosts", f"[127.0.0.1]:{server.port} {server.host_key}")
        partner.config(
            connection=f"port = {server.port}, knownHostsFile = hosts",
            more="""
                connections.partner.authMode = null
                connections.partner.authMode { type = BasicAuthMode, user = alice, passwordVariable = "ENV#PW" }
                dataObjects.second = ${dataObjects.remote} { path = other }
                actions.also = ${actions.put} { outputId = second }
            """,
        )
        workspace.write("out/a.txt", "a")
        monkeypatch.setenv("PW", "battery staple")
        output = workspace.run("ids:get|also", status=3)
        assert "refused the login" in output and "battery" not in output and len(server.attempts) == 1
        monkeypatch.setenv("PW", "correct horse")
        workspace.run("ids:get")
    assert (workspace.root / "in/a.bin").read_bytes() == content


def test_a_file_object_never_logs_in_by_its_uri(workspace, partner, sshd):
    partner.config(more=f'dataObjects.in.path = "sftp://{sshd.user}@127.0.0.1:{sshd.port}/x"')
    assert "with an SFtpFileRefDataObject" in refusal(workspace)


def test_lint_needs_no_extra_and_a_run_names_it(workspace, partner):
    partner.config()
    code = "import sys; sys.modules['paramiko'] = None; from sdl.cli import main; main()"
    subprocess.run([sys.executable, "-c", code, "lint"], check=True)
    run = subprocess.run([sys.executable, "-c", code, "run", "-f", "ids:get"], capture_output=True, text=True)
    assert run.returncode == 3 and 'pip install "sdl[sftp]"' in run.stderr


def relay(source, destination):
    with suppress(OSError):
        while data := source.recv(65536):
            destination.sendall(data)
        destination.shutdown(socket.SHUT_WR)


@pytest.mark.parametrize("kind", ["HTTP", "SOCKS"])
def test_a_proxy_whose_answer_arrives_with_the_servers_greeting(workspace, partner, sshd, kind):
    asked = []

    def serve(client):
        with client, socket.create_connection(("127.0.0.1", sshd.port)) as server:
            if kind == "SOCKS":
                client.recv(3)
                client.sendall(b"\5\0")
            asked.append(client.recv(1000))
            answer = b"HTTP/1.1 200 OK\r\nVia: test\r\n\r\n" if kind == "HTTP" else b"\5\0\0\1" + bytes(6)
            client.sendall(answer + server.recv(1000))
            threading.Thread(target=relay, args=(server, client), daemon=True).start()
            relay(client, server)

    partner.write("a.csv")
    with Listener(serve) as proxy:
        partner.config(connection=f'proxy {{ host = "127.0.0.1", port = {proxy.port}, proxyType = {kind} }}')
        workspace.run("ids:get")
    wanted = {
        "HTTP": b"CONNECT 127.0.0.1:%d " % sshd.port,
        "SOCKS": b"\5\1\0\1\x7f\0\0\1" + sshd.port.to_bytes(2),
    }
    assert asked[0].startswith(wanted[kind]) and workspace.data_files("in") == ["a.csv"]


def test_a_proxy_that_refuses(workspace, partner):
    def refuse(client):
        with client:
            client.recv(1000)
            client.sendall(b"HTTP/1.1 403 Forbidden\r\n\r\n")

    with Listener(refuse) as proxy:
        partner.config(connection=f'proxy {{ host = "127.0.0.1", port = {proxy.port} }}')
        assert "the proxy refuses to connect" in refusal(workspace)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"connection": 'host = "sftp://example.org"'}, "no host name"),
        ({"remote": "partitions = [day]"}, 'partitionLayout = "day=%day%/"'),
        ({"remote": 'partitionLayout = "%day%/"'}, "the layout names [day]"),
        ({"remote": 'partitions = [day], partitionLayout = "x_%day%"'}, "where the last value ends"),
        ({"action": "type = CopyAction"}, "needs an object whose rows can be read"),
    ],
)
def test_mistakes_show_in_lint(workspace, partner, settings, message):
    partner.config(**settings)
    (problem,) = workspace.problems()
    assert message in problem
