"""A whole night from CSV with a stored model, beside a competent script, as whole processes."""

import shutil
from functools import partial
from pathlib import Path

import pyarrow as pa

from nightscore import pipelines
from nightscore.pipelines.engine.session import spark_session

from . import peers
from .shapes import CARDS
from .timing import NIGHTSCORE, PEER, process, race
from .warehouse import LARGE_DAY, SMALL_ROWS, TRAINED_ON, Bench

ROWS, QUICK_ROWS = 10_000_000, SMALL_ROWS
TYPES = {pa.int64(): "bigint", pa.int32(): "int", pa.float64(): "double", pa.string(): "string"}
SCHEMA = ", ".join(f"{field.name} {TYPES[field.type]}" for field in CARDS.rows(0, 1).schema)


def run(rows: int, runs: int, folder: Path) -> None:
    """Both sides start each run from the tables of one earlier night."""
    (before := folder / "before").mkdir()
    bench, tonight = Bench.trained(CARDS, before), Bench(CARDS, folder / "tonight")
    pipelines.score_batch(bench.task, before)
    spark = spark_session()
    files = CARDS.write_csv(folder / "earlier", 1000)
    peers.night(
        spark, str(bench.model), str(TRAINED_ON), str(files), SCHEMA, str(bench.table("peer"))
    )
    task = CARDS.task_file(before)

    def ours(files: Path, engine: str) -> None:
        shutil.rmtree(tonight.folder, ignore_errors=True)
        shutil.copytree(before, tonight.folder)
        process(
            NIGHTSCORE,
            "nightly",
            task,
            files,
            "--date",
            LARGE_DAY,
            "--warehouse",
            tonight.folder,
            "--engine",
            engine,
        )

    for size in dict.fromkeys((SMALL_ROWS, rows)):
        files = CARDS.write_csv(folder / str(size), size)
        for file in files.iterdir():
            with file.open("a") as text:
                text.write("a row,that is rejected\n")
        script = *PEER, "night", bench.model, LARGE_DAY, files, SCHEMA, tonight.table("peer")
        race(
            {
                "nightscore nightly": partial(ours, files, "local"),
                "nightscore nightly --engine spark": partial(ours, files, "spark"),
                "the script": partial(process, *script),
            },
            runs,
            f"{size:,} rows",
        )
        tonight.require_same("scores", "peer/scores", LARGE_DAY)
    where = "--warehouse", tonight.folder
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
