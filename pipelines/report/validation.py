"""Writes the HTML page of a validation."""

from datetime import UTC, datetime

from ..task import Task
from ..validate.figures import Figure
from ..validate.findings import BySegment, by_section, findings
from ..validate.job import ValidationSummary
from ..warehouse.registry import model_task
from ..warehouse.store import Store
from .charts import Axis, Plot, Series
from .index import links, write_indexes
from .page import percent, render, save

FEATURES_SHOWN = 15


def write_validation_page(task: Task, store: Store, validation: ValidationSummary) -> str:
    sections, version = by_section(validation.figures), validation.model.model_version
    aucs = [of["roc_auc"] for of in sections["discrimination"].values()]
    judged = [auc for auc in aucs if auc.status != "insufficient_data"]
    bounds = [bound for auc in judged for bound in (auc.ci_low, auc.ci_high) if bound is not None]
    page = render(
        "validation.html",
        links(store),
        task=task,
        policy=model_task(store, version),
        validation=validation,
        model=validation.model,
        sections=sections,
        findings=list(findings(validation.figures)),
        segments=_by_kind(sections["discrimination"]),
        auc_axis=Axis.over(bounds or [0.5, 1], 5, 95),
        moved=_most_moved(sections.get("stability", {})),
        plots=_strategy_plots(sections["strategy"]),
        written_at=datetime.now(UTC),
    )
    path = save(page, store, f"validation-{version}")
    write_indexes(store)
    return path


def _by_kind(segments: BySegment) -> dict[str, list[str]]:
    """Put segments such as `sex=male` with their like, and `all` with the periods."""
    kinds: dict[str, list[str]] = {}
    for segment in segments:
        kinds.setdefault(segment.partition("=")[0] if "=" in segment else "period", []).append(
            segment
        )
    return kinds


def _most_moved(stability: BySegment) -> list[Figure]:
    """Return each feature's highest PSI, for those that have the highest."""
    every = [f for of in stability.values() for metric, f in of.items() if metric != "psi"]
    highest = {f.metric: f for f in sorted(every, key=lambda f: (f.status == "fail", f.value))}
    ordered = sorted(highest.values(), key=lambda f: (f.status == "fail", f.value), reverse=True)
    return ordered[:FEATURES_SHOWN]


def _strategy_plots(strategy: BySegment) -> list[Plot]:
    points = {
        segment: (100 * (of["approval_rate"].value or 0), of["bad_rate"].value)
        for segment, of in strategy.items()
        if of["bad_rate"].value is not None
    }
    present = [Series("present", [points.pop("present")], "named")] if "present" in points else []
    series = [Series("cut-offs", list(points.values()), "both"), *present]
    title = "Bad rate against approval rate"
    return [Plot(title, "approved, in percent", "bad rate", series, percent)] if points else []
