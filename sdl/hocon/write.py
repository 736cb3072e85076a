"""Python data as HOCON text."""

import json
import re
from collections.abc import Mapping
from typing import Any

from pyhocon import ConfigTree, HOCONConverter


class _Tree(ConfigTree):  # type: ignore[misc]
    """A `ConfigTree` reads each key as a path, even to list its own items."""

    __getitem__ = dict.__getitem__


class _Verbatim:
    """pyhocon writes what it does not know with `str`."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __str__(self) -> str:
        return self._text


def to_hocon(data: Mapping[str, Any]) -> str:
    """Text that reads back as `data`. It ends with a new line."""
    return f"{HOCONConverter.to_hocon(_tree(data))}\n"


def _tree(value: object) -> object:
    if isinstance(value, Mapping):
        return _Tree((_key(key), _tree(item)) for key, item in value.items())
    if isinstance(value, list | tuple):
        return [_tree(item) for item in value]
    # pyhocon puts any text of several lines in triple quotes, where nothing can be escaped.
    if isinstance(value, str) and "\n" in value and re.search(r'"""|[\x00-\x08\x0b-\x1f]', value):
        return _Verbatim(json.dumps(value, ensure_ascii=False))
    return value


def _key(key: str) -> str:
    """pyhocon quotes no key."""
    bare = re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]*", key) and key != "include"
    return key if bare else json.dumps(key, ensure_ascii=False)
