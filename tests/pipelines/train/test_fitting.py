"""Every recipe, from a sample to a stored scorer, against its library. No Spark is needed."""

import numpy as np
import pandas as pd
import pytest
from recipes import FRAME, FRESH, NUMBERS, fitted
from sklearn import metrics
from sklearn.decomposition import PCA
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, Normalizer, StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from nightscore.pipelines import InputError
from nightscore.pipelines.train.calibration import platt_scaling, undo_sampling
from nightscore.udfs.decisions import logistic
from nightscore.udfs.encoding import encode
from nightscore.udfs.steps import prepared

MODELS = [
    "xgboost",
    "logistic_regression",
    "decision_tree",
    "random_forest",
    "adaboost",
    "svm",
    "neural_network",
]
REBALANCING = [
    "class_weight",
    "random_over",
    "random_under",
    "smote",
    "cluster_centroids",
    "near_miss",
]


def test_the_published_prior_correction():
    even_odds = undo_sampling((0.1, 1)).log_odds(np.zeros(1))
    assert logistic(even_odds) == pytest.approx([0.090909], abs=1e-6)


def stump(**settings):
    return DecisionTreeClassifier(**{"random_state": 0, **settings})


@pytest.mark.parametrize(
    ("overrides", "library"),
    [
        (["model=logistic_regression"], [StandardScaler(), LogisticRegression()]),
        (["model=decision_tree"], [stump(max_depth=5, min_samples_leaf=20)]),
        (
            ["model={name: random_forest, params: {min_samples_leaf: 1}}"],
            [RandomForestClassifier(random_state=0)],
        ),
        (
            ["model=adaboost"],
            [
                AdaBoostClassifier(
                    stump(criterion="entropy", max_depth=1),
                    n_estimators=40,
                    learning_rate=0.5,
                    random_state=0,
                )
            ],
        ),
        (["model=svm", "model.params.kernel=linear"], [StandardScaler(), LinearSVC(dual=False)]),
        (["model=svm", "prepare.scale=min_max"], [MinMaxScaler(), SVC()]),
        (
            ["model=svm", "model.params={kernel: poly, coef0: 1}", "prepare.components=2"],
            [StandardScaler(), PCA(2), SVC(kernel="poly", coef0=1)],
        ),
        (
            ["model=logistic_regression", "prepare.scale=[unit_length, min_max]"],
            [Normalizer(), MinMaxScaler(), LogisticRegression()],
        ),
    ],
    ids=str,
)
def test_the_scorer_equals_a_pipeline_built_from_the_library_alone(overrides, library):
    result, fit, _, test = fitted(
        FRAME, "features=[amount, income, noise]", "prepare={log: amount, impute: mean}", *overrides
    )
    logged = FunctionTransformer(lambda rows: rows.assign(amount=np.log10(rows.amount + 1e-5)))
    pipeline = make_pipeline(logged, SimpleImputer(add_indicator=True), *library)
    pipeline.fit(fit[NUMBERS[:3]].astype(float), fit.defaulted)
    held_out = test[NUMBERS[:3]].astype(float)
    if hasattr(pipeline, "decision_function"):
        expected = pipeline.decision_function(held_out)
    else:
        expected = pipeline.predict_proba(held_out)[:, 1]
    # These are two fits, and libsvm stops within 0.001 of its optimum.
    tolerance = 2e-3 if isinstance(library[-1], SVC) else 1e-5
    np.testing.assert_allclose(result.scorer.margin(test), expected, atol=tolerance)


@pytest.mark.parametrize("model", MODELS)
def test_any_batching_gives_the_same_bits_and_a_seed_the_same_model(model):
    recipe = f"model={model}", "prepare={components: 6, impute: regression}", "imbalance=smote"
    scorer = fitted(FRAME, *recipe)[0].scorer
    whole = scorer.probability(FRESH[:5000])
    for start, stop in (0, 1), (1, 8), (300, 4700):
        assert (scorer.probability(FRESH[start:stop]) == whole[start:stop]).all()
    assert (fitted(FRAME, *recipe)[0].scorer.probability(FRESH[:5000]) == whole).all()


