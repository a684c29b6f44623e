"""One monitored measurement, and the rule that gives it a status."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal

Status = Literal["pass", "warn", "fail", "insufficient_data"]
# Hundreds of readings a night must not raise an alarm by chance in a year.
SIGNIFICANT = 1e-5
SENTENCES = {
    "row_count": "The batch has {value:,.0f} records, against about {baseline:,.0f} lately.",
    "psi": "The values of {subject} have moved away from those at training (PSI {value:.2f}).",
    "psi_of_the_rest": "Apart from its commonest value, {subject} has moved (PSI {value:.2f}).",
    "missing_rate": "{share} of records have no {subject}, against {usual} at training.",
    "unseen_rate": "{share} of records have a {subject} that the model does not know.",
    "flag_rate": "{share} of records were flagged, against {usual} at training.",
    "roc_auc": "ROC AUC was {value:.3f}, against {baseline:.3f} at training.",
}


@dataclass(frozen=True)
class Reading:
    """A row of `monitors`, without the columns that all of one batch's rows share."""

    kind: str  # batch, feature, score or quality
    subject: str
    metric: str
    value: float | None
    baseline: float | None = None
    n: int | None = None
    status: Status | None = None
    judged_by: float | None = None

    @classmethod
    def stored(cls, row: Mapping[str, Any]) -> Reading:
        return cls(**{field.name: row[field.name] for field in fields(cls)})

    @property
    def severity(self) -> float:
        """How many times its limit a feature's change is. Any other kind is graver than those."""
        if self.kind != "feature":
            return math.inf
        return abs((self.value or 0) - (self.baseline or 0)) / (self.judged_by or 1)

    @property
    def sentence(self) -> str:
        """Say what a reading that has a status found."""
        value, baseline = self.value or 0, self.baseline or 0
        return SENTENCES[self.metric].format(
            subject="the score" if self.kind == "score" else self.subject.replace("_", " "),
            value=value,
            baseline=baseline,
            share=f"{100 * value:.3g}%",
            usual=f"{100 * baseline:.3g}%",
        )


def verdict(is_material: bool, p_value: float, is_notable: bool = False) -> Status:
    """Return a change's status. It fails only if it is both large and significant."""
    if not p_value < SIGNIFICANT:
        return "pass"
    if is_material:
        return "fail"
    return "warn" if is_notable else "pass"
