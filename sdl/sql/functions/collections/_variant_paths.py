"""Paths into a variant, such as `$.items[0]['unit price']`."""

import re
from functools import lru_cache

_STEP = r"""\.([^.\[]+)|\['([^']*)'\]|\["([^"]*)"\]|\[([0-9]+)\]"""


@lru_cache(maxsize=256)
def read_variant_path(path: str) -> tuple[str | int, ...] | None:
    if not re.fullmatch(rf"\$(?:{_STEP})*", path):
        return None
    return tuple(int(step[3]) if step[3] else "".join(step) for step in re.findall(_STEP, path))
