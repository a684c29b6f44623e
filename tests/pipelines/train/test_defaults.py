"""The default model beside XGBoost's own defaults, and its probabilities, on new rows."""

import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.datasets import make_classification
from sklearn.metrics import roc_auc_score
from tables import FEB, JAN, ingested, table, task_of

from nightscore import pipelines
from nightscore.pipelines.stats.matrix import Matrix


def clusters():
    settings = {"n_informative": 8, "n_clusters_per_class": 3, "flip_y": 0.02}
    return make_classification(24_000, 20, weights=[0.81], random_state=0, **settings)


def checkerboard():
    random = np.random.default_rng(0)
    values = random.random((24_000, 8))
    is_black = (4 * values[:, :2]).astype(int).sum(axis=1) % 2 == 0
    return values, (is_black & (values[:, 2] > 0.55)) ^ (random.random(len(values)) < 0.01)


def noisy_line():
    random = np.random.default_rng(0)
    values = random.normal(size=(24_000, 12))
    return values, random.random(len(values)) < 1 / (
        1 + np.exp(2 - values[:, :4] @ [0.7, 0.5, 0.4, 0.3])
    )


@pytest.mark.parametrize("make", [clusters, checkerboard, noisy_line])
@pytest.mark.slow
def test_as_good_as_plain_xgboost_and_calibrated(make, warehouse):
    values, label = make()
    frame = pd.DataFrame(values).add_prefix("v").assign(bad=label.astype(int), id=range(len(label)))
    task = task_of(
        f"{{label: bad, key: id, columns: {{id: integer, v0..v{values.shape[1] - 1}: number}}}}",
        "reasons.count=0",
    )
    ingested(task, frame[:4000], warehouse, JAN)
    pipelines.train_model(task, warehouse)
    ingested(task, frame[4000:], warehouse, FEB)
    for day in JAN, FEB:
        pipelines.score_batch(task, warehouse, day)
    scores = table(warehouse, "scores", order=["id"])
    seen, new = scores.seen_in_training, scores.probability[4000:]
    plain = (
        xgboost.XGBClassifier().fit(values[seen], label[seen]).predict_proba(values[4000:])[:, 1]
    )
    # Two seeds of one model differ by about this much.
    assert roc_auc_score(label[4000:], new) >= roc_auc_score(label[4000:], plain) - 0.001
    assert new.mean() == pytest.approx(label[4000:].mean(), abs=0.012)


def test_a_subsample_stands_for_the_same_population_and_keeps_its_balance():
    label = (np.arange(1000) < 100).astype(int)
    balancing, sampling = np.where(label, 9.0, 1), np.where(label, 1.0, 10)
    rows = Matrix(
        **vars(Matrix.of(label[:, None], label))
        | {"weight": balancing, "sampling_weight": sampling}
    )
    kept = rows.at_most(200)
    assert np.bincount(kept.label).tolist() == [100, 100]
    assert np.bincount(kept.label, kept.weight) == pytest.approx([180, 180])
    for part in kept, rows.in_proportion(500), kept.in_proportion(91):
        assert np.bincount(part.label, part.sampling_weight) == pytest.approx([9000, 100])
