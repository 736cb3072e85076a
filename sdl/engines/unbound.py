"""Stored rows that are handed on before it is known which engine gets them."""

from collections.abc import Callable

from sdl.engines.base import Engine, Frame


class UnboundFrame:
    """Spark scans the files for itself, so that they do not pass through the embedded engine."""

    guessed = False

    def __init__(self, scan: Callable[[Engine], Frame], embedded: Engine) -> None:
        self.scan = scan
        self._embedded = scan(embedded)
        self.schema = self._embedded.schema

    def for_embedded_engine(self) -> Frame:
        return self._embedded
