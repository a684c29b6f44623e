"""Runs the benchmarks one at a time."""

import argparse
import os
import platform
import tempfile
from pathlib import Path

from . import audit, hmda, ingest, kernel, reasons, scoring, training

BENCHMARKS = {
    own.__name__.rpartition(".")[2]: own
    for own in (kernel, reasons, scoring, ingest, audit, training, hmda)
}

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("names", nargs="*", help=f"any of {', '.join(BENCHMARKS)}; default: all")
parser.add_argument("--rows", type=int, help="instead of each benchmark's own size")
parser.add_argument("--runs", type=int, default=3)
arguments = parser.parse_args()
if unknown := set(arguments.names) - set(BENCHMARKS):
    parser.error(f"no benchmark is called {', '.join(unknown)}")

print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
for name in arguments.names or BENCHMARKS:
    benchmark = BENCHMARKS[name]
    rows = arguments.rows or benchmark.ROWS
    print(f"\n{name}: {benchmark.__doc__} {rows:,} rows.", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        benchmark.run(rows, arguments.runs, Path(folder))
