"""Each module lists the cases of one table."""

from benchmarks.wide.case import Family
from benchmarks.wide.families import formats, modes, quality, saving, shapes, transformers

FAMILIES = [
    Family("formats", formats.CASES),
    Family("transformers", transformers.CASES),
    Family("saving", saving.CASES),
    Family("modes", modes.CASES),
    Family("quality", quality.CASES),
    Family("shapes", shapes.CASES, is_of_shapes=True),
]
