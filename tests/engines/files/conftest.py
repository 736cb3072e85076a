import pytest

from sdl.engines.duckdb.session import Session
from sdl.engines.scratch import Scratch
from sdl.sql.settings import Settings
from tests.engines.files.bench import Bench


@pytest.fixture(scope="session")
def session():
    scratch = Scratch()
    session = Session(Settings(), scratch)
    yield session
    session.close()
    scratch.clear()


@pytest.fixture
def bench(session, tmp_path):
    return Bench(session, tmp_path)
