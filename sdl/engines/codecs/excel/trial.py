"""Opens an xls file in another process first.

Such a file has no checksum. At a damaged one calamine can panic, which prints past Python, or ask for
gigabytes, which ends the process if there are not so many.
"""

import hashlib
import subprocess
import sys

_PROGRAM = """
import contextlib, io, sys
sys.path = sys.argv[1:]
from python_calamine import CalamineWorkbook

content = sys.stdin.buffer.read()
with contextlib.suppress(ImportError, ValueError):  # Not every system has the limit.
    import resource
    resource.setrlimit(resource.RLIMIT_AS, ((1 << 30) + 100 * len(content),) * 2)
with contextlib.suppress(Exception):  # The real reading words these.
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    for name in workbook.sheet_names:
        if workbook.get_sheet_by_name(name).total_width > 256:
            sys.exit(1)
"""
_sound: set[bytes] = set()
"""By digest, as a run reads a file several times."""


def check_xls(content: bytes) -> None:
    """Raises ValueError."""
    if (digest := hashlib.sha256(content).digest()) not in _sound:
        command = [sys.executable, "-P", "-S", "-c", _PROGRAM, *sys.path]
        if subprocess.run(command, input=content, capture_output=True).returncode:
            raise ValueError("it is damaged; open it in Excel and save it as xlsx")
        _sound.add(digest)
