"""A real PostgreSQL on loopback."""

import signal
from pathlib import Path

import pytest

from tests.servers.database import PASSWORD, USER, DatabaseServer


def programs():
    """The folder of the newest installed version, or None."""
    found = Path("/usr/lib/postgresql").glob("*/bin/postgres")
    return max((path.parent for path in found), key=lambda folder: float(folder.parent.name), default=None)


class Postgres(DatabaseServer):
    scheme, account, first_database = "postgresql", "postgres", "postgres"
    _crash_signal = signal.SIGQUIT

    def __init__(self, durable=False):
        """Without `durable` it does not wait for the disk, which only a crash of the machine would show."""
        self._settings = [] if durable else ["-c", "fsync=off"]

    def connect(self, database):
        import psycopg

        address = {"host": "127.0.0.1", "port": self.port, "dbname": database}
        return psycopg.connect(**address, user=USER, password=PASSWORD, autocommit=True)

    def _setup(self):
        (self.folder / "password").write_text(PASSWORD)
        login = ["--username", USER, "--pwfile", "password", "--auth", "md5"]
        return [programs() / "initdb", "data", *login, "--encoding", "UTF8", "--no-locale", "--no-sync"]

    def _command(self):
        address = ["-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        return [programs() / "postgres", "-D", "data", *address, *self._settings]


@pytest.fixture(scope="session")
def postgres_server():
    if not programs():
        pytest.skip("PostgreSQL is not installed")
    with Postgres() as server:
        yield server


@pytest.fixture
def postgres(postgres_server):
    """An empty `Database`."""
    return postgres_server.database()
