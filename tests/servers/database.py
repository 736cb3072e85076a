"""What the database servers of the tests share."""

import itertools
import os
import pwd
import shutil
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

from tests.servers import free_port

USER, PASSWORD = "loader", "pw-of-the-loader"


class Database:
    """One database of a server, and a client for it that shares no code with `sdl`."""

    def __init__(self, server, name):
        self.server, self.name, self.kind = server, name, server.scheme
        self.url = f"jdbc:{server.scheme}://127.0.0.1:{server.port}/{name}"

    @property
    def plain_url(self):
        """With the login."""
        return self.url.removeprefix("jdbc:").replace("://", f"://{USER}:{PASSWORD}@")

    @property
    def connection(self):
        """The HOCON block of a JdbcTableConnection."""
        login = f'authMode {{ type = BasicAuthMode, user = {USER}, password = "{PASSWORD}" }}'
        return f'{{ type = JdbcTableConnection, url = "{self.url}", {login} }}'

    def connect(self):
        """With autocommit."""
        return self.server.connect(self.name)

    def sql(self, *statements):
        """Gives the rows of the last one."""
        with closing(self.connect()) as connection, closing(connection.cursor()) as cursor:
            for statement in statements:
                cursor.execute(statement)
            return list(cursor.fetchall()) if cursor.description else None

    def tables(self):
        schema = "public" if self.server.scheme == "postgresql" else self.name
        found = self.sql(f"select table_name from information_schema.tables where table_schema = '{schema}'")
        return sorted(name for (name,) in found)


class DatabaseServer:
    """A context manager. `stop` and `start` keep the data and the port."""

    scheme: str
    account: str
    """Whom the server runs as in place of root."""
    first_database: str

    def __enter__(self):
        self.port, self._process, self._numbers = free_port(), None, itertools.count(1)
        self.folder = Path(tempfile.mkdtemp(prefix=f"sdl-{self.scheme}-"))
        self._identity = {}
        if os.geteuid() == 0:
            account = pwd.getpwnam(self.account)
            os.chown(self.folder, account.pw_uid, account.pw_gid)
            self._identity = {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
        try:
            subprocess.run(self._setup(), check=True, capture_output=True, cwd=self.folder, **self._identity)
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        log = self.folder / "log"
        with log.open("ab") as output:
            self._process = subprocess.Popen(
                self._command(), stdout=output, stderr=output, cwd=self.folder, **self._identity
            )
        deadline = time.monotonic() + 120
        while True:
            try:
                return self.connect(self.first_database).close()
            except Exception:
                if self._process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"the server did not start:\n{log.read_text()}") from None
                time.sleep(0.05)

    def stop(self):
        """At once, as in a crash: connections break, and open transactions are lost."""
        if self._process:
            self._process.send_signal(self._crash_signal)
            self._process.wait()
            self._process = None

    def restart(self):
        self.stop()
        self.start()

    def database(self):
        """A new, empty one."""
        name = f"db{next(self._numbers)}"
        Database(self, self.first_database).sql(f"create database {name}")
        return Database(self, name)
