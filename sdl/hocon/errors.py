"""What the reader refuses. No message repeats a value, which may be a secret."""

from sdl.errors import SdlError
from sdl.source import Span

MAX_DEPTH = 128
MAX_ERRORS = 100


class HoconError(SdlError):
    """A config text cannot be read or resolved."""


class LimitError(HoconError):
    """The input is too large or too deep to go on with."""


def too_deep(span: Span) -> LimitError:
    return LimitError(f"values are nested more than {MAX_DEPTH} levels deep", span)
