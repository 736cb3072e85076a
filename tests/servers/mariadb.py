"""A real MariaDB on loopback."""

import shutil
import signal

import pytest

from tests.servers.database import PASSWORD, USER, DatabaseServer

_SMALL = ["--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=2"]


def program():
    return shutil.which("mariadbd") or shutil.which("mariadbd", path="/usr/sbin")


class MariaDb(DatabaseServer):
    scheme, account, first_database = "mariadb", "mysql", "mysql"
    _crash_signal = signal.SIGKILL

    def connect(self, database):
        import pymysql

        address = {"host": "127.0.0.1", "port": self.port, "database": database}
        return pymysql.connect(**address, user=USER, password=PASSWORD, autocommit=True)

    def _setup(self):
        user = f"{USER}@'127.0.0.1'"
        (self.folder / "login.sql").write_text(
            f"create user if not exists {user} identified by '{PASSWORD}';\n"
            f"grant all on *.* to {user} with grant option;\n"
        )
        return [
            "mariadb-install-db",
            "--no-defaults",
            f"--datadir={self.folder}/data",
            "--skip-test-db",
            *_SMALL,
        ]

    def _command(self):
        files = [f"--datadir={self.folder}/data", f"--socket={self.folder}/socket", f"--tmpdir={self.folder}"]
        address = ["--bind-address=127.0.0.1", f"--port={self.port}", "--skip-name-resolve"]
        login = f"--init-file={self.folder}/login.sql"
        return [
            program(),
            "--no-defaults",
            *files,
            *address,
            login,
            "--character-set-server=utf8mb4",
            *_SMALL,
        ]


@pytest.fixture(scope="session")
def mariadb_server():
    if not program():
        pytest.skip("MariaDB is not installed")
    with MariaDb() as server:
        yield server


@pytest.fixture
def mariadb(mariadb_server):
    """An empty `Database`."""
    return mariadb_server.database()
