"""What is written for each record, and the pandas UDF's function that gives it to Spark."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from .arrow import pc
from .encoding import as_sent
from .models.network import Autoencoder
from .policy import Policy
from .reasons import REASON, RULE
from .scorer import DECISION_DRAW, RULE_FLAG, Scorer

POLICY_COLUMNS = {"rule": pa.string(), "points": pa.float64(), "grade": pa.string()}
FAR_OUT = 800.0  # beyond the logarithm of any double but 0


def result_schema(scorer: Scorer) -> pa.Schema:
    anomaly = {"anomaly_score": pa.float64()} if isinstance(scorer.model, Autoencoder) else {}
    decided = {"probability": pa.float64(), "flag": pa.int32(), **anomaly}
    return pa.schema(decided | {"reasons": pa.list_(REASON), **POLICY_COLUMNS})


def results(
    scorer: Scorer, policy: Policy, records: pd.DataFrame, explains_all: bool = False
) -> pa.Table:
    """Where the policy has rules, the records have `RULE` and `RULE_FLAG`."""
    scores, rule = scorer.score(records), pa.nulls(len(records), pa.string())
    probability, wanted = scores["probability"].to_numpy(), None
    if explains_all:
        wanted = np.full(len(records), True)
    if rules := policy.reasons.rules:
        position = pa.array(records[RULE], pa.int32())
        rule = pa.array([reason.name for reason in rules]).take(position)
    columns = {
        "probability": pa.array(probability, from_pandas=True),
        "flag": scores["flag"].to_numpy(),
        "anomaly_score": scores["margin"].to_numpy(),
        "reasons": policy.reasons.of(scorer, records, scores, wanted),
        "rule": rule,
        "points": policy.points(probability),
        "grade": policy.grade(probability),
    }
    return pa.table(columns, result_schema(scorer))


@dataclass(frozen=True)
class Decider:
    """A model version, for stored records that have had its rules and any draw computed."""

    scorer: Scorer
    policy: Policy

    @property
    def computed(self) -> list[str]:
        """Name the columns that it needs beside the scorer's inputs."""
        draw = [DECISION_DRAW] if self.scorer.random_draw else []
        return [*draw, RULE, RULE_FLAG] if self.policy.reasons.rules else draw

    @property
    def columns(self) -> list[str]:
        return [*(feature.name for feature in self.scorer.inputs), *self.computed]

    def decide(self, records: Any, explains_all: bool = False) -> pa.Table:
        """`records` is a batch, or anything else that gives Arrow arrays by name."""
        sent = as_sent(self.scorer.inputs, records, self.computed)
        return results(self.scorer, self.policy, sent, explains_all)

    def as_struct(self, *columns: pa.Array) -> pa.Array:
        """Decide as a step of a scan, which is given `columns`."""
        decided = self.decide(dict(zip(self.columns, columns, strict=True)))
        return decided.to_struct_array().combine_chunks()


def coarse_score(probability: pa.Array, anomaly_score: pa.Array) -> pa.Array:
    """Put scores on a log scale, on which those within a thousandth of each other are equal."""
    log_odds = pc.ln(pc.divide(probability, pc.subtract(1.0, probability)))
    score = pc.coalesce(log_odds, pc.ln(anomaly_score)).to_numpy(zero_copy_only=False)
    return pa.array(score.clip(-FAR_OUT, FAR_OUT).round(3) + 0.0)  # never -0.0


def flat_results(scorer: Any, policy: Policy, records: pd.DataFrame) -> pd.DataFrame:
    """Score a pandas UDF's batch. `scorer` is a broadcast variable."""
    table = flattened(results(scorer.value, policy, records), policy.reasons.count)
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
