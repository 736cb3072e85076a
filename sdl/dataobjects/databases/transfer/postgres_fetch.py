"""Runs COPY TO STDOUT into files, on several connections at once."""

from __future__ import annotations

import io
import selectors
from collections.abc import Callable, Sequence
from itertools import repeat
from operator import itemgetter
from typing import IO

import psycopg
from psycopg import pq

from sdl.dataobjects.databases.dialects.base import Database
from sdl.logs import log

_data = itemgetter(1)


class Fetch:
    def __init__(self, database: Database, select: str, file: IO[bytes]) -> None:
        statement = f"COPY ({select}) TO STDOUT"
        log.debug("%s: %s", database.config.label, statement)
        self.client: pq.abc.PGconn = database.connection.pgconn
        self.client.send_query(statement.encode())
        self._file = file
        self.longest_line = 0
        """An upper bound."""
        self.failure: psycopg.Error | None = None

    def advance(self) -> bool:
        """Takes what has arrived, without waiting. Says whether more is to come."""
        client = self.client
        client.consume_input()
        while not (client.flush() or client.is_busy()):
            if (result := client.get_result()) is None:
                return False
            if result.status == pq.ExecStatus.COPY_OUT:
                lines = io.BytesIO()
                # libpq hands over a row at a time, and then an empty one. This loop runs in C.
                all(map(lines.write, map(_data, map(client.get_copy_data, repeat(1)))))
                self.longest_line = max(self.longest_line, self._file.write(lines.getbuffer()))
                break
            if result.status != pq.ExecStatus.COMMAND_OK:
                self.failure = self.failure or psycopg.errors.error_from_result(result)
        return True


def finish(fetches: Sequence[Fetch], stop_if_cancelled: Callable[[], None]) -> None:
    """All run to their end before one's failure is raised, so that their sessions can still roll back."""
    with selectors.DefaultSelector() as selector:
        running = {
            selector.register(fetch.client.socket, selectors.EVENT_READ).fd: fetch for fetch in fetches
        }
        while running:
            # The last bytes may wait in libpq or in TLS, where the socket does not show them.
            selector.select(timeout=0.005)
            stop_if_cancelled()
            for socket, fetch in list(running.items()):
                if not fetch.advance():
                    selector.unregister(socket)
                    del running[socket]
    for fetch in fetches:
        if fetch.failure:
            raise fetch.failure
