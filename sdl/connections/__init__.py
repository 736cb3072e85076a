"""Settings that several data objects share."""

from typing import ClassVar

from sdl.config.catalog import Catalog
from sdl.config.model import Entity, Metadata


class Connection(Entity, frozen=True, kw_only=True):
    kind: ClassVar[str] = "Connection"
    capability: ClassVar[str] = "a connection"
    catalog: ClassVar[Catalog | None] = Catalog(
        "Connection", "sdl.connections", {"HadoopFileConnection": "sdl.connections.files"}
    )

    metadata: Metadata = Metadata()
    """Describes the connection."""
