"""What an incremental write leaves in its target, to show which moment of its action's state that is."""

from __future__ import annotations

from typing import NamedTuple


class Stamp(NamedTuple):
    key: str
    """Of the state: random, and kept for as long as that lives."""
    moment: int
    """Microseconds since 1970, and higher with each write of that state, whatever the clock does."""

    @property
    def note(self) -> dict[str, str]:
        """As a property of a table's commit."""
        return {note_name(self.key): str(self.moment)}


def note_name(key: str) -> str:
    return f"sdl.stamp-v1.{key}"
