import tempfile
from pathlib import Path

import pytest


class Partner:
    """A folder on the server, with `put` from the local `out` into it, and `get` from it into `in`."""

    def __init__(self, workspace, server):
        self._workspace, self.server = workspace, server
        self.root = Path(tempfile.mkdtemp(dir=server.home))
        server.hand_over(self.root)

    def config(self, remote="", local="", action="", connection="", more=""):
        self._workspace.config(f"""
            connections.partner = {self.server.connection} {{ {connection} }}
            dataObjects.remote = {{ type = SFtpFileRefDataObject, connectionId = partner, path = {self.root.name} }} {{ {remote} }}
            dataObjects.out = {{ type = RawFileDataObject, path = out }} {{ {local} }}
            dataObjects.in = {{ type = RawFileDataObject, path = in }} {{ {local} }}
            actions.put = {{ type = FileTransferAction, inputId = out, outputId = remote }}
            actions.get = {{ type = FileTransferAction, inputId = remote, outputId = in }} {{ {action} }}
            {more}
        """)

    def write(self, name, content="x"):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        self.server.hand_over(self.root)

    def files(self):
        """Hidden ones too."""
        return {str(p.relative_to(self.root)): p.read_bytes() for p in self.root.rglob("*") if p.is_file()}


@pytest.fixture
def partner_on(workspace, monkeypatch):
    monkeypatch.setenv("HOME", str(workspace.root))
    return lambda server: Partner(workspace, server)


@pytest.fixture
def partner(partner_on, sshd):
    return partner_on(sshd)
