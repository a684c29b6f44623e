"""`fitted` refuses any scorer that differs from Keras, so each fit here checks that too."""

import numpy as np
import pandas as pd
import pytest
from recipes import FRAME, FRESH, fitted

from nightscore.pipelines import InputError
from nightscore.pipelines.stats.matrix import Matrix
from nightscore.pipelines.task.model_params import NetworkParams
from nightscore.pipelines.train.methods.networks import loss_weights
from nightscore.udfs.encoding import encode
from nightscore.udfs.steps import prepared

QUICK = "model.params={epochs: 12, learning_rate: 0.01}"


@pytest.mark.parametrize(
    "loss", ["focal", "asymmetric", "cross_entropy_by_amount", "focal_by_amount"]
)
def test_every_loss_learns_and_gives_the_populations_probabilities(loss):
    result = fitted(FRAME, "model=neural_network", QUICK, f"model.params.loss={loss}")[0]
    assert result.metrics["roc_auc"] > 0.78
    assert result.scorer.probability(FRESH).mean() == pytest.approx(FRESH.defaulted.mean(), rel=0.1)
    assert {"loss", "val_loss", "recall", "val_recall"} == result.facts["by_epoch"].keys()


@pytest.mark.parametrize(
    ("settings", "weights"),
    [
        ({"loss": "asymmetric"}, [1, 4, 1]),
        ({"loss": "focal_by_amount"}, [1, 1, np.log2(5)]),
        ({"loss": "focal_by_amount", "weighting": "min_max"}, [0, 0, 1]),
    ],
)
def test_hand_worked_weights(settings, weights):
    rows = Matrix.of(np.zeros((3, 1)), np.array([0, 1, 0]))
    rows = Matrix(**vars(rows) | {"exposure": np.array([0, 0, 300])})
    assert loss_weights(rows, rows, NetworkParams(**settings)) == pytest.approx(weights)


def test_the_autoencoder_needs_no_labels_and_flags_only_high_errors(tmp_path):
    unlabelled, settings = FRAME.assign(defaulted=0), ("model=autoencoder", QUICK)
    result, _, validation, _ = fitted(
        unlabelled, *settings, "decision.z_score=3", f"model.params.log_dir={tmp_path}"
    )
    errors = result.scorer.margin(validation)
    z_scores = 0.6745 * (errors - np.median(errors)) / np.median(abs(errors - np.median(errors)))
    scores = result.scorer.score(validation)
    assert (scores.flag == (z_scores > 3)).all()
    assert scores.probability.isna().all()
    assert result.scorer.score(FRESH[:50].assign(twin=900)).flag.all()
    assert list(tmp_path.rglob("events.out.tfevents.*"))
    with pytest.raises(InputError, match="no probability"):
        fitted(unlabelled, *settings, "model.params.epochs=1", "decision.threshold=0.5")


def test_with_labels_the_autoencoder_learns_from_legitimate_rows_and_is_calibrated():
    odd = FRAME.assign(noise=FRAME.noise * (1 + 4 * FRAME.defaulted))
    metrics = fitted(odd, "model=autoencoder", QUICK)[0].metrics
    assert metrics["roc_auc"] > 0.7
    assert metrics["mean_probability"] == pytest.approx(metrics["adverse_rate"], rel=0.15)


def test_each_column_gets_the_imputation_that_suits_it():
    random, size = np.random.default_rng(0), len(FRAME)
    noise = random.normal(size=size)
    columns = {
        "linear": 3 * noise,
        "curved": noise**2,
        "normal": random.normal(5, 1, size),
        "skewed": random.lognormal(0, 1.5, size),
    }
    frame = FRAME.assign(noise=noise, **columns)
    for name in columns:
        frame.loc[random.random(size) < 0.2, name] = np.nan
    declared = [f"columns.{name}=number" for name in columns]
    result, fit, *_ = fitted(
        frame, *declared, f"features={[*columns, 'noise']}", "prepare.impute=auto"
    )
    row = pd.DataFrame({**dict.fromkeys(columns, np.nan), "noise": [-1.5]})
    filled = prepared(result.scorer.steps, encode(result.scorer.features, row))[:4, 0]
    assert filled[:2] == pytest.approx([-4.5, 2.25], abs=0.6)
    assert filled[2:] == pytest.approx([fit.normal.mean(), fit.skewed.median()], rel=1e-5)


def test_a_column_of_many_categories_becomes_one_flag():
    many = FRAME.assign(purpose=[f"p{n % 30 if n % 2 else n % 3}" for n in range(len(FRAME))])
    scorer = fitted(many, "model=adaboost", "features=purpose", "prepare.pool_above=10")[0].scorer
    rows = pd.DataFrame({"purpose": ["p1", "p9", "new", None]})
    assert prepared(scorer.steps, encode(scorer.features, rows)).tolist() == [[1, 0, 0, 0]]
