"""A night's audit, laid out as one panel for each attribute."""

from dataclasses import dataclass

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
    left_out: int
    limit: float | None
    axis: Axis


def audit_rows(store: Store, batch: Batch, version: int | None) -> list[Row]:
    """Of the whole batch. There are none if it was audited before its records or scores changed."""
    whole = f"batch_date = '{batch.date}' AND first_date = batch_date AND segmenting = 'all'"
    rows = store.rows(AUDITS, f"{whole} AND ingest_id = '{batch.ingest_ids[-1]}'")
    return rows if {row["model_version"] for row in rows} - {None} == {version} - {None} else []


def panels(task: Task, audit: list[Row]) -> list[Panel]:
    is_fraud, by_panel = task.kind == "fraud", {}
    for row in audit:
        by_panel.setdefault((row["subject"], row["attribute"]), []).append(row)
    limit = task.max_flag_ratio if is_fraud else task.audit.min_disparate_impact
    found = []
    for (subject, attribute), rows in sorted(
        by_panel.items(), key=lambda own: (own[0][0], len(own[0][1].split("&")), own[0][1])
    ):
        rates = {
            own["group_name"]: own
            | {"rate": own["value"] if own["value"] is None or not is_fraud else 1 - own["value"]}
            for own in rows
            if own["metric"] == "favourable_rate"
        }
        groups = [
            own
            | {"rate": rates[own["group_name"]]["rate"], "failed": _failed(rows, own["group_name"])}
            for own in sorted(rows, key=lambda own: -own["n"])
            if own["metric"] == ("adverse_rate_ratio" if is_fraud else "disparate_impact")
        ]
        # Labels that are nobody's decision are not judged, and matter only with no model to judge.
        if not groups or not (groups[0]["status"] or all(key[0] == "observed" for key in by_panel)):
            continue
        shown = groups[:MOST_GROUPS]
        drawn, small = ([own for own in shown if own["is_small"] == side] for side in (False, True))
        ends = [own[end] for own in drawn for end in ("ci_low", "ci_high")]
        axis = Axis.over(
            [1, limit, *(min(end, LARGEST_DRAWN) for end in ends if end is not None)], 5, 95
        )
        name, left_out = groups[0]["reference_group"], len(groups) - len(shown)
        reference = rates.get(name, {"group_name": name, "n": 0}) | {"failed": _failed(rows, name)}
        judged = limit if groups[0]["status"] else None
        found.append(Panel(subject, attribute, reference, drawn, small, left_out, judged, axis))
    return found


def _failed(rows: list[Row], group: str) -> list[Row]:
    return [row for row in rows if row["group_name"] == group and row["status"] == "fail"]
