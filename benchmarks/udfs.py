"""Three shapes of table against four Spark peers, Delta to Delta in a warm session."""

import shutil
from datetime import date
from functools import partial
from pathlib import Path

from pyspark.sql import SparkSession

from nightscore import pipelines
from nightscore.pipelines.engine.choice import using_engine
from nightscore.pipelines.engine.session import spark_session

from . import peers
from .shapes import CARDS, SHAPES
from .timing import per_row, race
from .warehouse import LARGE_DAY, SMALL_DAY, SMALL_ROWS, Bench

ROWS, QUICK_ROWS = 1_000_000, None


def run(rows: int, runs: int, folder: Path) -> None:
    spark = spark_session()
    for shape in SHAPES:
        bench, timed = Bench.trained(shape, folder), []
        for day, size in (SMALL_DAY, SMALL_ROWS), (LARGE_DAY, rows):
            bench.ingest(day, size) if shape.name == "hmda" else bench.generate(day, size)
            contenders = {
                "nightscore score": partial(_ours, bench, day),
                "nightscore score_frame": partial(_frame, spark, bench, day),
                **{name: partial(_peer, spark, bench, day, name) for name in peers.PEERS},
            }
            if shape is CARDS:
                contenders["nightscore score with reasons"] = partial(
                    _ours, bench, day, "reasons.count=4"
                )
                contenders[peers.EXPLAINING] = partial(_peer, spark, bench, day, peers.EXPLAINING)
            timed.append(race(contenders, runs, f"{shape.name}, {size:,} rows"))
            for name in "frame", *peers.PEERS:
                bench.require_same("scores", name.replace(" ", "_"), day)
        per_row(*timed, rows - SMALL_ROWS)
        shutil.rmtree(bench.table(""))


def _ours(bench: Bench, day: date, *overrides: str) -> None:
    bench.emptied("scores")
    with using_engine("spark"):
        pipelines.score_batch(bench.shape.task(bench.folder, *overrides), bench.folder, day)


def _frame(spark: SparkSession, bench: Bench, day: date) -> None:
    task, records = bench.task, peers.read(spark, str(bench.table("records")), day)
    scored = pipelines.score_frame(task, records, bench.folder)
    loss = (
        [(scored.probability * scored[task.amount]).alias("expected_loss")] if task.amount else []
    )
    kept = scored.select("batch_date", *task.record_key, "probability", "flag", *loss)
    peers.write(kept, str(bench.emptied("frame")), day)


def _peer(spark: SparkSession, bench: Bench, day: date, name: str) -> None:
    tables = bench.table("records"), bench.emptied(name.replace(" ", "_"))
    peers.score(spark, name, str(bench.model), str(day), *map(str, tables))
