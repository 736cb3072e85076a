"""`stopwatch.py LOG COMMAND...` prints the command's exit code, seconds and peak memory in bytes.

It is a small process of its own, because a child's peak memory starts at that of its parent.
"""

import resource
import subprocess
import sys
import time

with open(sys.argv[1], "w") as log:
    start = time.perf_counter()
    code = subprocess.call(sys.argv[2:], stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    seconds = time.perf_counter() - start
unit = 1 if sys.platform == "darwin" else 1024
print(code, seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * unit)
