"""How a batch's stored decisions really did, once its labels have matured."""

from collections.abc import Iterator
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.special import ndtr

from ...udfs.aggregation import Aggregate
from ...udfs.expressions.tree import Call
from ...udfs.scoring import coarse_score
from ..engine.scan import Scan
from ..records.batches import Batch
from ..records.labels import is_mature_sql, matured_batches
from ..records.provenance import QUALITY_MARK, result_states, scored_models
from ..records.workspace import live_records
from ..runs.run import Run
from ..stats.intervals import auc_error
from ..stats.outcomes import Outcomes
from ..task import Task
from ..warehouse.tables import MONITORS
from .readings import Reading, verdict

MATURING = "maturing_rows"
BY_ORDER = "average_precision", "precision", "recall", "adverse_rate"
BY_PROBABILITY = "mean_probability", "brier"
FEWEST_OF_A_LABEL = 10


def awaiting_quality(run: Run, as_of: date) -> list[Batch]:
    """List the scored batches that have matured, and have not been measured as they now are."""
    matured = matured_batches(run, as_of)
    versions = scored_models(run.store, matured)
    marks = result_states(run.store, MONITORS, matured, f"metric = '{QUALITY_MARK}'")
    # A batch of a month matures day by day, and is measured again as it does.
    rows = run.store.rows(MONITORS, f"metric = '{MATURING}'", ["batch_date", "value"])
    then = {row["batch_date"]: row["value"] for row in rows}
    now = maturing_rows(run, [batch for batch in matured if batch.date in then], as_of)
    return [
        batch
        for batch in matured
        if versions.get(batch.date)
        and (marks[batch.date] != "current" or now.get(batch.date, 0) < then.get(batch.date, 0))
    ]


def maturing_rows(run: Run, batches: list[Batch], as_of: date) -> dict[date, int]:
    """Count the records of each batch whose labels are still too young to judge by."""
    if not (batches and (is_mature := is_mature_sql(run, as_of))):
        return {}
    young = live_records(run, batches).where(f"NOT ({is_mature})")
    counts = young.aggregate(["batch_date"], rows=Aggregate("count", "source_row"))
    return {group["batch_date"]: group["rows"] for group in counts.to_pylist()}


def outcome_cells(rows: Scan) -> pd.DataFrame:
    """Count the unseen, labelled records by their label, flag and rounded score."""
    holdout = rows.where("label IS NOT NULL AND NOT seen_in_training")
    score = Call(coarse_score, (rows["probability"], rows["anomaly_score"]), pa.float64())
    cells = holdout.with_columns({"score": score}).aggregate(
        ["batch_date", "label", "flag", "score"],
        rows=Aggregate("count", "label"),
        total=Aggregate("sum", "probability"),
    )
    cells = cells.to_pandas()
    return cells.assign(probability=cells["total"] / cells["rows"])


def of_quality(cells: pd.DataFrame, tested: dict[str, Any], task: Task) -> Iterator[Reading]:
    """`tested` are the model's metrics at training."""
    label, flag, rows = (cells[name].to_numpy(int) for name in ("label", "flag", "rows"))
    sizes, n = np.bincount(label, rows, 2), int(rows.sum())
    yield Reading("quality", "quality", QUALITY_MARK, n, n=n)
    if not sizes.all():
        return
    probability, score = (cells[name].to_numpy(float) for name in ("probability", "score"))
    metrics = Outcomes(label, score, flag).metrics(rows)
    names = BY_ORDER
    if not np.isnan(probability).any():
        calibrated = Outcomes(label, probability, flag).metrics(rows)
        metrics |= {name: calibrated[name] for name in BY_PROBABILITY}
        names += BY_PROBABILITY
    status, auc = "insufficient_data", metrics["roc_auc"]
    if "roc_auc" in tested and sizes.min() >= FEWEST_OF_A_LABEL:
        drop = tested["roc_auc"] - auc
        error = np.hypot(auc_error(tested["roc_auc"], *sizes), tested["standard_errors"]["roc_auc"])
        status = verdict(
            drop > task.monitor.max_auc_drop, float(ndtr(-drop / max(error, 1e-12))), True
        )
    yield Reading("quality", "quality", "roc_auc", auc, tested.get("roc_auc"), n, status)
    yield from (
        Reading("quality", "quality", name, metrics[name], tested.get(name), n) for name in names
    )
