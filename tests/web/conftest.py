import socket

import pytest

from tests.servers.http import HttpServer


class Feed:
    """One action from the web service `api` to the folder `dst`."""

    def __init__(self, workspace):
        self._workspace = workspace

    def _define(self, url, api, target, action):
        self._workspace.config(f"""
            dataObjects.api {{ type = WebserviceFileDataObject, url = "{url}", retry.delay = 1ms\n {api} }}
            dataObjects.dst {{ path = dst, type = {target} }}
            actions.get {{ inputId = api, outputId = dst, retry.attempts = 1, type = {action} }}
        """)

    def download(self, url, api="", target="CsvFileDataObject", action=""):
        self._define(url, api, target, f"FileTransferAction\n {action}")

    def copy(self, url, api, target="", action=""):
        self._define(url, api, f"ParquetFileDataObject\n {target}", f"CopyAction\n {action}")


@pytest.fixture
def feed(workspace):
    return Feed(workspace)


@pytest.fixture
def server(http_server):
    return http_server


@pytest.fixture
def other_server():
    with HttpServer() as server:
        yield server


@pytest.fixture
def closed_port():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield closed.getsockname()[1]
