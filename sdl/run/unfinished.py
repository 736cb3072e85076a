"""An application's turn to run, and what can be done with its unfinished run from outside."""

from __future__ import annotations

from contextlib import AbstractContextManager
from threading import Event

from msgspec.structs import replace

from sdl.errors import SdlError
from sdl.run.journal import Journal
from sdl.run.record import LOCKS_FOLDER, file_stem
from sdl.run.request import RunRequest
from sdl.storage.lock import Lock, exclusive


def turn_of(request: RunRequest, wait: bool = True) -> AbstractContextManager[Lock]:
    """Without `wait`, raises `Locked` while the application runs."""
    file = request.state_folder / LOCKS_FOLDER / file_stem(request.application)
    return exclusive(file, f"the state of {request.application}", Event(), wait)


def recorded_request(request: RunRequest) -> RunRequest | None:
    """With the arguments of the application's unfinished or running run, if it has one."""
    journal = Journal(request)
    return replace(request, **journal.recorded_arguments()) if journal.read() else None


def abandon(request: RunRequest) -> bool:
    """As `--fresh`, without a run. Tells whether there was an unfinished one."""
    with turn_of(request, wait=False):
        journal = Journal(request)
        try:
            return journal.read()
        except SdlError:  # A damaged one goes too.
            return True
        finally:
            journal.remove()
