"""A whole night of a usual task from CSV, beside two competent scripts, as whole processes."""

import shutil
import sys
from functools import partial
from pathlib import Path

import pyarrow as pa

from nightscore import pipelines

from .shapes import USUAL_CARDS
from .timing import NIGHTSCORE, PEER, process, race
from .warehouse import LARGE_DAY, SMALL_ROWS, TRAINED_ON, Bench

ROWS, QUICK_ROWS = 10_000_000, SMALL_ROWS
TYPES = {pa.int64(): "bigint", pa.int32(): "int", pa.float64(): "double", pa.string(): "string"}
SCHEMA = ", ".join(f"{f.name} {TYPES[f.type]}" for f in USUAL_CARDS.rows(0, 1).schema)
SCRIPTS = {
    "Polars": (sys.executable, "-m", "benchmarks.polars_night"),
    "PySpark": (*PEER, "night"),
}


def run(rows: int, runs: int, folder: Path) -> None:
    """Every contender starts each run from the tables of one earlier night."""
    (before := folder / "before").mkdir()
    bench = Bench.trained(USUAL_CARDS, before)
    pipelines.score_batch(bench.task, before)
    earlier = USUAL_CARDS.write_csv(folder / "earlier", 1000)
    for name, script in SCRIPTS.items():
        process(*script, bench.model, TRAINED_ON, earlier, SCHEMA, bench.table(name))
    task, tonight = USUAL_CARDS.task_file(before), Bench(USUAL_CARDS, folder / "tonight")
    where = "--warehouse", tonight.folder

    def reset(contender: str) -> None:
        ours = [table.name for table in tonight.table("").iterdir() if table.name not in SCRIPTS]
        tables = [contender] if contender in SCRIPTS else ours
        for table in tables:
            shutil.rmtree(tonight.table(table))
            if bench.table(table).exists():
                shutil.copytree(bench.table(table), tonight.table(table))

    shutil.copytree(before, tonight.folder)
    for size in dict.fromkeys((SMALL_ROWS, rows)):
        files = USUAL_CARDS.write_csv(folder / str(size), size)
        for file in files.iterdir():
            with file.open("a") as text:
                text.write("a row,that is rejected\n")
        ours = partial(process, NIGHTSCORE, "nightly", task, files, "--date", LARGE_DAY, *where)
        contenders = {
            "nightscore nightly": ours,
            "nightscore nightly --engine spark": partial(ours, "--engine", "spark"),
        }
        for name, script in SCRIPTS.items():
            given = bench.model, LARGE_DAY, files, SCHEMA, tonight.table(name)
            contenders[name] = partial(process, *script, *given)
        race(contenders, runs, f"{size:,} rows", before_each=reset)
        for name in SCRIPTS:
            tonight.require_same("scores", f"{name}/scores", LARGE_DAY)
    quick = {
        "nightscore --help": ["--help"],
        "nightscore models": ["models", task, *where],
        "nightscore sql, small": ["sql", "SELECT count(*) FROM cards.runs", *where],
        "nightscore report": ["report", task, "-o", folder / "report.html", *where],
    }
    race(
        {name: partial(process, NIGHTSCORE, *command) for name, command in quick.items()},
        runs,
        "quick commands",
    )
    print(f"  The report has {(folder / 'report.html').stat().st_size / 1000:.0f} kB.")
