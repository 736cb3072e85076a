"""Kills `sdl` with SIGKILL, and checks what readers see and what the rerun makes of it.

Needs the test extra and PostgreSQL. A case is `SCENARIO:KIND,KIND…`; see tests/recovery/crashes.py.
"""

import argparse
import shutil
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path
from random import Random

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.recovery.crashes import Case, Rig, kill_at_each_step, kill_at_random

CASES = [
    "append:folder,delta",
    "append:postgres,s3-folder",
    "delete:s3-delta,postgres",
    "archive:folder",
    "cursor:delta",
    "files:folder",
    "files:postgres",
    "merge:delta,folder",
    "merge:postgres,postgres",
    "merge:iceberg,hive",
    "history:delta",
    "history:postgres",
    "overwrite:folder",
    "overwrite:s3-folder",
    "outputs:folder,delta",
    "group:delta,folder,iceberg",
    "group:postgres,postgres,postgres",
    "group:s3-delta,postgres,folder",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, help="by default, some of each scenario and kind")
    parser.add_argument("--kills", type=int, default=200, help="at random moments, over all cases")
    parser.add_argument("--stride", type=int, default=1, help="kill at every Nth step too; 0 for none")
    parser.add_argument("--first-loads", action="store_true", help="also at the steps of a first load")
    parser.add_argument("--full-disk", action="store_true", help="at each step, in place of the kill")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    cases, random, total = [Case.parse(text) for text in options.cases], Random(options.seed), 0
    folder = tempfile.mkdtemp(prefix="crash-test-")  # Stays after a failure.
    with Rig(folder) as rig:
        for case in cases if options.stride else ():
            for first_load in {False, options.first_loads}:
                kills = sum(
                    1 for _ in kill_at_each_step(rig, case, first_load, options.stride, options.full_disk)
                )
                print(f"{case}: {kills} kills at steps{' of a first load' if first_load else ''}", flush=True)
                total += kills
        for killing in islice(cycle([kill_at_random(rig, case, random) for case in cases]), options.kills):
            next(killing)
    shutil.rmtree(folder)
    print(f"{total} kills at steps and {options.kills} at random moments: each ended as a clean run does")


if __name__ == "__main__":
    main()
