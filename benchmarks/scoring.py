"""The card table against the fastest Spark peers, Delta to Delta, as whole processes."""

from datetime import date
from functools import partial
from pathlib import Path

from .shapes import CARDS
from .timing import NIGHTSCORE, PEER, per_row, process, race
from .warehouse import LARGE_DAY, SMALL_DAY, SMALL_ROWS, Bench

ROWS, QUICK_ROWS = 10_000_000, None
FASTEST = "iterator pandas UDF", "xgboost.spark"  # each has led the four in a warm session


def run(rows: int, runs: int, folder: Path) -> None:
    bench, timed = Bench.trained(CARDS, folder), []
    for day, size in (SMALL_DAY, SMALL_ROWS), (LARGE_DAY, rows):
        bench.generate(day, size)
        contenders = {
            "nightscore score --engine spark": lambda day=day: process(
                *score_command(bench, day), "--engine", "spark"
            ),
            **{name: partial(_peer, name, bench, day) for name in FASTEST},
        }
        timed.append(race(contenders, runs, f"{size:,} rows"))
        for name in FASTEST:
            bench.require_same("scores", name.replace(" ", "_"), day)
    per_row(*timed, rows - SMALL_ROWS)


def score_command(bench: Bench, day: date) -> list[object]:
    """It starts from no table of scores."""
    bench.emptied("scores")
    return [
        NIGHTSCORE,
        "score",
        CARDS.task_file(bench.folder),
        "--date",
        day,
        "--warehouse",
        bench.folder,
    ]


def _peer(name: str, bench: Bench, day: date) -> None:
    tables = bench.table("records"), bench.emptied(name.replace(" ", "_"))
    process(*PEER, "score", name, bench.model, day, *tables)
