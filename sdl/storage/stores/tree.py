"""The folders below one, from few requests: a store lists a thousand files at any depth in one."""

from collections import defaultdict

from sdl.storage.stores.base import Entry, ObjectStore, folder_entry


class Tree:
    def __init__(self, store: ObjectStore, root: str, is_wanted_whole: bool) -> None:
        self._store, self._root, self._is_wanted_whole = store, root, is_wanted_whole
        self._listed: set[str] = set()
        self._children: dict[str, dict[tuple[str, str], Entry]] = defaultdict(dict)

    def entries(self, path: str) -> list[Entry]:
        path = path.rstrip("/")
        if path == self._root:  # Its subfolders may be large, and none of the reader's business.
            return self._store.entries(path)
        inner = path.removeprefix(f"{self._root}/").partition("/")[0]
        top = self._root if self._is_wanted_whole else f"{self._root}/{inner}"
        if top not in self._listed:
            self._listed.add(top)
            for entry in self._store.entries(top, deep=True):
                while len(name := entry["name"]) > len(top):
                    parent = name.rpartition("/")[0]
                    self._children[parent][name, entry["type"]] = entry
                    entry = folder_entry(parent)
        return list(self._children[path].values())