@pytest.mark.parametrize(
    "recipe",
    [
        *([f"model={model}", "imbalance=random_under"] for model in MODELS),
        *([f"imbalance={name}"] for name in REBALANCING),
        ["model=autoencoder", "model.params.epochs=3"],
        [
            "model=logistic_regression",
            "prepare={select: wrapper, keep: 3}",
            "tune.params.C=[0.1, 9]",
        ],
        ["imbalance={name: near_miss, version: 2}"],
        ["imbalance={name: near_miss, version: 3}"],
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore:The number of the samples to be selected")
def test_probabilities_are_the_populations_and_shuffled_labels_teach_nothing(recipe):
    scorer = fitted(FRAME, *recipe)[0].scorer
    assert scorer.probability(FRESH).mean() == pytest.approx(FRESH.defaulted.mean(), rel=0.1)
    shuffled = FRAME.assign(defaulted=np.random.default_rng(1).permutation(FRAME.defaulted))
    assert fitted(shuffled, *recipe)[0].metrics["roc_auc"] == pytest.approx(0.5, abs=0.09)


@pytest.mark.parametrize(
    ("setting", "kept"),
    [
        ("max_correlation: 0.92", ["amount", "income", "noise"]),
        *(
            (f"max_correlation: 0.92, select: {how}, keep: 1", ["income"])
            for how in ("filter", "wrapper", "lasso")
        ),
    ],
)
def test_pruning_drops_the_twin_and_selection_keeps_the_cause(setting, kept):
    frame = FRAME.fillna({"income": 50})
    scorer = fitted(frame, f"features={NUMBERS}", f"prepare={{{setting}}}")[0].scorer
    assert (frame[kept] == prepared(scorer.steps, encode(scorer.features, frame)).T).all(axis=None)


def test_regression_fills_a_gap_from_the_columns_that_predict_it():
    scorer = fitted(FRAME, "features=[income, twin, noise]", "prepare.impute=regression")[0].scorer
    row = pd.DataFrame({"income": [np.nan], "twin": 161.0, "noise": 0.0})
    assert prepared(scorer.steps, encode(scorer.features, row))[:, 0] == pytest.approx(
        [80, 161, 0, 1], abs=1e-3
    )


def test_a_monotone_constraint_holds_even_against_the_data():
    scorer = fitted(
        FRAME, "features.exclude=twin", "model.params.monotone={income: rising, noise: falling}"
    )[0].scorer
    assert (
        scorer.probability(FRESH.assign(income=FRESH.income + 5)) >= scorer.probability(FRESH)
    ).all()
    assert (
        scorer.probability(FRESH.assign(noise=FRESH.noise + 1)) <= scorer.probability(FRESH)
    ).all()


def test_a_kernel_machine_takes_fewer_rows_and_says_so(monkeypatch):
    monkeypatch.setattr("nightscore.pipelines.task.model_params.SvmParams.most_rows", 300)
    result, fit, *_ = fitted(FRAME, "model=svm")
    assert result.notes == [f"svm takes 300 of {len(fit):,} rows."]
    assert len(result.scorer.model.support_vectors) <= 300


def test_each_decision_rule():
    def flags(rule, *more):
        result, _, validation, _ = fitted(
            FRAME, "model=logistic_regression", f"decision={rule}", *more
        )
        return result, validation, result.scorer.score(validation).set_index(validation.index)

    _, rows, scores = flags("{}")
    every = [
        metrics.f1_score(rows.defaulted, scores.probability >= cut) for cut in scores.probability
    ]
    assert metrics.f1_score(rows.defaulted, scores.flag) == max(every)
    _, rows, scores = flags("{precision: 0.8}")
    assert 0.8 <= metrics.precision_score(rows.defaulted, scores.flag) < 0.83
    assert flags("{flag_rate: 0.1}")[2].flag.mean() == pytest.approx(0.1, abs=0.002)
    assert (
        flags("{by_cost: true, review_cost: 1, miss_cost: 5}")[0].scorer.cutoff.threshold == 1 / 6
    )
    result, rows, scores = flags("{by_cost: true, review_cost: 300}", "loss_given_default=0.5")
    assert (scores.flag == (scores.probability * rows.amount.to_numpy() / 2 >= 300)).all()
    assert result.scorer.cutoff.exposure.of(rows.assign(amount=np.nan))[0] == pytest.approx(
        1490, rel=0.1
    )


def test_metrics_equal_scikit_learns():
    result, _, _, test = fitted(FRAME, "model=decision_tree", "decision.review_cost=100")
    label, (probability, flag) = (
        test.defaulted,
        result.scorer.score(test)[["probability", "flag"]].to_numpy().T,
    )
    false_positive_rate, recall, _ = metrics.roc_curve(label, probability)
    missed = test.amount[(label == 1) & (flag == 0)].astype(float).sum()
    cells = "true_negatives", "false_positives", "false_negatives", "true_positives"
    expected = {
        "roc_auc": metrics.roc_auc_score(label, probability),
        "average_precision": metrics.average_precision_score(label, probability),
        "ks": np.abs(recall - false_positive_rate).max(),
        "brier": metrics.brier_score_loss(label, probability),
        **{
            name: getattr(metrics, f"{name}_score")(label, flag)
            for name in ("accuracy", "precision", "recall", "f1")
        },
        **dict(zip(cells, metrics.confusion_matrix(label, flag).ravel(), strict=True)),
        "missed_amount": missed,
        "total_cost": missed + 100 * flag.sum(),
    }
    assert {name: result.metrics[name] for name in expected} == pytest.approx(expected)
    low, high = result.metrics["intervals"]["accuracy"]
    share = expected["accuracy"]
    assert high - low == pytest.approx(2 * 1.96 * np.sqrt(share * (1 - share) / len(test)), rel=0.2)


@pytest.mark.parametrize(
    ("noise", "message"),
    [
        (
            lambda rows: rows.noise.where((rows.defaulted == 0) & (rows.index % 25 > 0)),
            '"noise", by being missing',
        ),
        (lambda rows: rows.noise.abs() * rows.defaulted, r'"noise" \(ROC AUC 1'),
        (
            lambda rows: rows.noise.abs() * (1 - rows.defaulted) * np.sign(rows.noise),
            r'"noise" \(ROC AUC (1|0\.99)',
        ),
    ],
)
def test_a_leak_is_refused_by_name_unless_allowed(noise, message):
    with pytest.raises(InputError, match=message):
        fitted(FRAME.assign(noise=noise))
    assert (
        fitted(FRAME.assign(noise=noise), "features.allow_leak=noise")[0].metrics["roc_auc"] > 0.97
    )


def test_a_strong_honest_feature_passes():
    strong = FRAME.assign(noise=FRAME.noise + 2.5 * FRAME.defaulted)
    assert metrics.roc_auc_score(strong.defaulted, strong.noise) > 0.95
    assert fitted(strong)[0].metrics["roc_auc"] > 0.95


def test_a_thousand_unanimous_trees_add_up_to_one():
    forest = "model={name: random_forest, params: {n_estimators: 1000, min_samples_leaf: 1}}"
    separable = FRAME[:300].assign(noise=lambda rows: rows.defaulted)
    scorer = fitted(separable, forest, "features={include: noise, allow_leak: noise}")[0].scorer
    np.testing.assert_allclose(scorer.margin(separable), separable.defaulted, atol=1e-12)


def test_calibration_never_reverses_a_models_order():
    margin, label = np.arange(100.0), (np.arange(100) < 20).astype(int)
    probability = logistic(platt_scaling(margin, "log_odds", label, np.ones(100)).log_odds(margin))
    assert (np.diff(probability) > 0).all()
    assert probability == pytest.approx(0.2, abs=0.001)
