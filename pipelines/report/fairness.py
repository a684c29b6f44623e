"""Lays out a night's audit as one panel for each attribute."""

from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa

from ..audit.findings import Finding, failed_checks
from ..audit.sums import NOT_ESTIMATED, WEIGHTED
from ..records.batches import Batch
from ..task import Task
from ..warehouse.store import Row, Store
from ..warehouse.tables import AUDITS
from .charts import Axis

MOST_GROUPS, LARGEST_DRAWN = 30, 4


@dataclass(frozen=True)
class Panel:
    subject: str
    attribute: str
    reference: Row
    groups: list[Row]  # each with its `rate`, largest group first
    small: list[Row]  # too few records to judge, so they are only named
    left_out: int  # how many smaller groups are not listed
    limit: float | None
    axis: Axis
    not_estimated: int | None  # records, where the groups are estimated


class _PanelKey(NamedTuple):
    subject: str
    attribute: str


def audit_rows(store: Store, batch: Batch, version: int | None) -> list[Row]:
    """Return the audit of the whole batch, or no rows if its records or scores changed since."""
    whole_batch = f"batch_date = '{batch.date}' AND first_date = batch_date AND segmenting = 'all'"
    rows = store.rows(AUDITS, f"{whole_batch} AND ingest_id = '{batch.ingest_ids[-1]}'")
    return rows if {row["model_version"] for row in rows} - {None} == {version} - {None} else []


def failed(audit: list[Row]) -> list[Finding]:
    any_failed = any(row["status"] == "fail" for row in audit)
    return failed_checks(pa.Table.from_pylist(audit)) if any_failed else []


def panels(task: Task, audit: list[Row]) -> list[Panel]:
    """Return a panel for each subject and attribute, with single attributes first."""
    by_panel: dict[_PanelKey, list[Row]] = {}
    for row in audit:
        by_panel.setdefault(_PanelKey(row["subject"], row["attribute"]), []).append(row)
    is_observed_only = all(key.subject == "observed" for key in by_panel)
    shown = []
    for key in sorted(by_panel, key=_panel_order):
        panel = _panel(task, key, by_panel[key], is_observed_only)
        if panel:
            shown.append(panel)
    return shown


def _panel_order(key: _PanelKey) -> tuple[str, int, str]:
    return key.subject, len(key.attribute.split("&")), key.attribute


def _panel(task: Task, key: _PanelKey, rows: list[Row], is_observed_only: bool) -> Panel | None:
    """Lay out the audit rows of one subject and attribute, or return None if they are not shown."""
    is_fraud = task.kind == "fraud"
    ratio_metric = "adverse_rate_ratio" if is_fraud else "disparate_impact"
    rates = {
        row["group_name"]: row | {"rate": _shown_rate(row["value"], is_fraud)}
        for row in rows
        if row["metric"] == "favourable_rate"
    }
    weighted = {row["group_name"]: row for row in rows if row["metric"] == ratio_metric + WEIGHTED}
    groups = [
        row
        | {
            "rate": rates[row["group_name"]]["rate"],
            "failed": _failed(rows, row["group_name"]),
            "weighted": weighted.get(row["group_name"]),
        }
        for row in sorted(rows, key=lambda row: -row["n"])
        if row["metric"] == ratio_metric
    ]
    if not groups:
        return None
    # Labels that are nobody's decision are not judged, and matter only with no model to judge.
    is_judged = bool(groups[0]["status"])
    if not (is_judged or is_observed_only):
        return None
    limit = groups[0]["judged_by"]
    listed = [group for at, group in enumerate(groups) if at < MOST_GROUPS or group["failed"]]
    drawn, small = (
        [group for group in listed if group["is_small"] == is_small] for is_small in (False, True)
    )
    bounds = [group[bound] for group in drawn for bound in ("ci_low", "ci_high")]
    clipped = [min(max(bound, 0), LARGEST_DRAWN) for bound in bounds if bound is not None]
    reference_name = groups[0]["reference_group"]
    reference = rates.get(reference_name, {"group_name": reference_name, "n": 0})
    return Panel(
        subject=key.subject,
        attribute=key.attribute,
        reference=reference | {"failed": _failed(rows, reference_name)},
        groups=drawn,
        small=small,
        left_out=len(groups) - len(listed),
        limit=limit,
        axis=Axis.over([1, limit or 1, *clipped], 5, 95),
        not_estimated=next((r["n"] for r in rows if r["metric"] == NOT_ESTIMATED), None),
    )


def _shown_rate(favourable_rate: float | None, is_fraud: bool) -> float | None:
    """Return the flag rate for fraud, and the favourable rate for other tasks."""
    if is_fraud and favourable_rate is not None:
        return 1 - favourable_rate
    return favourable_rate


def _failed(rows: list[Row], group: str) -> list[Row]:
    failures = (row for row in rows if row["group_name"] == group and row["status"] == "fail")
    return [row for row in failures if row["metric"] != "controlled_price_gap"]


def of_metric(audit: list[Row], metric: str) -> list[Row]:
    """List a metric's rows for the groups that are large enough, the largest first."""
    rows = [row for row in audit if row["metric"] == metric and not row["is_small"]]
    return sorted(rows, key=lambda row: (row["subject"], row["attribute"], -row["n"]))


def after_controls(audit: list[Row]) -> list[Row]:
    """Give each controlled odds ratio the `raw` one."""

    def group(row: Row) -> tuple:
        return row["subject"], row["attribute"], row["group_name"]

    raw = {group(row): row["value"] for row in audit if row["metric"] == "odds_ratio"}
    return [row | {"raw": raw.get(group(row))} for row in of_metric(audit, "controlled_odds_ratio")]
