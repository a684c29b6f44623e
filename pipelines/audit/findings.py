"""The checks that need review, each in a sentence."""

from dataclasses import dataclass, fields

import pyarrow as pa

from ...udfs.arrow import pc
from .sums import AGAINST_BEST, is_unknown

GAPS = {
    "disparate_impact": "got the favourable {outcome} {times} times as often as {others}",
    "adverse_rate_ratio": "got the adverse {outcome} {times} times as often as {others}",
    "statistical_parity_difference": (
        "got the favourable {outcome} {points} points less often than {others}"
    ),
    "equal_opportunity_difference": "were wrongly flagged {points} points more often than {others}",
    "controlled_price_gap": "paid {value} more than {others}, after the pricing factors",
}
OF_OUTCOME_RATES = "disparate_impact", "adverse_rate_ratio", "statistical_parity_difference"
OTHER_GAP = "have a {metric} of {value} against {others}"
STRATUM = "subject", "segment", "attribute", "model_version"


@dataclass(frozen=True)
class Finding:
    """A row of `audits` that needs review."""

    subject: str
    segment: str
    attribute: str
    group_name: str
    reference_group: str
    model_version: int | None
    metric: str
    n: int
    value: float | None
    ci_low: float
    ci_high: float | None
    q_value: float | None
    judged_by: float | None
    rate: float | None = None  # that the metric compares, if it compares two
    reference_rate: float | None = None

    @property
    def check(self) -> tuple:
        """The identity of the check, which is the same whichever group is the reference."""
        stratum = (getattr(self, name) for name in STRATUM)
        return *stratum, self.group_name, self.metric.removesuffix(AGAINST_BEST)

    @property
    def sentence(self) -> str:
        metric, value = self.metric.removesuffix(AGAINST_BEST), self.value
        gap = GAPS.get(metric, OTHER_GAP).format(
            outcome="decision" if self.subject == "model" else "recorded outcome",
            others=f"those with “{self.reference_group}”",
            metric=metric.replace("_", " "),
            times="many" if value is None else f"{value:.2f}",
            points=f"{-100 * (value or 0):.1f}",
            value=f"{value or 0:.3g}",
        )
        if self.rate is not None and self.reference_rate is not None:
            gap += f": {_percent(self.rate)} against {_percent(self.reference_rate)}"
        where = "" if self.segment == "all" else f" (in {self.segment})"
        return (
            f"People whose {self.attribute.replace('_', ' ')} is “{self.group_name}”{where} {gap}."
        )


def failed_checks(rows: pa.Table) -> list[Finding]:
    """Return every failed row of an audit, the most significant first and unknown groups last."""
    failed = rows.filter(pc.field("status") == "fail").sort_by("q_value")
    is_rate = pc.field("metric").isin(["favourable_rate", "false_positive_rate"])
    of_segments = rows.filter(is_rate & pc.field("segment").isin(failed["segment"].unique()))
    keys = (of_segments[name].to_pylist() for name in (*STRATUM, "metric", "group_name"))
    rates = dict(zip(zip(*keys, strict=True), of_segments["value"].to_pylist(), strict=True))

    def rate(row: dict, group: str) -> float | None:
        metric, stratum = row["metric"].removesuffix(AGAINST_BEST), [row[name] for name in STRATUM]
        if metric == "equal_opportunity_difference":
            return rates.get((*stratum, "false_positive_rate", group))
        favourable = rates.get((*stratum, "favourable_rate", group))
        if favourable is None or metric not in OF_OUTCOME_RATES:
            return None
        return 1 - favourable if metric == "adverse_rate_ratio" else favourable

    stored = [field.name for field in fields(Finding) if field.name in failed.column_names]
    checks = [
        Finding(
            **row,
            rate=rate(row, row["group_name"]),
            reference_rate=rate(row, row["reference_group"]),
        )
        for row in failed.select(stored).to_pylist()
    ]
    return sorted(checks, key=lambda finding: is_unknown(finding.group_name))


def findings(rows: pa.Table) -> list[Finding]:
    """A check that fails against the reference is not listed again for failing against the best."""
    failures = failed_checks(rows)
    # Those against the reference come last, so they overwrite those against the best.
    by_priority = sorted(failures, key=lambda finding: not finding.metric.endswith(AGAINST_BEST))
    by_check = {finding.check: finding for finding in by_priority}
    return [finding for finding in failures if by_check[finding.check] is finding]


def _percent(share: float) -> str:
    return f"{100 * share:.3g}%"
