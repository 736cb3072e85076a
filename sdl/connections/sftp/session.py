"""The one connection to a server, which a run's actions take turns on."""

from __future__ import annotations

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

import paramiko

from sdl.cancellation import Cancellation
from sdl.connections.sftp import login
from sdl.errors import SdlError, TransientError
from sdl.logs import log

if TYPE_CHECKING:
    from sdl.connections.sftp import SFtpFileRefConnection


class Session:
    """Partners limit the number of logins. Requests overlap, so one connection fills the line."""

    def __init__(self, server: SFtpFileRefConnection) -> None:
        self.server = server
        self._turn = threading.RLock()
        self._socket: socket.socket | None = None
        self._client: paramiko.SFTPClient | None = None
        self._refusal: SdlError | None = None

    @contextmanager
    def turn(
        self, cancelled: Cancellation, verb: str, path: str, bound_to: paramiko.SFTPClient | None = None
    ) -> Iterator[paramiko.SFTPClient]:
        """Logs in again if the connection has ended, unless the work is `bound_to` a file on the old one.

        What the server answers is raised as an `OSError`, and a lost connection as a `TransientError`.
        """
        with self._turn, cancelled.breaking(self.close):
            if cancelled.is_set():
                raise SdlError("interrupted")
            client = bound_to or self._connected()
            try:
                yield client
            except UnicodeDecodeError as error:
                message = f"{self.server.uri_of(path)} holds a name that is not UTF-8: {error.object!r}"
                raise SdlError(message, hint="have it renamed") from error
            except (*login.LOST, paramiko.SFTPError) as error:
                is_answer = isinstance(error, OSError) and not isinstance(
                    error, TimeoutError | ConnectionError
                )
                if is_answer and _is_alive(client):
                    raise type(error)(
                        f"cannot {verb} {self.server.uri_of(path)}: {login.reason(error)}"
                    ) from error
                if client is self._client:
                    self.close()
                message = f"lost the connection to {self.server.address}: {login.reason(error)}"
                raise TransientError(message, self.server.host.span) from error
            except KeyboardInterrupt:  # It may have come in the middle of a packet.
                self.close()
                raise

    def _connected(self) -> paramiko.SFTPClient:
        if self._client and _is_alive(self._client):
            return self._client
        if self._refusal:  # Trying a wrong password for each object could lock the account.
            raise self._refusal
        self.close()
        log.debug("%s: logs in to %s", self.server.label, self.server.address)
        try:
            self._socket = login.open_socket(self.server)
            self._client = login.start(self.server, self._socket)
        except SdlError as error:
            self.close()
            error.owner = self.server.label
            self._refusal = None if isinstance(error, TransientError) else error
            raise
        return self._client

    def close(self) -> None:
        """Also from another thread, whose call then fails."""
        connected, self._socket, self._client = self._socket, None, None
        if connected:
            with suppress(OSError), connected:
                connected.shutdown(socket.SHUT_RDWR)


def _is_alive(client: paramiko.SFTPClient) -> bool:
    channel = client.get_channel()
    return not (channel.closed or channel.eof_received) and bool(channel.get_transport().is_active())
