"""What the service and a worker tell each other, over a socket that only the two have."""

from typing import NamedTuple

from sdl.jobs.entries import Entry
from sdl.jobs.site import Site


class Notice(NamedTuple):
    """An outcome that no run has told the handlers of."""

    job: str | None
    phase: str
    message: str
    status: str = "FAILED"
    started_at: float | None = None
    log_file: str = ""
    tells_global: bool = True


class Order(NamedTuple):
    site: Site
    packed_config: bytes
    task: Entry | Notice


class Heartbeat(NamedTuple):
    wants_answer: bool = False
    """Whether it may publish."""


class EntryWanted(NamedTuple):
    """The answer is the entry with this token, or None."""

    token: str


class FoundWork(NamedTuple):
    pass


class RunBegan(NamedTuple):
    key: str


class Idle(NamedTuple):
    """A check has found nothing new."""


class Succeeded(NamedTuple):
    message: str


class Failed(NamedTuple):
    message: str
    handlers_know: bool = False


Ending = Idle | Succeeded | Failed
