"""Times sdl beside its peers, checks that their answers agree, and prints Markdown tables."""

import argparse
import compileall
import importlib
import os
import pkgutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import duckdb

import sdl
from benchmarks import workloads
from benchmarks.bench import Bench, BenchmarkError, Selection


def _some_of(known: Sequence[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        if not set(chosen := text.split(",")) <= set(known):
            raise argparse.ArgumentTypeError(f"choose from {','.join(known)}")
        return chosen

    return parse


def main() -> int:
    known = [module.name.replace("_", "-") for module in pkgutil.iter_modules(workloads.__path__)]
    parser = argparse.ArgumentParser("benchmarks/run.sh", description=__doc__)
    add = parser.add_argument
    add("workloads", nargs="*", metavar="WORKLOAD", help=f"{', '.join(known)} (default: all)")
    add("--runs", type=int, default=3, help="runs of each tool (default: %(default)s)")
    add("--tools", help="comma-separated, such as sdl,floor (default: all)")
    add("--scale", type=float, default=1, help="a factor on rows or steps; targets apply at 1")
    add("--work", type=Path, default=Path(__file__).parent / "work", help="for data, peers and runs")
    add, everything = parser.add_argument_group("for wide").add_argument, Selection()
    add("--only", default="", metavar="PATTERN", help="a regex, searched in each FAMILY/CASE")
    add("--interfaces", type=_some_of(everything.interfaces), default="cli,api,runner", help="of %(default)s")
    add("--sizes", type=_some_of(everything.sizes), default="small,usual,large", help="of %(default)s")
    add("--hold", action="store_true", help="keep the last case's server running until Ctrl-C")
    options = parser.parse_args()
    if unknown := set(options.workloads) - set(known):
        parser.error(f"no workload {', '.join(sorted(unknown))}; choose from {', '.join(known)}")
    if options.runs < 1 or options.scale <= 0:
        parser.error("--runs and --scale must be positive")

    tools = options.tools.split(",") if options.tools else []
    selection = Selection(options.only, options.interfaces, options.sizes, options.hold)
    bench = Bench(options.work.resolve(), options.runs, options.scale, tools, selection)
    compileall.compile_dir(sdl.__path__[0], quiet=1)
    print(f"{os.cpu_count()} cores, DuckDB {duckdb.__version__}, scale {bench.scale:g}, runs {bench.runs}")
    failed = False
    for name in options.workloads or known:
        workload = importlib.import_module(f"{workloads.__name__}.{name.replace('-', '_')}")
        print(f"\n## {name}\n\n{workload.__doc__}\n", flush=True)
        try:
            print(workload.run(bench), flush=True)
        except BenchmarkError as error:
            print(f"FAILED: {error}", flush=True)
            failed = True
    return int(failed)


sys.exit(main())
