"""The paths of get_json_object."""

import re
from functools import lru_cache

Step = str | int | None
"""A key, an index, or None for `[*]`."""

_STEP = re.compile(r"\.(?!\*)\s*([^.\[]+)|\['(?!\*')\s*([^'?]+)'\]|\[\s*(\d{1,18})\]|\[\*\]", re.ASCII)


@lru_cache(maxsize=1024)
def read_path(path: str) -> tuple[Step, ...] | None:
    """None for a path that finds nothing in any document."""
    if not path.startswith("$"):
        return None
    steps: list[Step] = []
    position = 1
    while step := _STEP.match(path, position):
        steps.append(int(step[3]) if step[3] else step[1] or step[2])
        position = step.end()
    return tuple(steps) if position == len(path) else None
