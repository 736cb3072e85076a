"""Data pipelines from HOCON files. `sdl.load` is where the Python API starts."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sdl.config.diagnostics import ConfigError
    from sdl.custom.rows import RowSource, RowTarget
    from sdl.errors import SdlError, TransientError
    from sdl.project import Project, load
    from sdl.run.result import RunFailed, RunResult

__version__ = "0.1.0"
__all__ = [
    "ConfigError",
    "Project",
    "RowSource",
    "RowTarget",
    "RunFailed",
    "RunResult",
    "SdlError",
    "TransientError",
    "load",
]

_HOMES = {
    "ConfigError": "sdl.config.diagnostics",
    "Project": "sdl.project",
    "RowSource": "sdl.custom.rows",
    "RowTarget": "sdl.custom.rows",
    "RunFailed": "sdl.run.result",
    "RunResult": "sdl.run.result",
    "SdlError": "sdl.errors",
    "TransientError": "sdl.errors",
    "load": "sdl.project",
}


def __getattr__(name: str) -> object:
    # On demand, so that a command pays only for the modules that it uses.
    if name not in _HOMES:
        raise AttributeError(f"module 'sdl' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
