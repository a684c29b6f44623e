"""Draws the records that monitors compare later batches with.

A night scores every record, so these are not only the labelled ones that the model learned from.
"""

from collections.abc import Iterable

import pandas as pd
from pyspark.sql import functions as F

from ...udfs.encoding import Feature
from ...udfs.scoring import feature_columns, ticket
from ..records.features import declared_random_draw
from ..records.labels import live_records
from ..runs.run import Run
from .sample import draw_sql
from .training_data import TrainingData

ROWS = 100_000


def draw_population(
    run: Run, source: TrainingData, features: Iterable[Feature]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Fair samples of the training batches: of all their records, and of those the split spared."""
    task, share = run.task, ROWS / sum(batch.rows for batch in source.batches)
    identity = list(task.key or ("source_row",))
    identity += ["batch_date"] if source.batches[1:] else []
    draw = F.expr(draw_sql("monitor", task, identity))
    is_spared = ~F.coalesce(F.expr(source.before_test), F.lit(False))
    drawn = live_records(run, source.batches).select(
        *feature_columns(features),
        ticket(declared_random_draw(task)),
        (draw < share).alias("_of_all"),
        (is_spared & (draw < share / task.train.test)).alias("_of_spared"),
    )
    rows = drawn.where("_of_all OR _of_spared").toArrow().to_pandas()
    return rows.loc[rows["_of_all"]], rows.loc[rows["_of_spared"]]
