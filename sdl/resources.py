"""What stays open for as long as a run lasts, such as connection pools."""

import threading
from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager, ExitStack
from typing import Any, TypeVar

Resource = TypeVar("Resource")


class Resources:
    def __init__(self) -> None:
        self._open: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = {}
        self._stack = ExitStack()

    def shared(self, key: Hashable, opener: Callable[[], AbstractContextManager[Resource]]) -> Resource:
        """Opened by the first thread that asks. After a failure, the next one tries again."""
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._open:
                self._open[key] = self._stack.enter_context(opener())
            resource: Resource = self._open[key]
            return resource

    def close(self) -> None:
        self._stack.close()
