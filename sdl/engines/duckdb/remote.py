"""Remote files as DuckDB opens them."""

import threading
from typing import IO

from sdl.engines.downloads import DownloadedFiles


class SharedStream:
    """One open file for several threads.

    DuckDB reads at an offset with a `seek` and then a `read`, and holds no lock between them. A plain stream
    would give one thread the bytes that another has asked for. It also reads on without a `seek`, from any
    thread.
    """

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._lock = threading.Lock()
        self._sought: dict[int, int] = {}
        """By thread, until it has read."""

    def seek(self, offset: int) -> int:
        with self._lock:
            self._sought[threading.get_ident()] = offset
            return self._stream.seek(offset)

    def read(self, length: int) -> bytes:
        with self._lock:
            if (offset := self._sought.pop(threading.get_ident(), None)) is None:
                self._sought.clear()  # Whoever sought has handed the file on.
            else:
                self._stream.seek(offset)
            return self._stream.read(length)

    def tell(self) -> int:
        with self._lock:
            return self._stream.tell()

    def close(self) -> None:
        self._stream.close()


class SharedFiles(DownloadedFiles):
    def open(self, path: str, mode: str = "rb", **_: object) -> SharedStream:  # type: ignore[override]
        return SharedStream(super().open(path))
