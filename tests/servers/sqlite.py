"""A SQLite file, which tests use as they do a server's database."""

import sqlite3

import pytest

from tests.servers.database import Database


class SqliteDatabase(Database):
    kind = "sqlite"

    def __init__(self, path):
        self.path, self.url = path, f"jdbc:sqlite:{path}"

    @property
    def connection(self):
        return f'{{ type = JdbcTableConnection, url = "{self.url}" }}'

    def connect(self):
        return sqlite3.connect(self.path, isolation_level=None)

    def tables(self):
        return sorted(name for (name,) in self.sql("select name from sqlite_master where type = 'table'"))


@pytest.fixture
def sqlite(tmp_path_factory):
    return SqliteDatabase(tmp_path_factory.mktemp("sqlite") / "test.db")
