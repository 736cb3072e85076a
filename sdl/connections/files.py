from typing import ClassVar

from sdl.connections import Connection


class HadoopFileConnection(Connection, frozen=True, kw_only=True):
    """A folder under which file objects lie."""

    capability: ClassVar[str] = "a file connection"

    path_prefix: str
    """A local folder, or the URI of one on any file system that fsspec knows."""
