"""One monitored measurement, and the rule that gives it a status."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["pass", "warn", "fail", "insufficient_data"]
# Hundreds of readings a night must not raise an alarm by chance in a year.
SIGNIFICANT = 1e-5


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

    @property
    def sentence(self) -> str:
        against = "" if self.baseline is None else f", against {self.baseline:,.4g}"
        return f"{self.subject}: {self.metric.replace('_', ' ')} {self.value:,.4g}{against}"


def verdict(is_material: bool, p_value: float, is_notable: bool = False) -> Status:
    """Return a change's status. It fails only if it is both large and significant."""
    if not p_value < SIGNIFICANT:
        return "pass"
    if is_material:
        return "fail"
    return "warn" if is_notable else "pass"
