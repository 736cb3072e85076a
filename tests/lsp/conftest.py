import os
import tempfile
from pathlib import Path

import pytest

from tests.lsp.editor import Editor
from tests.lsp.shop import FILES


@pytest.fixture(scope="session")
def _running_editor(tmp_path_factory):
    workspace = tmp_path_factory.mktemp("work späce")
    with Editor(workspace, environment={**os.environ, "SHOP_PIN": "pin-from-outside"}) as editor:
        yield editor, workspace


@pytest.fixture
def editor(_running_editor):
    """With the shop in a folder of its own. One server serves all tests, as it would many projects."""
    editor, workspace = _running_editor
    editor.folder = Path(tempfile.mkdtemp(dir=workspace))
    editor.save(FILES)
    editor.messages.clear()
    yield editor
    for name in list(editor.texts):
        editor.close(name)
