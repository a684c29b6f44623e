"""Turns a fold's records into the rows that a method fits."""

from dataclasses import dataclass, replace

import numpy as np

from ...udfs.decisions import Exposure
from ...udfs.encoding import Feature, encode
from ...udfs.scorer import side_of
from ...udfs.steps import Step, prepared
from ..records.features import declared_features, learn_categories, learn_exposure, learn_group_pair
from ..stats.matrix import Matrix
from ..task import Task
from . import imbalance
from .folds import Fold
from .methods.method import Problem
from .preparation import Needs, needs_dense, prepare
from .sample import Sample

MOST_DENSE_CELLS = 50_000_000


@dataclass(frozen=True)
class Encoding:
    """How records become rows, as learned from the fit rows."""

    features: tuple[Feature, ...]
    exposure: Exposure | None
    group: Feature | None

    @classmethod
    def learn(cls, task: Task, fit: Sample) -> Encoding:
        features = learn_categories(declared_features(task), fit.records, task.prepare.pool_above)
        return cls(features, learn_exposure(task, fit.records), learn_group_pair(task, fit.records))

    def rows(self, sample: Sample) -> Matrix:
        rows = Matrix.of(encode(self.features, sample.records).T, sample.label)
        return replace(
            rows,
            sampling_weight=sample.weight,
            exposure=self.exposure.of(sample.records) if self.exposure else rows.exposure,
            group=side_of(self.group, sample.records) if self.group else rows.group,
        )


def build_problem(
    task: Task, fold: Fold, encoding: Encoding, notes: list[str]
) -> tuple[Problem, tuple[Step, ...]]:
    """Return the rebalanced and prepared rows, and the steps that prepared them."""
    needs, features, seed = _needs(task), encoding.features, task.train.seed
    available, held = encoding.rows(fold.fit), encoding.rows(fold.validation)
    if not task.model.params.needs_labels:
        available = available.take(available.label == 0)
    taken = available.at_most(_most_rows(task, needs, features))
    if taken is not available:
        notes.append(f"This recipe takes {len(taken):,} of the {len(available):,} fit rows.")
    preparation = prepare(features, taken.values.T, taken.label, task.prepare, needs, seed)
    balanced = imbalance.rebalanced(taken, features, task.imbalance, seed)
    taken = balanced.at_most(task.model.params.most_rows)
    if taken is not balanced:
        notes.append(f"{task.model.name} takes {len(taken):,} of {len(balanced):,} rows.")
    steps = tuple(preparation.steps)
    fit, validation = (
        replace(rows, values=prepared(steps, rows.values.T).T) for rows in (taken, held)
    )
    problem = Problem(
        fit=fit,
        validation=validation,
        names=preparation.names,
        is_categorical=preparation.is_categorical,
        is_rebalanced=taken is not available,
        is_by_time=fold.method == "time",
        rates=fold.sample.rates,
        seed=seed,
        features=features,
    )
    return problem, steps


def _needs(task: Task) -> Needs:
    model, is_forced = task.model.params, task.mitigation.params.needs_dense
    return Needs(model.needs_dense or is_forced, model.needs_scaling or is_forced)


def _most_rows(task: Task, needs: Needs, features: tuple[Feature, ...]) -> int | None:
    """Return the most rows that the resampler can take, and that fit in memory once one-hot."""
    limits = [imbalance.MOST_ROWS.get(task.imbalance.name)]
    if needs_dense(task.prepare, needs) or task.imbalance.name in imbalance.DENSE:
        width = np.maximum(2, [feature.codes for feature in features]).sum()
        limits.append(int(MOST_DENSE_CELLS // width))
    return min(filter(None, limits), default=None)
