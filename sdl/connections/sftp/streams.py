"""A remote file, read or written with a fixed number of requests on their way.

paramiko's own pipelining reads ahead without a limit, and drops the errors of the last writes and of the
close, so that a full disk would pass for a whole file. Hence its request layer is used directly.
"""

from __future__ import annotations

import io
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from typing import Any

import paramiko
from paramiko.sftp import CMD_CLOSE, CMD_DATA, CMD_OPEN, CMD_READ, CMD_STATUS, CMD_WRITE, int64

from sdl.cancellation import Cancellation
from sdl.connections.sftp.session import Session
from sdl.errors import SdlError

_PIECE = 32_768 - 512
"""Every server takes this much, and with its header it fits into one SSH packet."""
_OPEN_REQUESTS = 128


class _OpenFile:
    def __init__(self, session: Session, cancelled: Cancellation, path: str, flags: int) -> None:
        self._session = session
        self._cancelled = cancelled
        self._path = path
        self._answers: dict[int, tuple[int, paramiko.Message]] = {}
        self._verb = "read" if flags == paramiko.sftp.SFTP_FLAG_READ else "write"
        with session.turn(cancelled, self._verb, path) as self._client:
            self._handle = self._client._request(CMD_OPEN, path, flags, paramiko.SFTPAttributes())[
                1
            ].get_binary()

    def turn(self) -> AbstractContextManager[object]:
        return self._session.turn(self._cancelled, self._verb, self._path, self._client)

    def ask(self, command: int, *arguments: object) -> int:
        return int(self._client._async_request(self, command, self._handle, *arguments))

    def _async_response(self, kind: int, message: paramiko.Message, number: int) -> None:
        """Called by paramiko, in whichever thread has its turn."""
        self._answers[number] = kind, message

    def answer(self, number: int) -> bytes:
        """The data, if any; raises what the server reports."""
        while number not in self._answers:
            self._client._read_response()
        kind, message = self._answers.pop(number)
        if kind == CMD_STATUS:
            with suppress(EOFError):
                self._client._convert_status(message)
        return bytes(message.get_string()) if kind == CMD_DATA else b""

    def close(self) -> None:
        with self.turn():
            self.answer(self.ask(CMD_CLOSE))

    def abandon(self) -> None:
        """A partner's server may refuse to remove a file that is open."""
        self._cancelled = Cancellation()
        with suppress(OSError, SdlError):
            self.close()


def pieces(session: Session, cancelled: Cancellation, path: str, size: int) -> Iterator[bytes]:
    """The first `size` bytes, or as many as there are."""
    file = _OpenFile(session, cancelled, path, paramiko.sftp.SFTP_FLAG_READ)
    asked: deque[tuple[int, int, int]] = deque()

    def ask(start: int, end: int) -> tuple[int, int, int]:
        return file.ask(CMD_READ, int64(start), end - start), start, end

    starts = iter(range(0, size, _PIECE))
    try:
        while True:
            with file.turn():
                while len(asked) < _OPEN_REQUESTS and (start := next(starts, None)) is not None:
                    asked.append(ask(start, min(start + _PIECE, size)))
                if not asked:
                    return
                number, start, end = asked.popleft()
                if not (data := file.answer(number)):
                    return
                if start + len(data) < end:  # A server may give less than was asked for.
                    asked.appendleft(ask(start + len(data), end))
            yield data
    finally:
        file.abandon()


class Upload(io.RawIOBase):
    """A new file. It is whole once `finish` has returned."""

    def __init__(self, session: Session, cancelled: Cancellation, path: str) -> None:
        flags = paramiko.sftp.SFTP_FLAG_WRITE | paramiko.sftp.SFTP_FLAG_CREATE | paramiko.sftp.SFTP_FLAG_TRUNC
        self._file = _OpenFile(session, cancelled, path, flags)
        self._unconfirmed: deque[int] = deque()
        self.size = 0

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        view = memoryview(data).cast("B")
        for start in range(0, len(view), _PIECE):
            piece = bytes(view[start : start + _PIECE])
            with self._file.turn():
                self._confirm(_OPEN_REQUESTS - 1)
                self._unconfirmed.append(self._file.ask(CMD_WRITE, int64(self.size), piece))
            self.size += len(piece)
        return len(view)

    def _confirm(self, most_left: int) -> None:
        while len(self._unconfirmed) > most_left:
            self._file.answer(self._unconfirmed.popleft())

    def finish(self) -> None:
        with self._file.turn():
            self._confirm(0)
        self._file.close()

    def abandon(self) -> None:
        self._file.abandon()
