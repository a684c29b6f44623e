"""A new model against the champion, on the same rows, which neither has seen."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...udfs.scorer import Scorer
from ..records.provenance import seen_in_training_sql
from ..runs.run import Run
from ..stats.outcomes import Outcomes
from ..warehouse.registry import ModelCard, load_scorer
from .evaluation import resampled
from .sample import count_labels, draw_sample, time_sql
from .training_data import TrainingData

FEWEST_OF_A_LABEL = 10
COMPARED = "roc_auc", "average_precision"


def challenge(run: Run, data: TrainingData, scorer: Scorer, champion: ModelCard) -> dict[str, Any]:
    """Return each one's quality and the interval of their difference, or the `obstacle`."""
    about: dict[str, Any] = {"champion": champion.model_version}
    batches = [b for b in data.batches if not b.defined_otherwise(champion.definitions)]
    if not (batches and data.sample.has_labels):
        return about | {"obstacle": "no labelled batch is one that both can score"}
    is_seen = (
        f"coalesce({data.seen}, false) OR ({seen_in_training_sql(champion, batches) or 'false'})"
    )
    rows = data.rows.in_partitions("batch_date", (b.date for b in batches)).where(
        f"NOT ({is_seen})"
    )
    # The rows in a gap lie just after those that a model saw, and would flatter it.
    for split in vars(data.split), champion.split:
        if split.get("method") == "time" and run.task.time:
            rows = rows.where(f"{time_sql(run.task)} >= {split['test_from'][0]!r}D")
    counts = count_labels(rows, run.task)
    if min(counts.rows) < FEWEST_OF_A_LABEL:
        return about | {"obstacle": f"only {min(counts.rows)} records of one label are new to both"}
    scorers = scorer, load_scorer(run.store, champion.model_version)
    columns = [column for model in scorers for column in model.inputs]
    sample = draw_sample(rows, run.task, columns, counts)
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
