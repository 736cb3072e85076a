"""The servers that cases name. Each starts on loopback when it is first needed."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from benchmarks.tools import postgres
from tests.servers.mariadb import MariaDb


class Server(NamedTuple):
    address: str = ""
    """A URL, or the block of a connection."""
    clear: Callable[[str], object] = lambda table: None
    """Drops a table, and finishes what the server would otherwise do during the next run."""


class _Pages(SimpleHTTPRequestHandler):
    """Gives 0.json, 1.json and so on, each with a link to the next. What is posted goes to `received`."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def end_headers(self) -> None:
        page = Path(self.translate_path(self.path))
        if page.stem.isdigit() and (following := page.with_stem(str(int(page.stem) + 1))).exists():
            self.send_header("Link", f'<{following.name}>; rel="next"')
        super().end_headers()

    def do_POST(self) -> None:
        file = Path(self.directory, "received", f"{uuid4()}.json")
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(204)
        self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        """Quiet."""


@contextmanager
def _started(name: str, project: Path) -> Iterator[Server]:
    match name:
        case "HTTP":
            with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Pages, directory=str(project))) as http:
                threading.Thread(target=http.serve_forever, daemon=True).start()
                try:
                    yield Server(f"http://127.0.0.1:{http.server_port}")
                finally:
                    http.shutdown()
        case "PostgreSQL":
            with postgres.database() as db:
                yield Server(
                    db.connection,
                    lambda t: db.sql(f"drop table if exists {t}", "vacuum analyze", "checkpoint"),
                )
        case "MariaDB":
            with MariaDb() as server:
                db = server.database()
                yield Server(db.connection, lambda table: db.sql(f"drop table if exists {table}"))
        case "SQLite":
            yield Server('{ type = JdbcTableConnection, url = "jdbc:sqlite:orders.db" }')
        case _:
            yield Server()


class Servers(ExitStack):
    """One at a time, so that none works in the background of another's case."""

    def __init__(self, project: Path) -> None:
        super().__init__()
        self._project, self._name, self._running = project, "", Server()

    def get(self, name: str) -> Server:
        if name != self._name:
            self.close()
            self._name, self._running = "", Server()
            self._name, self._running = name, self.enter_context(_started(name, self._project))
        return self._running
