"""The log on standard error, and errors as text and exit status."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from sdl.config.diagnostics import ConfigError, problems_in, render
from sdl.errors import SdlError
from sdl.logs import console, error_record

FAILED_IN_EXEC = 1
BAD_USAGE_OR_CONFIG = 2
FAILED_BEFORE_EXEC = 3
INTERRUPTED = 130


def print_error(error: SdlError) -> None:
    problems = problems_in(error)
    if console.log_format == "json":
        for record in map(error_record, problems):
            record.log_file = error.log_file
            console.handle(record)
    else:
        for problem in problems:
            print(render(problem), file=sys.stderr)
        if error.log_file:
            print(f"      log: {error.log_file}", file=sys.stderr)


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
        print_error(SdlError("interrupted"))
        raise typer.Exit(INTERRUPTED) from None
