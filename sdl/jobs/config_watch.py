"""Notices when the files of a config change, come or go."""

import importlib
import os
from collections.abc import Iterable

from sdl.config.files import config_paths
from sdl.errors import SdlError
from sdl.jobs.site import Site, Snapshot

_LOOKS_PER_LISTING = 5
"""Listing costs most, and is also done whenever a known folder has changed."""
_LOOKS_PER_RETRY = 15


class ConfigWatch:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._files = _stamps(self._listed())
        self._folders: dict[str, object] = {}
        self._looks = 0

    def _listed(self) -> list[str]:
        try:
            return [str(path) for path in config_paths(self._site.locations)]
        except SdlError:
            return []

    def is_worth_loading(self, is_broken: bool) -> bool:
        """What a broken config lacks may be a file that is not watched yet."""
        self._looks += 1
        folders = _stamps({os.path.dirname(name) or "." for name in self._files})
        lists = folders != self._folders or self._looks % _LOOKS_PER_LISTING == 0
        before, self._folders = self._files, folders
        self._files = _stamps({*before, *(self._listed() if lists else ())})
        return self._files != before or (is_broken and self._looks % _LOOKS_PER_RETRY == 0)

    def load(self) -> tuple[Snapshot, bool]:
        """Also tells whether the files have stood still. If not, the next look asks for another load."""
        importlib.invalidate_caches()
        loaded = self._site.load()
        after = _stamps({*self._files, *loaded.files})
        self._files = after | self._files
        return loaded, self._files == after


def _stamps(names: Iterable[str]) -> dict[str, object]:
    return {name: _stamp(name) for name in names}


def _stamp(name: str) -> object:
    try:
        status = os.stat(name)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size
