"""Files that a write has put into a table, and then never committed.

They can only go after a later commit: until then, a writer that was merely held up could still commit them.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import msgspec

from sdl.config.files import DATA_MARKER
from sdl.dataobjects.tables.store import Snapshot, Store, TableFile
from sdl.errors import SdlError


@contextmanager
def clearing_strays(
    store: Store, base: Snapshot | None, write_id: str, files: Sequence[TableFile]
) -> Iterator[None]:
    """Put around the commit of these staged files."""
    root = store.folder.location
    if not store.places_before_commit:
        yield
        return
    note, earlier = root / DATA_MARKER / "placing-v1", {}
    with suppress(msgspec.DecodeError):
        earlier = msgspec.json.decode(note.read() or b"{}", type=dict[str, list[str]])
    names = [store.placed(file.stored).path.removeprefix(f"{root.path}/") for file in files]
    note.replace(msgspec.json.encode({**earlier, write_id: names}), durable=False)
    yield
    with suppress(SdlError):  # The commit stands, and the next one tries again.
        for id, names in earlier.items():
            is_live = base and any(id in file.stored.name for file in base.files)
            if not (is_live or store.has_commit(id)):
                root.remove_all(names)
        note.remove()
