from typing import ClassVar

from sdl.connections import Connection
from sdl.connections.storage import StorageOptions


class HadoopFileConnection(Connection, frozen=True, kw_only=True):
    """A folder under which file objects lie."""

    capability: ClassVar[str] = "a file connection"

    path_prefix: str
    """A local folder, or the URI of one on an object store."""
    storage_options: StorageOptions = StorageOptions()
    """The server and login of the object store."""
