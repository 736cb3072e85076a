"""The logs of Spark's driver and executors."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from sdl.config import masking
from sdl.logs import current_sink, keep

_MOST_BYTES = 4 << 20
_FREE_OF_VALUES = re.compile(
    r"^\tat [\w$./@<>-]+\([\w$.: ]*\)$|^[\d/]+ [\d:]+ [A-Z]+ [\w$]+:(?: Lost (?:task|executor) [\d.]+)?"
    r"|\b(?:java|org|scala)\.[\w$.]+(?:Exception|Error)\b|\[[A-Z]*_[A-Z\d_.]+\]"
)


def note(line: str) -> None:
    """Of the driver, for the run's log."""
    keep(f"Spark: {_shown(line)}")


def _shown(line: str) -> str:
    """The error of a failed task quotes the values of rows, in any form."""
    if not (line and (sink := current_sink()) and sink.has_sensitive_columns):
        return line
    parts = _FREE_OF_VALUES.findall(line)
    return line if parts == [line] else " ".join([*parts, masking.MASK])


def save(texts: Mapping[str, str]) -> None:
    """As files beside the run's log, by name."""
    if (sink := current_sink()) and sink.folder:
        for name, text in texts.items():
            shown = "\n".join(map(_shown, text.split("\n")))
            (sink.folder / name).write_text(masking.mask(shown), "utf-8")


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
