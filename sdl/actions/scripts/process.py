"""Runs a program with its output in the log, and ends all that it has started if the run is cancelled."""

import os
import selectors
import signal
import subprocess
import time
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress

import psutil

from sdl.context import Context
from sdl.errors import SdlError
from sdl.logs import log

_LONGEST_LINE = 1 << 20
_LOOK_EVERY_SECONDS = 0.1
_SECONDS_TO_END = 1
"""Well within the time that a cancelled action has to tidy up."""


class _Lines:
    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self._begun = b""
        self.last: deque[bytes] = deque(maxlen=3)

    def feed(self, data: bytes) -> None:
        """No data marks the end."""
        lines = (self._begun + data).replace(b"\r", b"\n").split(b"\n")
        self._begun = lines.pop() if data and len(lines[-1]) < _LONGEST_LINE else b""
        for line in filter(bytes.strip, lines):
            self.last.append(line)
            log.info("%s: %s", self._prefix, line.decode(errors="replace"))


def run_program(
    context: Context, words: Sequence[str], variables: Mapping[str, str], label: str, name: str
) -> str:
    """Gives the last line of its standard output."""
    context.stop_if_cancelled()
    try:
        process = subprocess.Popen(
            words,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**os.environ, **variables},
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        hint = "a script's first line names its interpreter, as in #!/bin/sh, and ends without CR"
        raise SdlError(f"cannot start {name}: {getattr(error, 'strerror', error)}", hint=hint) from error
    output, errors = _Lines(f"{label} {name}"), _Lines(f"{label} {name} (stderr)")
    with process:
        try:
            _follow(context, process, output, errors)
        except BaseException:
            _end_tree(process)
            raise
    if status := process.returncode:
        how = f"exit status {status}" if status > 0 else f"signal {-status} ({signal.strsignal(-status)})"
        said = "\n".join(line.decode(errors="replace") for line in errors.last or output.last)
        raise SdlError(f"{name} ended with {how}{said and f': {said}'}")
    return os.fsdecode(output.last[-1]) if output.last else ""


def _follow(context: Context, process: "subprocess.Popen[bytes]", output: _Lines, errors: _Lines) -> None:
    """Until the program ends. A service that it has left running may hold the pipes for ever."""
    assert process.stdout and process.stderr
    with selectors.DefaultSelector() as pipes:
        pipes.register(process.stdout, selectors.EVENT_READ, output)
        pipes.register(process.stderr, selectors.EVENT_READ, errors)
        has_ended = False
        while not has_ended:
            context.stop_if_cancelled()
            with suppress(subprocess.TimeoutExpired):
                process.wait(0 if pipes.get_map() else _LOOK_EVERY_SECONDS)
                has_ended = True
            for pipe, _ in pipes.select(_LOOK_EVERY_SECONDS if pipes.get_map() and not has_ended else 0):
                if data := os.read(pipe.fd, _LONGEST_LINE):  # That is all that a pipe can hold.
                    pipe.data.feed(data)
                else:
                    pipes.unregister(pipe.fd)
    output.feed(b"")
    errors.feed(b"")


def _tree(leader: int, known: set[psutil.Process]) -> set[psutil.Process]:
    """The living ones. A process group would miss those that start their own, as `timeout` does."""
    found = set()
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            if os.getsid(pid) == leader:
                found.add(psutil.Process(pid))
    living = set()
    for process in found | known:
        with suppress(psutil.Error):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                living |= {process, *process.children(recursive=True)}
    return living


def _end_tree(process: "subprocess.Popen[bytes]") -> None:
    members: set[psutil.Process] = set()
    for sign in (signal.SIGTERM, signal.SIGKILL):
        members = _tree(process.pid, members)
        for member in members:
            with suppress(psutil.Error):
                member.send_signal(sign)
        deadline = time.monotonic() + _SECONDS_TO_END
        while time.monotonic() < deadline:
            members = _tree(process.pid, members)
            if process.poll() is not None and not members:
                return
            time.sleep(_LOOK_EVERY_SECONDS / 2)
