"""The compare job."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from ...udfs.scorer import NEITHER
from ..audit.proxies import feature_aucs
from ..errors import NightscoreError
from ..records.features import sampled_columns
from ..runs.run import Run, running
from ..task import Task
from ..task.load import with_settings
from ..train.folds import Fold, folds
from ..train.leaks import refuse_leaks
from ..train.problem import Encoding
from ..train.training_data import draw_training_data
from ..warehouse.paths import Warehouse
from .leaderboard import LeaderboardEntry, frontier, ranked
from .study import Recipe, Study, load_study, recipes_of
from .trials import CONFIRMATION, Trials


@dataclass(frozen=True)
class CompareSummary:
    study: str
    folds: int
    split: str
    rank_by: str
    shown: list[str]
    leaderboard: list[LeaderboardEntry]  # best first
    confirmed: list[
        LeaderboardEntry
    ]  # in a search for alternatives: the frontier, on untouched rows
    resumed: int  # results that `trials` had already
    notes: list[str]
    page: str = ""  # where its HTML page is


def run_study(
    task: Task,
    warehouse: Warehouse | Run = None,
    study: str | Path | None = None,
    as_of: date | None = None,
) -> CompareSummary:
    """Run a study's recipes, by default those of the task's own study, on the same folds."""
    plan = load_study(study or task.study)
    task = with_settings(task, plan.set.items(), plan.name)
    recipes = recipes_of(plan, task)
    columns = dict.fromkeys(c for recipe in recipes for c in sampled_columns(recipe.task or task))
    with running("compare", task, warehouse) as run:
        data = draw_training_data(run, (*sampled_columns(task), *columns), as_of)
        whole, trials = Fold.of(data.sample, data.split), Trials(run, plan.name, data)
        for guarded in {r.task.features: r.task for r in recipes if r.task}.values():
            refuse_leaks(guarded, whole)
        # A search keeps the task's own test rows out of every fold, to confirm its findings on.
        searched = whole.training if plan.alternatives else data.sample
        shared = [whole]
        if plan.folds > 1 or plan.alternatives:
            shared = list(folds(searched, task.train, whole.method, max(plan.folds, 2)))
        recipes += _without_proxies(plan, recipes[0], whole)

        def standing(recipe: Recipe) -> LeaderboardEntry:
            results = [trials.result(recipe, n, fold) for n, fold in enumerate(shared, 1)]
            return LeaderboardEntry.of(recipe.name, results)

        first = standing(recipes[0])
        if plan.alternatives and not first.error:
            recipes[1:] = [_flagging(first.metrics["flag_rate"].value, r) for r in recipes[1:]]
        leaderboard, confirmed = [first, *map(standing, recipes[1:])], []
        if plan.alternatives:
            fitted = [s for s, recipe in zip(leaderboard, recipes, strict=True) if recipe.task]
            names = {first.recipe, *(s.recipe for s in frontier(fitted, plan.rank_by))}
            confirmed = [
                LeaderboardEntry.of(recipe.name, [trials.result(recipe, CONFIRMATION, whole)])
                for recipe in recipes
                if recipe.name in names
            ]
        trials.forget_others()
        if all(s.error for s in leaderboard):
            raise NightscoreError(f'Every recipe failed. "{first.recipe}": {first.error}')
        run.batch_date, run.rows_read = data.label_counts.dates[-1], sum(data.label_counts.rows)
        return CompareSummary(
            plan.name,
            len(shared),
            whole.method,
            plan.rank_by,
            list(dict.fromkeys([plan.rank_by, *plan.show])),
            ranked(leaderboard, plan.rank_by),
            ranked(confirmed, plan.rank_by),
            trials.resumed,
            data.notes,
        )


def _without_proxies(plan: Study, first: Recipe, whole: Fold) -> list[Recipe]:
    """The first recipe less one feature, for each of those that best predict the group."""
    if not (plan.drop_proxies and (task := first.task) and len(task.feature_names) > 1):
        return []
    encoding = Encoding.learn(task, whole.fit)
    rows = encoding.rows(whole.fit)
    rows = rows.take(rows.side != NEITHER)
    aucs = feature_aucs(encoding.features, rows.values, rows.side)
    recipes = []
    for name in sorted(aucs, key=lambda name: -aucs[name])[: plan.drop_proxies]:
        settings: dict[str, Any] = {
            "features.exclude": [*task.features.exclude, name],
            "prepare.log": [other for other in task.prepare.log if other != name],
        }
        if name in (monotone := getattr(task.model.params, "monotone", {})):
            settings["model.params.monotone"] = {k: v for k, v in monotone.items() if k != name}
        recipes.append(Recipe(f"without {name}", with_settings(task, settings.items(), plan.name)))
    return recipes


def _flagging(rate: float, recipe: Recipe) -> Recipe:
    if not recipe.task:
        return recipe
    costs = recipe.task.decision.model_dump(include={"review_cost", "miss_cost"})
    decision = [("decision", {"flag_rate": round(rate, 6), **costs})]
    return Recipe(recipe.name, with_settings(recipe.task, decision, recipe.name))
