"""Runs one recipe on one fold, unless `trials` has that result already."""

import hashlib
import json
import logging
import time
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import version
from typing import Any

import numpy as np

from ...udfs.decisions import Calibration, Cutoff
from ...udfs.models.linear import Linear
from ...udfs.scorer import Scorer
from ..errors import NightscoreError
from ..runs.run import Run
from ..train.evaluation import evaluate, outcomes
from ..train.folds import Fold
from ..train.problem import Encoding
from ..train.training_data import TrainingData
from ..train.tuning import fit_tuned
from ..train.verification import verify
from ..warehouse.store import Row, among, quoted
from ..warehouse.tables import TRIALS
from .study import Recipe

log = logging.getLogger(__name__)
FAILED = "failed"
CONFIRMATION = 0  # as a fold's number


@dataclass
class Trials:
    """A study's rows of `trials`. `current` has the fingerprints that this run asked for."""

    run: Run
    study: str
    data: TrainingData
    current: set[str] = field(default_factory=set)
    resumed: int = 0

    @cached_property
    def _stored(self) -> dict[str, list[Row]]:
        by_fingerprint: dict[str, list[Row]] = {}
        for row in self.run.store.rows(TRIALS, f"{self._study_filter} AND metric != '{FAILED}'"):
            by_fingerprint.setdefault(row["fingerprint"], []).append(row)
        return by_fingerprint

    @property
    def _study_filter(self) -> str:
        return f"study = {quoted(self.study)}"

    def result(self, recipe: Recipe, number: int, fold: Fold) -> list[Row]:
        """Return a row for each metric, or one row that says why the recipe failed."""
        fingerprint = self._fingerprint(recipe, number, fold)
        self.current.add(fingerprint)
        if fingerprint in self._stored:
            self.resumed += 1
            return self._stored[fingerprint]
        log.info("Fitting %s, %s", recipe.name, f"fold {number}" if number else "to confirm it")
        try:
            rows = self._measure(recipe, fold)
        except Exception as error:
            log.debug("%s failed", recipe.name, exc_info=True)
            kind = "" if isinstance(error, NightscoreError) else f"{type(error).__name__}: "
            rows = [{"metric": FAILED, "note": f"{kind}{error}"[:500]}]
        key = {"study": self.study, "recipe": recipe.name, "fold": number}
        rows = [row | key | {"fingerprint": fingerprint, "run_id": self.run.id} for row in rows]
        replaced = f"{self._study_filter} AND recipe = {quoted(recipe.name)} AND fold = {number}"
        self.run.store.write(TRIALS, rows, replacing=replaced)
        return rows

    def delete_outdated(self) -> None:
        """Delete the results that this study stored before and this run did not ask for."""
        outdated = f"{self._study_filter} AND NOT {among('fingerprint', self.current)}"
        if self.run.store.rows(TRIALS, outdated, ["fold"]):
            self.run.store.write(TRIALS, [], replacing=outdated)

    def _measure(self, recipe: Recipe, fold: Fold) -> list[Row]:
        task, started = recipe.task or self.run.task, time.perf_counter()
        if recipe.task:
            fitted = fit_tuned(task, fold)
            scorer, encoding = fitted.scorer, fitted.encoding
            facts, notes = fitted.facts, fitted.notes
            seconds = time.perf_counter() - started
            verify(task, fitted, fold.test.records)
        else:
            encoding, facts, notes, seconds = Encoding.learn(task, fold.fit), {}, [], 0
            scorer = _approve_everyone(encoding, fold)
        tested = outcomes(task, scorer, encoding, fold.test)
        metrics = evaluate(tested, fold.test.weight, task.train.seed)
        curves = {"roc_auc": json.dumps(tested.curves(fold.test.weight))}
        intervals, errors = metrics.pop("intervals"), metrics.pop("standard_errors")
        rows: list[dict[str, Any]] = [
            {
                "metric": name,
                "value": value,
                "standard_error": errors[name],
                "curves": curves.get(name),
                "ci_low": intervals[name][0],
                "ci_high": intervals[name][1],
            }
            for name, value in metrics.items()
        ]
        for name, value in facts.items():
            if isinstance(value, int | float):
                rows.append({"metric": name, "value": value})
        return [*rows, {"metric": "seconds", "value": seconds, "note": " ".join(notes) or None}]

    def _fingerprint(self, recipe: Recipe, number: int, fold: Fold) -> str:
        """Return a hash of everything that the result depends on."""
        task = (recipe.task or self.run.task).model_dump_json(
            exclude={"spark", "audit", "monitor", "gates"}
        )
        ingests = [batch.ingest_ids for batch in self.data.batches]
        digest = hashlib.sha256(
            str([recipe.name, number, task, ingests, version("nightscore")]).encode()
        )
        for array in fold.sample.label, fold.sample.split_draw, *fold.roles.values():
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()[:32]


def _approve_everyone(encoding: Encoding, fold: Fold) -> Scorer:
    """Return a scorer that gives everyone the base rate, and flags nobody."""
    adverse, favourable = np.bincount(fold.fit.label, fold.fit.weight)[::-1]
    constant = Linear(np.zeros((1, len(encoding.features))), np.log([adverse / favourable]))
    return Scorer(encoding.features, (), constant, Calibration(), Cutoff(1))
