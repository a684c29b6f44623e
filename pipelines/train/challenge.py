"""A new model against the champion, on the same rows, which neither has seen."""

from dataclasses import replace
from typing import Any

import numpy as np
from pyspark.sql import functions as F

from ...udfs.scorer import Scorer
from ..records.seen import seen_in_training
from ..runs.run import Run
from ..stats.outcomes import Outcomes
from ..warehouse.registry import ModelCard, load_scorer
from .evaluation import resampled
from .sample import draw_sample, take_census
from .training_data import TrainingData

FEWEST_OF_A_LABEL = 10
COMPARED = "roc_auc", "average_precision"


def challenge(
    run: Run, source: TrainingData, scorer: Scorer, champion: ModelCard
) -> dict[str, Any]:
    """Each one's quality and the interval of their difference, or else the `obstacle` to that."""
    about: dict[str, Any] = {"champion": champion.model_version}
    batches = [b for b in source.batches if not b.defined_otherwise(champion.definitions)]
    if not (batches and source.sample.has_labels):
        return about | {"obstacle": "no labelled batch is one that both can score"}
    is_seen = F.coalesce(F.expr(source.seen), F.lit(False)) | seen_in_training(champion, batches)
    rows = source.rows.where(F.col("batch_date").isin([b.date for b in batches]) & ~is_seen)
    census = take_census(rows, run.task)
    if min(census.rows) < FEWEST_OF_A_LABEL:
        return about | {"obstacle": f"only {min(census.rows)} records of one label are new to both"}
    scorers = scorer, load_scorer(run.store, champion.model_version)
    columns = [column for own in scorers for column in own.inputs]
    sample = draw_sample(rows, run.task, columns, census)
    ours = Outcomes(sample.label, scorers[0].margin(sample.records), sample.label)
    theirs = replace(ours, probability=scorers[1].margin(sample.records))
    draws = [
        (ours.ranking(w), theirs.ranking(w)) for w in resampled(sample.weight, run.task.train.seed)
    ]
    for name in COMPARED:
        about[name] = {
            "challenger": ours.ranking(sample.weight)[name],
            "champion": theirs.ranking(sample.weight)[name],
            "interval": np.quantile([a[name] - b[name] for a, b in draws], [0.025, 0.975]).tolist(),
        }
    return about | {"rows": len(sample.label)}
