"""Says in plain sentences what a head of risk should know about a night."""

from collections.abc import Iterator
from datetime import date

from ..audit.sums import AGAINST_BEST, is_unknown
from ..warehouse.store import Row
from .page import figure, percent, words

MOST_OF_A_KIND = 5
GAPS = {
    "disparate_impact": "got the favourable {outcome} {value} times as often as",
    "adverse_rate_ratio": "got the adverse {outcome} {value} times as often as",
    "statistical_parity_difference": "got the favourable {outcome} {points} points less often than",
    "equal_opportunity_difference": "were wrongly flagged {points} points more often than",
    "controlled_price_gap": "paid {gap} more, after the pricing factors, than",
}
ALARMS = {
    "row_count": "The batch has {value} records, where recent nights had about {baseline}.",
    "psi": "The values of {subject} have moved away from those at training (PSI {value}).",
    "psi_of_the_rest": "Apart from its commonest value, {subject} has moved (PSI {value}).",
    "missing_rate": "{subject} is missing in {share} of records, against {usual} at training.",
    "unseen_rate": "{subject} has values unknown to the model in {share} of records.",
    "flag_rate": "{share} of records were flagged, against {usual} at training.",
    "roc_auc": "On the batch of {batch_date}, ROC AUC was {value}, against {baseline} at training.",
}


def audit_sentences(audit: list[Row]) -> Iterator[str]:
    """Yield one sentence for each group, from its first finding. Known groups come first."""
    failed = [
        row | {"metric": row["metric"].removesuffix(AGAINST_BEST)}
        for row in sorted(audit, key=lambda row: row["metric"].endswith(AGAINST_BEST))
        if row["status"] == "fail" and row["metric"].removesuffix(AGAINST_BEST) in GAPS
    ]
    by_group: dict[tuple, Row] = {}
    for row in sorted(failed, key=lambda row: list(GAPS).index(row["metric"])):
        by_group.setdefault(
            (row["subject"], row["attribute"], row["group_name"], "price" in row["metric"]), row
        )
    ordered = sorted(
        by_group.values(), key=lambda row: (is_unknown(row["group_name"]), row["q_value"])
    )
    for row in ordered[:MOST_OF_A_KIND]:
        gap = GAPS[row["metric"]].format(
            outcome="decision" if row["subject"] == "model" else "recorded outcome",
            value="many" if row["value"] is None else f"{row['value']:.2f}",
            gap=figure(row["value"]),
            points=figure(-100 * (row["value"] or 0)),
        )
        yield (
            f"People whose {words(row['attribute'])} is “{row['group_name']}” {gap} those with "
            f"“{row['reference_group']}”. That is beyond the limit, and needs review."
        )
    if len(by_group) > MOST_OF_A_KIND:
        yield f"{len(by_group) - MOST_OF_A_KIND:,} more groups need review."


def alarm_sentences(readings: list[Row], day: date) -> Iterator[str]:
    """Yield the night's alarms, and that of the latest batch whose quality is known."""
    latest_quality = [row for row in readings if row["metric"] == "roc_auc"][-1:]
    tonight = [row for row in readings if row["batch_date"] == day and row["kind"] != "quality"]
    alarms = [row for row in latest_quality + tonight if row["status"] == "fail"]
    for row in sorted(alarms, key=lambda row: row["kind"] == "feature")[:MOST_OF_A_KIND]:
        yield ALARMS[row["metric"]].format(
            subject="the score" if row["kind"] == "score" else row["subject"],
            batch_date=row["batch_date"],
            value=figure(row["value"]),
            baseline=figure(row["baseline"]),
            share=percent(row["value"]),
            usual=percent(row["baseline"]),
        )
    if len(alarms) > MOST_OF_A_KIND:
        yield f"{len(alarms) - MOST_OF_A_KIND:,} more monitors raised an alarm."
