"""The log on standard error, and errors as text and exit status."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from sdl.config.diagnostics import ConfigError, Problems, render
from sdl.errors import SdlError

FAILED_IN_EXEC = 1
BAD_USAGE_OR_CONFIG = 2
FAILED_BEFORE_EXEC = 3
INTERRUPTED = 130


class _StandardError(logging.Handler):
    """Looks the stream up for each line, as a progress display replaces it."""

    def emit(self, record: logging.LogRecord) -> None:
        sys.stderr.write(self.format(record) + "\n")


def show_log(level: int) -> None:
    handler = _StandardError()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)-5s %(message)s", "%H:%M:%S"))
    log = logging.getLogger("sdl")
    log.handlers, log.propagate = [handler], False
    log.setLevel(level)


def print_error(error: SdlError) -> None:
    for problem in error.problems if isinstance(error, Problems) else [error]:
        print(render(problem), file=sys.stderr)


@contextmanager
def exit_on_error(status: int = FAILED_IN_EXEC) -> Iterator[None]:
    """`status` is for all but config errors."""
    try:
        yield
    except SdlError as error:
        print_error(error)
        raise typer.Exit(BAD_USAGE_OR_CONFIG if isinstance(error, ConfigError) else status) from None
    except BrokenPipeError:  # As in `sdl sql ... | head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        print_error(SdlError(str(error)))
        raise typer.Exit(status) from None
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        raise typer.Exit(INTERRUPTED) from None
