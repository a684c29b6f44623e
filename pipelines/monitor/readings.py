"""A row of `monitors`, without what all of one batch's rows share."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["pass", "warn", "fail", "insufficient_data"]
# Hundreds of readings a night must not raise an alarm by chance in a year.
SIGNIFICANT = 1e-5


@dataclass(frozen=True)
class Reading:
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
    """A change is an alarm only if it is both large and beyond chance."""
    if not p_value < SIGNIFICANT:
        return "pass"
    return "fail" if is_material else "warn" if is_notable else "pass"
