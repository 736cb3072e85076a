"""The catalog of Iceberg tables."""

from collections.abc import Iterator, Mapping
from typing import ClassVar

from msgspec import field

from sdl.config.model import Text
from sdl.connections.tables import TableConnection
from sdl.errors import SdlError

_STORAGE_KEYS = ("s3.", "adls.", "gcs.", "hdfs.", "hf.", "py-io-impl")


class IcebergTableConnection(TableConnection, frozen=True, kw_only=True):
    """A database of Iceberg tables."""

    capability: ClassVar[str] = "an IcebergTableConnection"

    catalog_name: str | None = field(default=None, name="catalog")
    """The name of the catalog that `catalogProperties` describe; otherwise `default`."""
    catalog_properties: Mapping[str, Text] = {}
    """PyIceberg's properties of a catalog, such as `type`, `uri` and `credential`. Without any, each table
    keeps a catalog in its own folder."""

    def problems(self) -> Iterator[SdlError]:
        for key, value in self.catalog_properties.items():
            if key.startswith(_STORAGE_KEYS):
                hint = "give the store's endpoint and login in storageOptions"
                yield SdlError(f'sdl does not support the catalog property "{key}"', value.span, hint)
            elif (key, value.lower()) == ("type", "in-memory") or (key == "uri" and _is_in_memory(value)):
                hint = "remove catalogProperties to get the embedded catalog"
                yield SdlError("a catalog in memory would forget its tables", value.span, hint)


def _is_in_memory(uri: str) -> bool:
    return uri.startswith("sqlite") and uri.partition("?")[0].endswith(("//", ":memory:"))
