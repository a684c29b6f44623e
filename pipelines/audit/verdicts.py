"""Turns a metric's estimates into rows of `audits`, with q-values and a status."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from ..stats.intervals import Estimate
from ..stats.significance import q_values
from ..task.limits import Audit

GROUP = pa.schema(
    dict.fromkeys(("subject", "segment", "attribute", "group_name", "reference_group"), pa.string())
    | {"model_version": pa.int32()}
)
STATUSES = pa.array(["pass", "fail", "inconclusive", "insufficient_data"])
PASS, FAIL, INCONCLUSIVE, INSUFFICIENT_DATA = range(len(STATUSES))


@dataclass(frozen=True)
class Metric:
    """One metric for many groups. Its p-values are corrected together, as one family."""

    name: str
    estimate: Estimate
    n: Any
    reference_n: Any = None  # None where no other group is involved
    p_value: Any = np.nan
    at_least: float | None = None
    at_most: float | None = None

    @property
    def limit(self) -> float | None:
        return self.at_most if self.at_least is None else self.at_least

    @property
    def has_limit(self) -> bool:
        return self.limit is not None


def judged(groups: pa.Table, metric: Metric, limits: Audit, wanted: Any = True) -> pa.Table:
    """Return the metric's audit rows for the `wanted` groups. `groups` has the schema `GROUP`."""
    reference_n = metric.n if metric.reference_n is None else metric.reference_n
    columns = *metric.estimate, metric.p_value, metric.n, reference_n
    chosen = np.flatnonzero(np.broadcast_to(wanted, len(groups)))
    value, low, high, p, n, m = (
        np.broadcast_to(np.asarray(column, float), len(groups))[chosen] for column in columns
    )
    is_small = np.minimum(n, m) < limits.min_rows
    q = q_values(np.where(is_small, np.nan, p))
    floor = -np.inf if metric.at_least is None else metric.at_least
    ceiling = np.inf if metric.at_most is None else metric.at_most
    # A finding must be both material and significant.
    fails = ((high < floor) | (low > ceiling)) & (q <= limits.false_discovery_rate)
    passes = (low >= floor) & (high <= ceiling)
    status = np.select(
        [is_small, fails, np.isnan(value), passes],
        [INSUFFICIENT_DATA, FAIL, INSUFFICIENT_DATA, PASS],
        default=INCONCLUSIVE,
    )
    has_no_limit = np.full(len(n), not metric.has_limit)
    numbers = {"value": value, "ci_low": low, "ci_high": high, "p_value": p, "q_value": q}
    return pa.table(
        {
            **dict(zip(GROUP.names, groups.select(GROUP.names).take(chosen).columns, strict=True)),
            "metric": pa.repeat(metric.name, len(n)),
            **{name: pa.array(array, mask=~np.isfinite(array)) for name, array in numbers.items()},
            "n": n.astype(np.int64),
            "is_small": is_small,
            "status": STATUSES.take(pa.array(status, mask=has_no_limit)),
            "judged_by": pa.repeat(pa.scalar(metric.limit, pa.float64()), len(n)),
        }
    )
