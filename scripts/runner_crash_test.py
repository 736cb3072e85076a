"""Kills two instances of `sdl serve` at random, and checks that each job is applied exactly once.

Needs the test extra and PostgreSQL.
"""

import argparse
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.jobs.kills import run_with_kills
from tests.servers.postgres import Postgres


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with Postgres() as server, tempfile.TemporaryDirectory() as folder, chdir(folder):
        kills, cut_short = run_with_kills(server.database(), options.runs, options.seed)
    print(f"{options.runs} jobs, {kills} kills, {cut_short} starts cut short: none lost, none applied twice")


if __name__ == "__main__":
    main()
