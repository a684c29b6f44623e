"""One figure of a validation."""

import math
from dataclasses import dataclass

from ..monitor.readings import Status
from ..stats.intervals import Estimate

ALL = "all"


@dataclass(frozen=True)
class Figure:
    """A row of `validations`, without the columns that all of one validation's rows share."""

    section: str
    segment: str
    metric: str
    value: float | None
    ci_low: float | None
    ci_high: float | None
    n: int
    status: Status | None


@dataclass(frozen=True)
class Segment:
    """The rows that some figures are of."""

    section: str
    name: str
    rows: int

    def figure(
        self, metric: str, value: Estimate | float | None, status: Status | None = None
    ) -> Figure:
        parts = value if isinstance(value, Estimate) else Estimate(value)
        known = (None if part is None or math.isnan(part) else float(part) for part in parts)
        value, low, high = known
        return Figure(self.section, self.name, metric, value, low, high, int(self.rows), status)
