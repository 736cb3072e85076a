"""`stopwatch.py LOG LIMIT COMMAND...` prints the command's exit code, seconds and peak memory in bytes.

It kills the command after LIMIT seconds, unless that is 0.
It is a small process of its own, because a child's peak memory starts at that of its parent.
"""

import resource
import signal
import subprocess
import sys
import time

with open(sys.argv[1], "w") as log:
    start = time.perf_counter()
    process = subprocess.Popen(sys.argv[3:], stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    signal.signal(signal.SIGALRM, lambda *_: process.kill())  # `wait` with a timeout would poll.
    signal.alarm(int(sys.argv[2]))
    code = process.wait()
    seconds = time.perf_counter() - start
unit = 1 if sys.platform == "darwin" else 1024
print(code, seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * unit)
