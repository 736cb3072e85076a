"""From a connection's settings to an SFTP client. Each step that can fail has an error of its own."""

from __future__ import annotations

import logging
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import paramiko
from paramiko.ssh_exception import IncompatiblePeer

from sdl.config.model import Text
from sdl.connections.auth import BasicAuthMode, PublicKeyAuthMode
from sdl.connections.sftp import host_keys, tunnels
from sdl.errors import SdlError, TransientError
from sdl.source import Span

if TYPE_CHECKING:
    from sdl.connections.sftp import SFtpFileRefConnection

LOST = (paramiko.SSHException, EOFError, OSError)
_DEFAULT_KEYS = ("~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa")
_KEEPALIVE_SECONDS = 30
_WINDOW = 1 << 30
"""The server never waits for us while we wait for it. Memory is bounded by the requests that are open."""

# Otherwise Python prints the tracebacks of paramiko's thread, whose errors reach us as exceptions too.
logging.getLogger("paramiko").addHandler(logging.NullHandler())


def reason(error: Exception) -> str:
    if isinstance(error, TimeoutError):
        return "no answer in time"
    return (getattr(error, "strerror", None) or str(error) or "closed by the other side").rstrip(": ")


@contextmanager
def _at(span: Span) -> Iterator[None]:
    try:
        yield
    except SdlError as error:
        error.span = error.span or span
        raise


def open_socket(server: SFtpFileRefConnection) -> socket.socket:
    peer = server.proxy or server
    try:
        connected = socket.create_connection((str(peer.host), peer.port), server.timeout_sec)
    except (OSError, UnicodeError) as error:
        message = (
            f"cannot reach {'the proxy ' * (peer is not server)}{peer.host}:{peer.port}: {reason(error)}"
        )
        raise TransientError(message, peer.host.span, "check host and port, and that it is up") from error
    connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connected


def start(server: SFtpFileRefConnection, connected: socket.socket) -> paramiko.SFTPClient:
    """Closing the socket ends it, and its thread."""
    try:
        _pass_proxy(server, connected)
        transport = paramiko.Transport(connected, default_window_size=_WINDOW)
        transport.banner_timeout = transport.handshake_timeout = transport.auth_timeout = server.timeout_sec
        with _at(server.host.span):
            _shake_hands(server, transport)
        _authenticate(server, transport)
        transport.set_keepalive(_KEEPALIVE_SECONDS)
        return _open_client(server, transport)
    except IncompatiblePeer as error:
        message = f"{server.address} offers no algorithm that sdl accepts: {error}"
        raise SdlError(message, server.host.span, "the server needs an upgrade") from error
    except LOST as error:
        message = f"cannot start SSH with {server.address}: {reason(error)}"
        raise TransientError(message, server.host.span) from error


def _pass_proxy(server: SFtpFileRefConnection, connected: socket.socket) -> None:
    if proxy := server.proxy:
        with _at(proxy.host.span):
            try:
                if proxy.proxy_type == "HTTP":
                    tunnels.through_http(connected, server.address)
                else:
                    tunnels.through_socks(connected, server.host, server.port)
            except OSError as error:
                message = f"the proxy {proxy.host}:{proxy.port} failed: {reason(error)}"
                raise TransientError(message, hint="check its port and proxyType") from error


def _file(name: Text) -> Path:
    return name.existing_file(os.path.expanduser(name))


def _shake_hands(server: SFtpFileRefConnection, transport: paramiko.Transport) -> None:
    defaults = [Path(os.path.expanduser(file)) for file in host_keys.DEFAULT_FILES]
    files = [_file(server.known_hosts_file)] if server.known_hosts_file else defaults
    try:
        known = host_keys.KnownKeys(files, server.host, server.port)
    except OSError as error:
        raise SdlError(f"cannot read {error.filename}: {reason(error)}") from error
    options = transport.get_security_options()
    options.key_types = known.first(options.key_types)
    try:
        transport.start_client(timeout=server.timeout_sec)
        key = transport.get_remote_server_key()
    except LOST as error:
        if transport.remote_version:
            raise
        hint = "check that this port speaks SFTP, not FTP, and that the server admits this machine"
        raise TransientError(
            f"{server.address} takes the connection, but sends no SSH greeting", hint=hint
        ) from error
    if not server.ignore_host_key_verification:
        known.check(key.get_name(), key.asbytes())


def _private_keys(login: PublicKeyAuthMode) -> dict[Path, paramiko.PKey]:
    defaults = (Path(os.path.expanduser(file)) for file in _DEFAULT_KEYS)
    files = [_file(login.private_key_file)] if login.private_key_file else filter(Path.is_file, defaults)
    keys, failures = {}, []
    for file in files:
        try:
            keys[file] = paramiko.PKey.from_path(
                file, login.passphrase.encode() if login.passphrase else None
            )
        except Exception as error:  # The libraries raise one of six types for a bad key.
            failures.append(f"cannot use the key {file}: {reason(error)}")
    if not keys:
        message = "; ".join(failures) or f"there is no key at {', '.join(_DEFAULT_KEYS)}"
        hint = "privateKeyFile names a private key in OpenSSH's or PEM format, and passphrase unlocks it"
        raise SdlError(message, login.span_of("private_key_file"), hint)
    return keys


def _authenticate(server: SFtpFileRefConnection, transport: paramiko.Transport) -> None:
    login = server.login
    keys = {} if isinstance(login, BasicAuthMode) else _private_keys(login)
    hint = f"the keys tried are {', '.join(map(str, keys))}" if keys else "check user and password"
    for key in keys.values() or [None]:
        try:
            if isinstance(login, BasicAuthMode):
                further = transport.auth_password(str(login.user), str(login.password))
            else:
                further = transport.auth_publickey(str(login.user), key)
        except paramiko.BadAuthenticationType as error:
            hint = f"it takes only {', '.join(error.allowed_types)}"
        except paramiko.AuthenticationException as error:
            if "timeout" in str(error).lower():
                raise TimeoutError from error
        else:
            if transport.is_authenticated():
                return
            hint = f"it wants a second factor ({', '.join(further)}), which sdl cannot give"
    raise SdlError(f"{server.address} refused the login", login.origin.span, hint)


def _open_client(server: SFtpFileRefConnection, transport: paramiko.Transport) -> paramiko.SFTPClient:
    channel = transport.open_session(timeout=server.timeout_sec)
    channel.settimeout(server.timeout_sec)
    try:
        channel.invoke_subsystem("sftp")
        return paramiko.SFTPClient(channel)
    except (paramiko.SSHException, paramiko.SFTPError) as error:
        if not transport.is_active():
            raise
        message = f"{server.address} accepts the login, but offers no SFTP: {reason(error)}"
        raise SdlError(message, server.host.span) from error
