"""Settings that several data objects share."""

from typing import ClassVar

from sdl.config.catalog import Catalog
from sdl.config.model import Entity, Metadata


class Connection(Entity, frozen=True, kw_only=True):
    kind: ClassVar[str] = "Connection"
    capability: ClassVar[str] = "a connection"
    catalog: ClassVar[Catalog | None] = Catalog(
        "Connection",
        "sdl.connections",
        {
            "DeltaLakeTableConnection": "sdl.connections.tables",
            "HadoopFileConnection": "sdl.connections.files",
            "HiveTableConnection": "sdl.connections.tables",
            "IcebergTableConnection": "sdl.connections.iceberg",
            "JdbcTableConnection": "sdl.connections.jdbc",
            "SFtpFileRefConnection": "sdl.connections.sftp",
        },
    )

    metadata: Metadata = Metadata()
    """Describes the connection."""
