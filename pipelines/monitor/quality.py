"""How a batch's stored decisions really did, once its labels have matured."""

from collections.abc import Collection, Iterator
from datetime import date, timedelta
from typing import Any

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from scipy.special import ndtr

from ..records.batches import Batch, scored_models, stored_batches
from ..records.labels import known_until
from ..runs.run import Run
from ..stats.intervals import auc_error
from ..stats.outcomes import Outcomes
from ..task import Task
from ..warehouse.store import Store, among
from ..warehouse.tables import MONITORS
from .readings import Reading, verdict

# Its presence says that a batch's quality was measured with all the labels that it has now.
MARK = "labelled_rows"
BY_ORDER = "average_precision", "precision", "recall", "adverse_rate"
BY_PROBABILITY = "mean_probability", "brier"
FEWEST_OF_A_LABEL = 10
JUDGED = "probability", "anomaly_score", "flag", "seen_in_training"


def awaiting_quality(run: Run, as_of: date) -> list[Batch]:
    """The scored batches that have matured, and have not been measured as they now are."""
    last = known_until(run, as_of) - timedelta(run.task.label.matures_after_days)
    matured = [batch for day, batch in stored_batches(run.store).items() if day <= last]
    versions = scored_models(run.store, matured)
    marks = run.store.rows(
        MONITORS, f"metric = '{MARK}'", ["batch_date", "ingest_id", "model_version"]
    )
    done = {tuple(mark.values()) for mark in marks}
    return [
        batch
        for batch in matured
        if (version := versions.get(batch.date))
        and (batch.date, batch.ingest_ids[-1], version) not in done
    ]


def reopen(store: Store, days: Collection[date]) -> None:
    """New labels are coming for these batches, so they are to be measured again."""
    marks = f"{among('batch_date', days)} AND metric = '{MARK}'"
    if store.rows(MONITORS, marks, ["batch_date"]):
        store.write(MONITORS, [], replacing=marks)


def outcome_cells(rows: DataFrame) -> pd.DataFrame:
    """Counts of the unseen, labelled records. Scores within a thousandth in log-odds are one."""
    log_odds = F.log(F.try_divide("probability", 1 - F.col("probability")))
    score = F.coalesce(log_odds, F.col("probability") * 80 - 40, F.log("anomaly_score"))
    fair = rows.where("label IS NOT NULL AND NOT seen_in_training")
    cells = fair.groupBy("batch_date", "label", "flag", F.round(score, 3).alias("score"))
    return (
        cells.agg(F.count("*").alias("rows"), F.avg("probability").alias("probability"))
        .toArrow()
        .to_pandas()
    )


def of_quality(cells: pd.DataFrame, tested: dict[str, Any], task: Task) -> Iterator[Reading]:
    """`tested` are the model's metrics at training."""
    label, flag, rows = (cells[name].to_numpy(int) for name in ("label", "flag", "rows"))
    sizes, n = np.bincount(label, rows, 2), int(rows.sum())
    yield Reading("quality", "quality", MARK, n, n=n)
    if not sizes.all():
        return
    probability, score = (cells[name].to_numpy(float) for name in ("probability", "score"))
    found = Outcomes(label, score, flag).metrics(rows)
    names = BY_ORDER
    if not np.isnan(probability).any():
        calibrated = Outcomes(label, probability, flag).metrics(rows)
        found, names = (
            found | {name: calibrated[name] for name in BY_PROBABILITY},
            names + BY_PROBABILITY,
        )
    status, auc = "insufficient_data", found["roc_auc"]
    if "roc_auc" in tested and sizes.min() >= FEWEST_OF_A_LABEL:
        drop = tested["roc_auc"] - auc
        error = np.hypot(auc_error(tested["roc_auc"], *sizes), tested["standard_errors"]["roc_auc"])
        status = verdict(
            drop > task.monitor.max_auc_drop, float(ndtr(-drop / max(error, 1e-12))), True
        )
    yield Reading("quality", "quality", "roc_auc", auc, tested.get("roc_auc"), n, status)
    yield from (
        Reading("quality", "quality", name, found[name], tested.get(name), n) for name in names
    )
