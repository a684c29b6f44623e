"""Stores a fitted model again, as a new version with the task's present policy."""

from dataclasses import replace

import numpy as np

from ...udfs.decisions import Cutoff, Exposure
from ...udfs.scorer import Scorer
from ...udfs.scorer_format import scorer_to_bytes
from ..errors import InputError
from ..ingest.value_lists import read_rules
from ..records.features import learn_exposure, learn_group_pair
from ..records.rules import Rules
from ..records.versions import require_same_definitions
from ..runs.run import Run, running
from ..task import Task
from ..task.policy import Decision
from ..task.recipe import RECIPE
from ..warehouse.paths import Warehouse
from ..warehouse.registry import (
    FIRST_BATCH,
    ModelCard,
    add_model,
    find_model,
    load_scorer,
    model_row,
    model_task,
    stored_task,
)
from ..warehouse.store import Row
from .cutoffs import choose_cutoff, stated_cutoff
from .evaluation import of_decisions
from .methods.method import HeldOut
from .population import draw_population
from .problem import Encoding
from .promotion import promote_within_gates
from .redrawing import Redrawn, redraw
from .rule_checks import try_rules
from .summary import TrainSummary


def revise_model(
    task: Task, warehouse: Warehouse = None, version: int | None = None, promote: bool = False
) -> TrainSummary:
    """Give one version, by default the champion, the task's present `decision` and `reasons`."""
    with running("revise", task, warehouse) as run:
        model = find_model(run.store, version)
        row = model_row(run.store, model.model_version)
        scorer = load_scorer(run.store, model.model_version)
        inputs = {column.name: model.definitions[column.name] for column in scorer.inputs}
        require_same_definitions(task, inputs, f"Model {model.model_version}")
        rules = read_rules(run)
        notes = try_rules(run, rules)

        trained_as = model_task(run.store, model.fitted_version)
        redrawn = redraw(run, model, trained_as, rules)
        encoding = _encoding(task, trained_as, scorer, redrawn)
        if _changes_cutoff(task.decision, model_task(run.store, model.model_version), model):
            cutoff = _new_cutoff(task.decision, model, scorer, encoding.exposure, row["held_out"])
            scorer = replace(scorer, cutoff=cutoff)
        row |= _policy(task, model, scorer, row["task"])
        if redrawn:
            row |= _evidence(run, model, scorer, encoding, redrawn, rules, row["baseline"])
        else:
            row |= _without_evidence(row["baseline"])
            notes.append("It was not evaluated, since the model's test rows are not stored.")

        number = add_model(run.store, row | {"run_id": run.id}, rules.list_rows)
        run.breaches += promote_within_gates(run, number) if promote else []
        run.rows_written = 1
        return TrainSummary(find_model(run.store, number), notes, run.breaches)


def _encoding(task: Task, trained_as: Task, scorer: Scorer, redrawn: Redrawn | None) -> Encoding:
    if not redrawn:
        return Encoding(scorer.features, scorer.exposure, None)
    fold = redrawn.fold
    records = (fold.fit if fold.roles["fit"].any() else fold.sample).records
    group = learn_group_pair(trained_as, records)
    return Encoding(scorer.features, learn_exposure(task, records), group)


def _changes_cutoff(decision: Decision, before: Task, model: ModelCard) -> bool:
    """An imported model's cut-off may have been given with --set, and be in no task file."""
    if not (model.ingests or decision.cutoffs):
        return False
    settings = {*decision.cutoffs, *before.decision.cutoffs}
    settings |= {"review_cost", "miss_cost"} if decision.by_cost else set()
    return any(getattr(decision, name) != getattr(before.decision, name) for name in settings)


def _new_cutoff(
    decision: Decision,
    model: ModelCard,
    scorer: Scorer,
    exposure: Exposure | None,
    held_out: bytes | None,
) -> Cutoff:
    name, is_mitigated = f"Model {model.model_version}", model.mitigation != "none"
    has_own_rule = scorer.group_pair or scorer.random_draw or model.threshold_on == "votes"
    if is_mitigated and (has_own_rule or not decision.cutoffs):
        raise InputError(
            f"{name}'s cut-off was fitted by {model.mitigation}, so only `train` can change it. "
            "Restore the task's cut-off to revise the rest."
        )
    cutoff = stated_cutoff(decision, exposure, scorer.calibration)
    if not cutoff and held_out:
        cutoff = choose_cutoff(decision, exposure, scorer.calibration, HeldOut.from_bytes(held_out))
    if not cutoff or (cutoff.on == "expected_loss" and not exposure):
        raise InputError(
            f"{name} has no training rows to choose that cut-off on. Give decision.threshold, "
            "or train a new model."
        )
    return cutoff


def _policy(task: Task, model: ModelCard, scorer: Scorer, task_before: Row) -> Row:
    assert isinstance(scorer.cutoff, Cutoff)
    inputs = [column.name for column in scorer.inputs]
    features = {feature.name for feature in scorer.features}
    protected = [name for name in model.protected_features if name in features]
    protected += [name for name in task.rule_columns if name in task.protected_columns]
    return {
        "revised_from": model.fitted_version,
        "is_scheduled": False,
        "threshold": scorer.cutoff.threshold,
        "threshold_on": scorer.cutoff.on,
        "scorer": scorer_to_bytes(scorer),
        "protected_features": list(dict.fromkeys(protected)),
        "definitions": task.definitions([*inputs, *task.rule_columns]),
        "task": stored_task(task) | {part: task_before[part] for part in (*RECIPE, "train")},
    }


def _evidence(
    run: Run,
    model: ModelCard,
    scorer: Scorer,
    encoding: Encoding,
    redrawn: Redrawn,
    rules: Rules,
    baseline: Row,
) -> Row:
    _, held_out = draw_population(run, redrawn.batches, model.split["seen"], rules, scorer.inputs)
    flags = np.bincount(scorer.score(held_out)["flag"], minlength=2).tolist()
    return {
        **of_decisions(run.task, scorer, encoding, redrawn.fold),
        "baseline": baseline | {"flags": flags},
        "sample": model.sample | {"test": len(redrawn.fold.test.label)},
    }


def _without_evidence(baseline: Row | None) -> Row:
    """Monitors then take the usual flag rate, or all of a baseline, from its first batch."""
    is_from_training = baseline and FIRST_BATCH not in baseline
    kept = baseline | {"flags": None} if baseline and is_from_training else None
    return {"metrics": {}, "group_counts": None, "baseline": kept}
