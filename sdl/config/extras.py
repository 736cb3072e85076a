"""Libraries that only some configs need, and that come with an extra."""

from collections.abc import Iterator
from contextlib import contextmanager

from sdl.errors import SdlError
from sdl.source import Span


@contextmanager
def needing_extra(extra: str, span: Span | None = None) -> Iterator[None]:
    """Put around the imports; a missing package is reported with the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        hint = f'run pip install "sdl[{extra}]" where sdl is installed'
        raise SdlError(f"the package {error.name} is not installed", span, hint) from error
