"""Remote file systems, each reached through its fsspec backend."""

from __future__ import annotations

import threading
from functools import lru_cache
from importlib import import_module

from sdl.storage.access import STORES, Access
from sdl.storage.location import StorageError
from sdl.storage.stores.base import ObjectStore

_OPENING = threading.Lock()


def open_store(uri: str, access: Access) -> tuple[ObjectStore, str]:
    """With the URI's path in it. Connects nothing."""
    scheme, _, rest = uri.partition(":")
    if scheme not in STORES:
        from sdl.storage.stores.other import open_other

        return open_other(uri)
    authority = rest.removeprefix("//").partition("/")[0]
    if not authority:
        raise StorageError(f"{uri} names no bucket", hint=f"write {scheme}://bucket/folder")
    with _OPENING:
        store = _store(scheme, authority, access, _kind(scheme).environment())
    return store, store.path_of(uri)


def _kind(scheme: str) -> type[ObjectStore]:
    kind: type[ObjectStore] = import_module(f"{__name__}.{STORES[scheme]}").Store
    return kind


@lru_cache(maxsize=256)
def _store(scheme: str, authority: str, access: Access, environment: object) -> ObjectStore:
    return _kind(scheme)(scheme, authority, access.options(STORES[scheme], authority))
