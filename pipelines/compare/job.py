"""Runs a study, and ranks its recipes."""

from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from ...udfs.scorer import NEITHER
from ..audit.proxies import feature_aucs
from ..engine.choice import sent_path
from ..errors import NightscoreError
from ..records.features import sampled_columns
from ..runs.run import Run, running
from ..task import Task
from ..task.load import with_settings, without_features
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
    # In a search for alternatives: the frontier, measured again on the task's test rows.
    confirmed: list[LeaderboardEntry]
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
    plan = load_study(sent_path(str(study or task.study)))
    task = with_settings(task, plan.set.items(), plan.name)
    recipes = recipes_of(plan, task)
    columns = dict.fromkeys(
        name for recipe in recipes for name in sampled_columns(recipe.task or task)
    )
    with running("compare", task, warehouse) as run:
        data = draw_training_data(run, (*sampled_columns(task), *columns), as_of)
        recipes = [_without(data.left_out, recipe, plan) for recipe in recipes]
        holdout, trials = Fold.of(data.sample, data.split), Trials(run, plan.name, data)
        by_features = {
            recipe.task.features.model_dump_json(): recipe.task for recipe in recipes if recipe.task
        }
        for recipe_task in by_features.values():
            refuse_leaks(recipe_task, holdout)
        # A search keeps the task's own test rows out of every fold, to confirm its findings on.
        searched = holdout.training if plan.alternatives else data.sample
        shared_folds = [holdout]
        if plan.folds > 1 or plan.alternatives:
            shared_folds = list(folds(searched, task.train, holdout.method, max(plan.folds, 2)))
        recipes += _without_proxies(plan, recipes[0], holdout)

        def cross_validate(recipe: Recipe) -> LeaderboardEntry:
            results = [trials.result(recipe, n, fold) for n, fold in enumerate(shared_folds, 1)]
            return LeaderboardEntry.of(recipe.name, results)

        first = cross_validate(recipes[0])
        if plan.alternatives and not first.error:
            flag_rate = first.metrics["flag_rate"].value
            recipes[1:] = [_with_flag_rate(flag_rate, recipe) for recipe in recipes[1:]]
        leaderboard, confirmed = [first, *map(cross_validate, recipes[1:])], []
        if plan.alternatives:
            fitted = [
                entry for entry, recipe in zip(leaderboard, recipes, strict=True) if recipe.task
            ]
            names = {first.recipe, *(entry.recipe for entry in frontier(fitted, plan.rank_by))}
            confirmed = [
                LeaderboardEntry.of(recipe.name, [trials.result(recipe, CONFIRMATION, holdout)])
                for recipe in recipes
                if recipe.name in names
            ]
        trials.delete_outdated()
        if all(entry.error for entry in leaderboard):
            raise NightscoreError(f'Every recipe failed. "{first.recipe}": {first.error}')
        run.batch_date, run.rows_read = data.label_counts.dates[-1], sum(data.label_counts.rows)
        return CompareSummary(
            plan.name,
            len(shared_folds),
            holdout.method,
            plan.rank_by,
            list(dict.fromkeys([plan.rank_by, *plan.show])),
            ranked(leaderboard, plan.rank_by),
            ranked(confirmed, plan.rank_by),
            trials.resumed,
            data.notes,
        )


def _without_proxies(plan: Study, first: Recipe, holdout: Fold) -> list[Recipe]:
    """Return the first recipe without one feature, for each of the strongest proxies."""
    task = first.task
    if not (plan.drop_proxies and task and len(task.feature_names) > 1):
        return []
    encoding = Encoding.learn(task, holdout.fit)
    rows = encoding.rows(holdout.fit)
    rows = rows.take(rows.group != NEITHER)
    aucs = feature_aucs(encoding.features, rows.values, rows.group)
    strongest = sorted(aucs, key=lambda name: -aucs[name])[: plan.drop_proxies]
    return [
        Recipe(f"without {name}", without_features(task, [name], plan.name)) for name in strongest
    ]


def _without(features: list[str], recipe: Recipe, plan: Study) -> Recipe:
    if not recipe.task:
        return recipe
    return replace(recipe, task=without_features(recipe.task, features, plan.name))


def _with_flag_rate(rate: float, recipe: Recipe) -> Recipe:
    """Return the recipe set to flag this share of records, so that alternatives are comparable."""
    if not recipe.task:
        return recipe
    costs = recipe.task.decision.model_dump(include={"review_cost", "miss_cost"})
    decision = [("decision", {"flag_rate": round(rate, 6), **costs})]
    return Recipe(recipe.name, with_settings(recipe.task, decision, recipe.name))
