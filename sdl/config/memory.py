"""What is kept between two versions of a config, so that an edit costs only what it touches."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING

from sdl import hocon
from sdl.config import masking
from sdl.disk import EditedDisk
from sdl.hocon.resolutions import Resolutions
from sdl.hocon.reuse import KnownFields

if TYPE_CHECKING:
    from sdl.config.sections import Reading


class Memory:
    """The versions share their parts, so only the latest may be used. None runs the project's code."""

    def __init__(self) -> None:
        self.disk = EditedDisk()
        self.readings: dict[str, Reading] = {}
        """By the label of the entity."""
        self.surroundings: object = None
        """All else that the readings depend on."""
        self.resolutions = Resolutions()
        self._fields: dict[Path, KnownFields] = defaultdict(KnownFields)
        self._harmless: set[hocon.Value] = set()

    def parse_file(self, path: Path) -> hocon.Document:
        return self.disk.kept(path, lambda: hocon.parse_file(path, self.disk, self._fields[path].parser))

    def learn_credentials(self, root: hocon.Object) -> None:
        masking.forget()  # Or each beginning of a password that is being typed would stay masked.
        self._harmless = masking.learn_unless_harmless(root, self._harmless)
