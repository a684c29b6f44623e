"""What is written for each record, and the pandas UDF's function that gives it to Spark."""

from typing import Any

import pandas as pd
import pyarrow as pa

from .arrow import pc
from .models.network import Autoencoder
from .reasons import REASON, Reasons
from .scorer import Scorer

FAR_OUT = 800.0  # beyond the logarithm of any double but 0


def result_schema(scorer: Scorer) -> pa.Schema:
    anomaly = {"anomaly_score": pa.float64()} if isinstance(scorer.model, Autoencoder) else {}
    return pa.schema(
        {"probability": pa.float64(), "flag": pa.int32(), **anomaly, "reasons": pa.list_(REASON)}
    )


def results(scorer: Scorer, reasons: Reasons, records: pd.DataFrame) -> pa.Table:
    scores = scorer.score(records)
    more = {"anomaly_score": scores["margin"], "reasons": reasons.of(scorer, records, scores)}
    return pa.table({**scores, **more}, result_schema(scorer))


def coarse_score(probability: pa.Array, anomaly_score: pa.Array) -> pa.Array:
    """Put scores on a log scale, on which those within a thousandth of each other are equal."""
    log_odds = pc.ln(pc.divide(probability, pc.subtract(1.0, probability)))
    score = pc.coalesce(log_odds, pc.ln(anomaly_score)).to_numpy(zero_copy_only=False)
    return pa.array(score.clip(-FAR_OUT, FAR_OUT).round(3) + 0.0)  # never -0.0


def flat_results(scorer: Any, reasons: Reasons, records: pd.DataFrame) -> pd.DataFrame:
    """Score a pandas UDF's batch. `scorer` is a broadcast variable."""
    table = flattened(results(scorer.value, reasons, records), reasons.count)
    return table.to_pandas(types_mapper=pd.ArrowDtype)


def flattened(results: pa.Table, slots: int) -> pa.Table:
    """Count the reasons, and give each part of each a column: Spark converts lists row by row."""
    columns = dict(zip(results.column_names, results.columns, strict=True))
    reasons = columns["reasons"].combine_chunks()
    columns["reasons"] = count = pc.list_value_length(reasons)
    for at in range(slots):
        position = pc.if_else(pc.greater(count, at), pc.add(reasons.offsets[:-1], at), None)
        for name in REASON.names:
            columns[f"{name}_{at}"] = reasons.values.field(name).take(position)
    return pa.table(columns)
