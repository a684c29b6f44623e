"""Decides the holdout anew with each model version, and counts the outcomes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa

from ...udfs.aggregation import Aggregate
from ...udfs.encoding import model_input
from ...udfs.expressions.tree import Call, Literal
from ...udfs.models.network import Autoencoder
from ...udfs.reasons import Reasons
from ...udfs.scorer import RULE_FLAG
from ...udfs.validation import reason_code, to_four_digits
from ..engine.scan import Scan
from ..records.versions import ModelVersion
from ..task import Task
from .holdout import PERIOD, Holdout

CODES = [f"_code_{at}" for at in range(Reasons.count)]
MOST_EXACT_ROWS = 500_000  # beyond which scores are counted by their first four digits


@dataclass(frozen=True)
class Decisions:
    """One version's columns among the decided rows."""

    model: ModelVersion
    rows: Scan

    def __getitem__(self, part: str) -> str:
        return column_of(self.model, part)

    def counts(self, *keys: str, by: Sequence[str] = ()) -> Any:
        """Count the records, the adverse ones, their loss and the probabilities, as a data frame.

        `keys` are among this version's columns, and `by` are any others.
        """
        totals = self.rows.aggregate(
            [*(self[key] for key in keys), *by],
            rows=Aggregate("count", "_adverse"),
            adverse=Aggregate("sum", "_adverse"),
            loss=Aggregate("sum", "_loss"),
            probabilities=Aggregate("sum", self["probability"]),
        )
        return totals.rename_columns({self[key]: key for key in keys}).to_pandas()


def column_of(model: ModelVersion, part: str) -> str:
    return f"_{model.number}_{part}"


def segment_column(name: str) -> str:
    return f"_segment_{name}"


def decide(
    task: Task, holdout: Holdout, models: Sequence[ModelVersion], segments: Sequence[str]
) -> list[Decisions]:
    """Each version gets `score`, which ranks, and `risk`, which its cut-off is on."""
    rows, (factors, share) = holdout.records, task.exposure
    exposure = " * ".join([f"{float(share)!r}D", *(f"`{name}`" for name in factors)])
    columns: dict[str, Any] = {
        "_adverse": "label",
        "_loss": f"coalesce(label * {exposure}, 0D)" if factors else "0D",
    }
    for name in segments:
        columns[segment_column(name)] = Call(
            partial(model_input, pa.string()), (rows[name],), pa.string()
        )
    kept = ["label", PERIOD, *columns, *CODES]
    for model in models:
        rows = _decided(rows, model, is_exact=holdout.rows <= MOST_EXACT_ROWS)
        parts = "probability", "score", "risk", "flag", "rule_flag", "rule", "grade"
        kept += [column_of(model, part) for part in parts]
    reasons = rows[column_of(models[0], "reasons")]
    for at, name in enumerate(CODES):
        columns[name] = Call(partial(reason_code, at), (reasons,), pa.string())
    rows = rows.with_columns(columns).persisted(kept)
    return [Decisions(model, rows) for model in models]


def _decided(rows: Scan, model: ModelVersion, is_exact: bool) -> Scan:
    scorer, column = model.decider.scorer, partial(column_of, model)
    rows = model.decided(rows, column(""))
    score = column("anomaly_score" if isinstance(scorer.model, Autoencoder) else "probability")
    risk = score if model.card.threshold_on == "anomaly_score" else column("probability")
    if exposure := scorer.exposure:
        factors = [f"{float(exposure.share)!r}D", *(f"`{c.name}`" for c in exposure.columns)]
        risk = f"{risk} * coalesce({' * '.join(factors)}, {float(exposure.if_missing)!r}D)"
    rule_flag = RULE_FLAG if model.rules else Literal(None, pa.int32())
    rows = rows.with_columns(
        {column("score"): score, column("risk"): risk, column("rule_flag"): rule_flag}
    )
    if is_exact:
        return rows
    names = column("score"), column("risk")
    return rows.with_columns({n: Call(to_four_digits, (rows[n],), pa.float64()) for n in names})
