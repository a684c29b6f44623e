"""Runs the benchmarks one at a time."""

import argparse
import os
import platform
import tempfile
from importlib import import_module
from pathlib import Path

NAMES = (
    "kernel",
    "reasons",
    "scorers",
    "udfs",
    "scoring",
    "night",
    "policy",
    "race",
    "tables",
    "files",
    "inputs",
    "year",
    "history",
    "monthly",
    "scorecards",
    "audit",
    "cluster",
    "scale",
)

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("names", nargs="*", help=f"any of {', '.join(NAMES)}; default: all")
parser.add_argument("--quick", action="store_true", help="a few of them, on fewer rows")
parser.add_argument("--rows", type=int, help="instead of each benchmark's own size")
parser.add_argument("--runs", type=int, default=3)
arguments = parser.parse_args()
if unknown := set(arguments.names) - set(NAMES):
    parser.error(f"no benchmark is called {', '.join(unknown)}")

print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
for name in arguments.names or NAMES:
    benchmark = import_module(f".{name}", __package__)
    if rows := arguments.rows or (benchmark.QUICK_ROWS if arguments.quick else benchmark.ROWS):
        print(f"\n{name}: {benchmark.__doc__} {rows:,} rows.", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            benchmark.run(rows, arguments.runs, Path(folder))
