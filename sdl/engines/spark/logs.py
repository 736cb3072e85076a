"""The logs of executors."""

import os
from collections.abc import Mapping
from pathlib import Path

from sdl.config import masking
from sdl.logs import current_sink

_MOST_BYTES = 4 << 20


def save(texts: Mapping[str, str]) -> None:
    """As files beside the run's log, by name."""
    if (sink := current_sink()) and sink.folder:
        for name, text in texts.items():
            (sink.folder / name).write_text(masking.mask(text), "utf-8")


def own_logs(_: object) -> dict[str, str]:
    """On an executor: the ends of the logs that a standalone worker or YARN keeps for its application."""
    found = {}
    own = Path(os.environ.get("LOG_DIRS", "").partition(",")[0] or Path.cwd())
    is_executor_folder = own.parent.name.startswith(("app-", "application_"))
    # The folders beside its own are those of earlier executors on this machine, which may have died.
    for path in own.parent.glob("*/std???") if is_executor_folder else ():
        with path.open("rb") as file:
            file.seek(max(path.stat().st_size - _MOST_BYTES, 0))
            if text := file.read().decode(errors="replace"):
                found[f"spark-executor-{path.parent.name}-{path.name}.log"] = text
    return found
