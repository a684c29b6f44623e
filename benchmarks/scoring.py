"""The card table against the fastest Spark peer, Delta to Delta, as whole processes."""

from datetime import date
from functools import partial
from pathlib import Path

from .shapes import CARDS
from .timing import NIGHTSCORE, PEER, per_row, process, race
from .warehouse import LARGE_DAY, SMALL_DAY, SMALL_ROWS, Bench

ROWS, QUICK_ROWS = 10_000_000, None
FASTEST = "iterator pandas UDF"


def run(rows: int, runs: int, folder: Path) -> None:
    bench, timed = Bench.trained(CARDS, folder), []
    for day, size in (SMALL_DAY, SMALL_ROWS), (LARGE_DAY, rows):
        bench.generate(day, size)
        contenders = {
            "nightscore score": lambda day=day: process(*score_command(bench, day)),
            FASTEST: partial(_peer, bench, day),
        }
        timed.append(race(contenders, runs, f"{size:,} rows"))
        bench.require_same("scores", "peer", day)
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


def _peer(bench: Bench, day: date) -> None:
    process(
        *PEER, "score", FASTEST, bench.model, day, bench.table("records"), bench.emptied("peer")
    )
