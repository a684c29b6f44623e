"""Writes pairs of files for a comparative review."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import pyarrow as pa

from ...udfs.arrow import pc
from ...udfs.expressions.tree import Call
from ...udfs.joins import key_numbers
from ...udfs.matched_files import ALIKE, IS_DENIED, Matching, Pairs, matched_files
from ...udfs.names import snake_case
from ..engine.shuffle import Selection, group
from ..errors import InputError
from ..queries.export import export
from ..records.batches import batches_between, find_batch
from ..records.provenance import scoring_models
from ..runs.run import running
from ..task import Task
from ..task.schema import KEY
from ..warehouse.paths import Warehouse
from .job import audited_rows, segment_columns
from .regressions import Fit, Regressions, plan_regressions
from .sums import is_unknown, segment_sql

FAVOURABLE, LEVEL, SEGMENT_NAME = "_favourable", "_level", "_segment_name"


@dataclass(frozen=True)
class MatchSummary:
    subject: str  # `observed` for recorded denials, or `model` for flags
    denied: int  # applicants who have a match, once for each attribute
    pairs: int
    directions: dict[str, str]  # whether `higher` or `lower` is better, for each number
    file: str


def write_matches(
    task: Task,
    file: str | Path,
    warehouse: Warehouse = None,
    day: date | None = None,
    first_day: date | None = None,
    by: Sequence[str] = (),
    most: int = 3,
) -> MatchSummary:
    """Pair each denied applicant of a protected group with at most so many approved ones."""
    if not (task.protected and task.audit.controls):
        raise InputError("matches needs the task's protected columns, and audit.controls.")
    by = segment_columns(task, sorted({snake_case(name) for name in by}), None)
    with running("matches", task, warehouse) as run:
        store = run.store
        batches = batches_between(store, first_day, day) if first_day else [find_batch(store, day)]
        used = [KEY, *map(task.group_column, task.protected), *task.audit.controls, *by]
        for batch in batches:
            batch.require(task.definitions(used))
        is_observed = task.kind == "denial" or not scoring_models(store, batches)
        outcome = {FAVOURABLE: "1 - label" if is_observed else "1 - flag"}
        rows, controls = audited_rows(run, batches, None), task.audit.controls
        planned = plan_regressions(
            rows, task, outcome, controls, (), task.protected, is_logistic=True
        )
        fits = planned.logistic()
        if not fits[0].rows.any():
            raise InputError("No record has a decision, so there is nothing to match.")
        tables = [_pairs(task, planned, fits[at], at, by, most) for at in range(len(fits))]
        pairs = _best_first(pa.concat_tables(tables))
        run.rows_written = export(pairs.to_reader(), Path(file))
        slopes = _slopes(planned, fits[0])
        return MatchSummary(
            "observed" if is_observed else "model",
            len(pairs["case"].unique()),
            len(pairs),
            {name: "higher" if slope >= 0 else "lower" for name, slope in slopes.items()},
            str(file),
        )


def _slopes(planned: Regressions, fit: Fit) -> dict[str, float]:
    numbers = enumerate(planned.design.numbers)
    return {n.column: float(fit.coefficients[0, 0, 1 + 2 * at] / n.spread) for at, n in numbers}


def _pairs(
    task: Task, planned: Regressions, fit: Fit, at: int, by: Sequence[str], most: int
) -> pa.Table:
    """Two applicants are alike in their segment, their categories, and what they leave empty."""
    design, (attribute, names) = planned.design, list(planned.groups.items())[at]
    levels, rows = design.attributes[at], planned.rows
    alike = [
        segment_sql([*by, *(category.column for category in design.categories)]),
        *(f"if(`{number.column}` IS NULL, 1, 0)" for number in design.numbers),
    ]
    columns = {
        LEVEL: Call(levels.as_column, (rows[levels.column],), pa.int32()),
        ALIKE: Call(
            pc.utf8_lower, (rows.expression(f"concat({', '.join(alike)}, '')"),), pa.string()
        ),
        IS_DENIED: f"{FAVOURABLE} = 0",
        SEGMENT_NAME: segment_sql(by),
    }
    protected = [level for level, name in enumerate(names) if level and not is_unknown(name)]
    rows = rows.with_columns(columns).where_in(LEVEL, [0, *protected])
    rows = rows.where(f"{IS_DENIED} = ({LEVEL} > 0)")
    record = ["batch_date", *task.record_key]
    shown = list(dict.fromkeys([*record, *task.audit.controls]))
    matching = Matching(_slopes(planned, fit), record, most)
    selected = Selection(rows, [*shown, LEVEL, IS_DENIED, SEGMENT_NAME])
    buckets = group(matched_files, [ALIKE], selected, shared=matching)
    return pa.concat_tables(_side_by_side(pairs, attribute, names, shown) for pairs in buckets)


def _side_by_side(
    pairs: Pairs, attribute: str, names: Sequence[str], shown: Sequence[str]
) -> pa.Table:
    columns = {
        "attribute": pa.repeat(attribute, len(pairs.lead)),
        "group_name": pa.array(names).take(pairs.denied[LEVEL]),
        "reference_group": pa.repeat(names[0], len(pairs.lead)),
        "segment": pairs.denied[SEGMENT_NAME],
        "lead": pairs.lead,
    }
    for name in shown:
        columns |= {f"denied_{name}": pairs.denied[name], f"approved_{name}": pairs.approved[name]}
    return pa.table(columns)


def _best_first(pairs: pa.Table) -> pa.Table:
    """Number the cases by their greatest lead, and keep each one's pairs together."""
    denied = ["attribute", *(name for name in pairs.column_names if name.startswith("denied_"))]
    pairs = pairs.sort_by([("lead", "descending"), *((name, "ascending") for name in denied)])
    (case,) = key_numbers(denied, pairs)
    return pairs.add_column(0, "case", pa.array(case + 1)).take(np.argsort(case, kind="stable"))
