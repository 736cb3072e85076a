"""Tells which instances are alive, and ends all the processes of a run."""

import os
import socket
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

from sdl.jobs.entries import Entry

MARK = "SDL_JOB_RUN"
"""A variable that a worker passes on to all that it starts, even to what leaves its tree."""


def mark_of(claimed: Entry) -> str:
    return f"{claimed.token}.{claimed.claims}"


@cache
def _machine() -> str:
    """Clones and containers may share a host name, and yet not see each other's processes."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{socket.gethostname()}/{boot}/{os.stat('/proc/self/ns/pid').st_ino}"
    except OSError:
        return socket.gethostname()


def _name(process: psutil.Process) -> str:
    """The start tells it from a later process with its number. Since boot, as the clock may be set."""
    return f"{_machine()}:{process.pid}:{round(process.create_time() - psutil.boot_time(), 2)}"


def this_instance() -> str:
    return _name(psutil.Process())


def is_known_dead(instance: str) -> bool:
    host, pid, _ = instance.rsplit(":", 2)
    if host != _machine():
        return False
    try:
        process = psutil.Process(int(pid))
        return _name(process) != instance or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
    except psutil.AccessDenied:
        return False


def kill_marked(mark: str) -> None:
    """Until none is left, as one may be starting another. Spares the caller."""
    while found := _marked(mark):
        for process in found:
            with suppress(psutil.Error):
                process.kill()
        if psutil.wait_procs(found, timeout=0)[1] and set(found) >= _marked(mark):
            return  # They are all dying.


def _marked(mark: str) -> set[psutil.Process]:
    found: set[psutil.Process] = set()
    for pid in psutil.pids():
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            if process not in found and process.environ().get(MARK) == mark:
                found |= {process, *process.children(recursive=True)}
    return {process for process in found if process.pid != os.getpid()}
