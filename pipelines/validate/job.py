"""The validate job."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date

from ...udfs.names import snake_case
from ...udfs.reasons import Reasons
from ..errors import InputError, nearest
from ..records.batches import Batch, batches_between
from ..records.versions import ModelVersion
from ..runs.run import Run, running
from ..task import Task
from ..task.checks import GROUP_TYPES
from ..warehouse.paths import Warehouse
from ..warehouse.registry import ModelCard, find_model
from ..warehouse.tables import VALIDATIONS
from .calibration import BANDS, calibration
from .decisions import decide
from .discrimination import discrimination
from .figures import ALL, Figure, Segment
from .holdout import Holdout, choose_holdout
from .shadows import against_shadow
from .stability import stability
from .strategy import reason_counts, rule_counts, strategy

log = logging.getLogger(__name__)
# Unless told otherwise, so many features are segments, each with at most so many categories.
USUAL_SEGMENTS, MOST_CATEGORIES = 3, 8


@dataclass(frozen=True)
class ValidationSummary:
    model: ModelCard
    first_date: date
    last_date: date
    records: int
    period: str  # `day`, `week`, `month`, `quarter` or `year`
    figures: list[Figure]
    notes: list[str]
    page: str | None = None


def run_validation(
    task: Task,
    warehouse: Warehouse = None,
    version: int | None = None,
    first: date | None = None,
    last: date | None = None,
    by: Sequence[str] = (),
) -> ValidationSummary:
    """Judge one version on the matured records that it never saw, in place of its last figures."""
    with running("validate", task, warehouse) as run:
        model, notes = _graded(ModelVersion.load(run.store, version, Reasons.count)), []
        batches = batches_between(run.store, first or date.min, last)
        models = [model, *_shadows(run, model, batches, notes)]
        segments = _segments(task, model, by)
        holdout = choose_holdout(run, batches, models, [*segments.values(), *task.exposure[0]])
        log.info("Deciding %s records", f"{holdout.rows:,}")
        live, *shadows = decide(task, holdout, models, list(segments.values()))
        trained_auc = find_model(run.store, model.card.fitted_version).metrics.get("roc_auc")
        log.info("Measuring")
        figures = [
            *_of_rows(holdout),
            *discrimination(
                live, segments, trained_auc and trained_auc - task.monitor.max_auc_drop
            ),
            *calibration(live),
            *stability(run, holdout, live),
            *strategy(task, live),
            *rule_counts(live),
            *reason_counts(live),
        ]
        for shadow in shadows:
            figures += against_shadow(live, shadow, has_amount=bool(task.exposure[0]))

        span = {"first_date": batches[0].date, "last_date": batches[-1].date}
        origin = span | {"model_version": model.number, "run_id": run.id}
        rows = [vars(figure) | origin for figure in figures]
        run.store.write(VALIDATIONS, rows, replacing=f"model_version = {model.number}")
        run.rows_read, run.rows_written = holdout.rows, len(rows)
        notes = [holdout.sentence, *notes, *_trained_elsewhere(models)]
        return ValidationSummary(
            model.card,
            batches[0].date,
            batches[-1].date,
            holdout.rows,
            holdout.unit,
            figures,
            notes,
        )


def _graded(model: ModelVersion) -> ModelVersion:
    policy = replace(model.decider.policy, grades=model.decider.policy.grades or BANDS)
    return replace(model, decider=replace(model.decider, policy=policy))


def _shadows(
    run: Run, model: ModelVersion, batches: Sequence[Batch], notes: list[str]
) -> Iterator[ModelVersion]:
    """A version that is no champion is compared with the champion too."""
    for number in sorted({*run.task.shadow, find_model(run.store).model_version} - {model.number}):
        try:
            shadow = ModelVersion.load(run.store, number, reasons=0)
            if all(batch.defined_otherwise(shadow.card.definitions) for batch in batches):
                raise InputError("It learned from other definitions than the records have.")
            yield shadow
        except InputError as problem:
            notes.append(f"Version {number} was not compared. {problem}")


def _segments(task: Task, model: ModelVersion, by: Sequence[str]) -> dict[str, str]:
    """Return the column of each protected attribute, and of each one asked for."""
    allowed = {
        name: task.group_column(name)
        for name in task.stored_columns.keys() - task.identifying_columns - {*task.tokens}
        if task.stored_columns[task.group_column(name)].type in GROUP_TYPES
    }
    for name in (name for name in map(snake_case, by) if name not in allowed):
        raise InputError(f'--by: "{name}" is no category. {nearest(name, sorted(allowed))}')
    usual = [
        feature.name
        for feature in model.decider.scorer.features
        if feature.name in allowed and 1 < len(feature.categories or ()) <= MOST_CATEGORIES
    ]
    chosen = [*map(snake_case, by)] or usual[:USUAL_SEGMENTS]
    return {name: task.group_column(name) for name in (*task.protected, *chosen)}


def _of_rows(holdout: Holdout) -> Iterator[Figure]:
    segment = Segment("records", ALL, holdout.rows + sum(holdout.left_out.values()))
    for name, rows in {"used": holdout.rows, **holdout.left_out}.items():
        yield segment.figure(name, rows)


def _trained_elsewhere(models: Sequence[ModelVersion]) -> Iterator[str]:
    for model in (model for model in models if not model.card.ingests):
        yield (
            f"Version {model.number} was trained elsewhere, so no record is known to be one that "
            "it learned from. Give --from a date after those."
        )
