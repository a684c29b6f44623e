"""The gaps between groups that are left once credit factors are controlled for."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product

import numpy as np
import pyarrow as pa

from ..engine.scan import Scan
from ..stats.intervals import Estimate, share
from ..stats.significance import two_sided
from ..task import Task
from .regressions import Fit, Regressions, plan_regressions
from .verdicts import GROUP, Metric, judged

type Subject = tuple[str, int | None]  # and its model version
OBSERVED: Subject = "observed", None


def favourable_sql(subject: Subject) -> str:
    return (
        "1 - label" if subject == OBSERVED else f"if(model_version = {subject[1]}, 1 - flag, NULL)"
    )


def controlled_gaps(
    rows: Scan,
    task: Task,
    versions: Sequence[int],
    by: Sequence[str],
    references: Mapping[str, str | None],
    notes: list[str],
) -> Iterator[pa.Table]:
    """Yield `controlled_odds_ratio` and `controlled_price_gap`, where the task asks for them."""
    too_many = "There are too many segments to control for {}. Narrow them with audit.where."
    if controls := task.audit.controls:
        subjects = [OBSERVED, *(("model", version) for version in versions)]
        outcomes = {f"_outcome_{at}": favourable_sql(s) for at, s in enumerate(subjects)}
        planned = plan_regressions(rows, task, outcomes, controls, by, references, is_logistic=True)
        if planned.is_too_large:
            notes.append(too_many.format("audit.controls"))
        else:
            fits = planned.logistic()
            yield from (_audit_rows(task, planned, fits, at, s) for at, s in enumerate(subjects))
    if pricing := task.audit.pricing:
        controls, price = pricing.controls or controls, {"_price": pricing.column}
        planned = plan_regressions(rows, task, price, controls, by, references, is_logistic=False)
        if planned.is_too_large:
            notes.append(too_many.format("the factors of audit.pricing"))
        else:
            yield _audit_rows(task, planned, planned.least_squares(), 0, OBSERVED)


def _audit_rows(
    task: Task, planned: Regressions, fits: Sequence[Fit], outcome: int, subject: Subject
) -> pa.Table:
    groups, figures = [], []
    for (attribute, names), fit in zip(planned.groups.items(), fits, strict=True):
        for (part, segment), at in product(enumerate(planned.segments), range(1, len(names))):
            rows, cell = fit.rows[outcome, part], (outcome, part, at)
            if rows[at]:
                named = subject[0], segment, attribute, names[at], names[0], subject[1]
                groups.append(dict(zip(GROUP.names, named, strict=True)))
                figures.append([fit.gap[cell], fit.error[cell], rows[at], rows[0]])
    gap, error, n, m = np.array(figures).reshape(-1, 4).T
    tested = n, m, two_sided(share(gap, error))
    if planned.design.is_logistic:
        gap = np.where(np.minimum(n, m) < task.audit.min_rows, np.nan, gap)
        odds_ratio = Estimate(*np.exp(Estimate.normal(gap, error)))
        metric = Metric("controlled_odds_ratio", odds_ratio, *tested)
    else:
        limit = task.audit.pricing and task.audit.pricing.max_gap
        metric = Metric("controlled_price_gap", Estimate.normal(gap, error), *tested, at_most=limit)
    return judged(pa.Table.from_pylist(groups, GROUP), metric, task.audit)
