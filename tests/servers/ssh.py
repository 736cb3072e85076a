"""Debian's OpenSSH server with keys of its own, and a small server for what that one cannot show."""

import os
import shutil
import socket
import subprocess
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from tests.servers import free_port, wait_for_port

SSHD = shutil.which("sshd", path="/usr/sbin:/usr/bin")
NSS_WRAPPER = next(Path("/usr/lib").glob("*/libnss_wrapper.so"), None)
_SPARE_ID = 64_222


def new_key(path, kind="ed25519", passphrase=""):
    """Gives the public half."""
    subprocess.run(["ssh-keygen", "-q", "-t", kind, "-N", passphrase, "-f", path], check=True)
    return Path(f"{path}.pub").read_text()


class OpenSsh:
    """Has an account of its own, through nss_wrapper. It never runs as root, so that file rights count."""

    def __init__(self, sftp_flags="", largest_file=None):
        self._sftp_flags = sftp_flags
        self._limit = (
            ["prlimit", f"--fsize={largest_file}", "env", "--ignore-signal=XFSZ"] if largest_file else []
        )

    def __enter__(self):
        self.root = Path(tempfile.mkdtemp(prefix="sdl-sshd-"))
        self.user, self._uid, self._gid = "partner", os.getuid() or _SPARE_ID, os.getgid() or _SPARE_ID
        (self.root / "passwd").write_text(
            f"{self.user}:x:{self._uid}:{self._gid}::{self.root}/home:/bin/false\n"
        )
        (self.root / "group").write_text(f"{self.user}:x:{self._gid}:\n")
        self.port, self.home = free_port(), self.root / "home"
        self.key, self.known_hosts = self.root / "client", self.root / "known_hosts"
        self.home.mkdir()
        self.host_keys = {kind: new_key(self.root / kind, kind) for kind in ("ed25519", "ecdsa")}
        self.known_hosts.write_text(f"[127.0.0.1]:{self.port} {self.host_keys['ed25519']}")
        self.authorized_keys = self.root / "authorized_keys"
        self.authorized_keys.write_text(new_key(self.key))
        (self.root / "config").write_text(f"""
            ListenAddress 127.0.0.1:{self.port}
            HostKey {self.root}/ed25519
            HostKey {self.root}/ecdsa
            AuthorizedKeysFile {self.authorized_keys}
            PidFile none
            StrictModes no
            PasswordAuthentication no
            KbdInteractiveAuthentication no
            DisableForwarding yes
            Subsystem sftp internal-sftp
            ForceCommand internal-sftp -d {self.home} {self._sftp_flags}
        """)
        self.hand_over(self.root)
        self._process = subprocess.Popen(
            [*self._limit, SSHD, "-D", "-f", self.root / "config", "-E", self.root / "log"],
            env={
                "PATH": os.defpath,
                "LD_PRELOAD": NSS_WRAPPER,
                "NSS_WRAPPER_PASSWD": self.root / "passwd",
                "NSS_WRAPPER_GROUP": self.root / "group",
            },
            **({"user": self._uid, "group": self._gid, "extra_groups": []} if os.getuid() == 0 else {}),
        )
        wait_for_port(self.port, self._process)
        return self

    def __exit__(self, *_):
        self.drop_connections()
        self._process.terminate()
        self._process.wait()
        shutil.rmtree(self.root)

    def hand_over(self, folder):
        for path in (folder, *folder.rglob("*")):
            os.lchown(path, self._uid, self._gid)

    def drop_connections(self):
        import psutil

        for process in psutil.Process(self._process.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def logins(self):
        return (self.root / "log").read_text().count("Accepted publickey")

    @property
    def connection(self):
        return f"""{{
          type = SFtpFileRefConnection, host = "127.0.0.1", port = {self.port}, knownHostsFile = "{self.known_hosts}"
          authMode {{ type = PublicKeyAuthMode, user = {self.user}, privateKeyFile = "{self.key}" }}
        }}"""


class Listener:
    """Calls `serve(socket)` in a thread for each connection."""

    def __init__(self, serve):
        self._serve = serve

    def __enter__(self):
        self._socket = socket.create_server(("127.0.0.1", 0))
        self.port = self._socket.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=self._socket.accept()[:1], daemon=True).start()

    def __exit__(self, *_):
        with self._socket:
            self._socket.shutdown(socket.SHUT_RDWR)


class PasswordServer(Listener):
    """Takes a password, which sshd could only with a system account. It serves one folder for reading,
    in shorter pieces than are asked for."""

    def __init__(self, folder, user, password):
        import paramiko

        self.attempts = []
        key, attempts = paramiko.ECDSAKey.generate(), self.attempts
        self.host_key = f"{key.get_name()} {key.get_base64()}"

        class Login(paramiko.ServerInterface):
            def check_auth_password(self, *given):
                attempts.append(given)
                return paramiko.AUTH_SUCCESSFUL if given == (user, password) else paramiko.AUTH_FAILED

            def check_channel_request(self, kind, id):
                return paramiko.OPEN_SUCCEEDED

        class ShortReads(paramiko.SFTPHandle):
            def read(self, offset, length):
                return super().read(offset, min(length, 10_000))

        class Files(paramiko.SFTPServerInterface):
            def stat(self, path):
                return paramiko.SFTPAttributes.from_stat((folder / path).stat(), Path(path).name)

            def list_folder(self, path):
                return [self.stat(child) for child in (folder / path).iterdir()]

            def open(self, path, flags, attributes):
                handle = ShortReads()
                handle.readfile = (folder / path).open("rb")
                return handle

        def serve(connected):
            transport = paramiko.Transport(connected)
            transport.add_server_key(key)
            transport.set_subsystem_handler("sftp", paramiko.SFTPServer, Files)
            transport.start_server(threading.Event(), Login())

        super().__init__(serve)


@pytest.fixture(scope="session")
def sshd():
    if not (SSHD and NSS_WRAPPER):
        pytest.skip("openssh-server or libnss-wrapper is not installed")
    with OpenSsh() as server:
        yield server
