"""Masks secrets in all that a worker prints, be it through Python, a native library or a child process."""

import atexit
import faulthandler
import os
import sys
import tempfile
import threading
from contextlib import suppress

from sdl.config.masking import mask

_LOOK_SECONDS = 0.1
_LONGEST_LINE = 2**20


def mask_output() -> None:
    """Through a nameless file, as a pipe would block a library that holds the interpreter's lock."""
    log, ending = os.dup(2), threading.Event()
    faulthandler.enable(log)  # A crash ends the copying too.
    with tempfile.TemporaryFile("a+b") as raw:
        for descriptor in (1, 2):
            os.dup2(raw.fileno(), descriptor)
    copying = threading.Thread(target=_copy, args=[os.dup(1), log, ending], daemon=True)
    copying.start()

    @atexit.register
    def finish() -> None:
        with suppress(OSError, ValueError):
            sys.stdout.flush()
        ending.set()
        copying.join()


def _copy(raw: int, log: int, ending: threading.Event) -> None:
    """Whole lines, so that no secret is cut in two."""
    offset, is_last = 0, False
    while not is_last:
        is_last = ending.wait(_LOOK_SECONDS)
        while part := os.pread(raw, _LONGEST_LINE, offset):
            whole = part[: max(part.rfind(b"\n"), part.rfind(b"\r")) + 1]
            if not whole and not is_last and len(part) < _LONGEST_LINE:
                break
            part = whole or part
            offset += len(part)
            with suppress(OSError):  # A full disk is the run's to report.
                os.write(log, mask(part.decode(errors="surrogateescape")).encode(errors="surrogateescape"))
