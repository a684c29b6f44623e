from itertools import permutations

import numpy as np
import pandas as pd
import pytest
import xgboost
from recipes import FRAME, FRESH, fitted

from nightscore.udfs.attribution import contributions
from nightscore.udfs.decisions import Calibration, Cutoff, Exposure
from nightscore.udfs.encoding import Feature, encode
from nightscore.udfs.models.linear import Linear
from nightscore.udfs.policy import Policy
from nightscore.udfs.reasons import OVERRIDES, Reasons, Wording
from nightscore.udfs.scorer import Scorer
from nightscore.udfs.scoring import results

ROWS = FRESH[:200]
FEATURES = Feature("debt", "double"), Feature("late", "bigint"), Feature("abroad", "boolean")


def reasons_of(records, cutoff, **settings):
    model = Linear(np.array([[1.0, 2, 4]]), np.zeros(1))
    scorer = Scorer(FEATURES, (), model, Calibration(), cutoff, baseline_row=np.array([1, 1, 0.5]))
    reasons = results(scorer, Policy(Reasons(**settings)), pd.DataFrame(records))[
        "reasons"
    ].to_pylist()
    return [
        None if row is None else [tuple(reason.values())[:4] for reason in row] for row in reasons
    ]


def test_a_hand_worked_case():
    records = {"debt": [1234567.5, -9, 3, 0.5], "late": [2.0, 0, 0, 0], "abroad": [1.0, 0, 1, 0]}
    words = {"late": Wording("Payments were late", "", "", centre=1)}
    assert reasons_of(records, Cutoff(0.6), count=3, words=words) == [
        [
            ("debt", "1234567.5", 1234566.5, "Debt is 1,234,567.50"),
            ("abroad", "true", 2, "Abroad: yes"),  # a tie goes by name
            ("late", "2", 2, "Payments were late"),
        ],
        None,
        [("abroad", "true", 2, "Abroad: yes"), ("debt", "3", 2, "Debt is 3")],
        [("(cut-off)", None, None, OVERRIDES["(cut-off)"])],  # every feature helped
    ]
    assert reasons_of(records, Cutoff(0.6), count=0) == [None] * 4


def test_a_flag_that_only_the_amount_explains_names_it_first():
    exposure = Exposure((Feature("amount", "double"),), if_missing=10)
    records = {"debt": [-3.0, 9], "late": 0.0, "abroad": 0.0, "amount": 5000.0}
    reasons = reasons_of(records, Cutoff(5, "expected_loss", exposure), count=1)
    assert reasons == [
        [("amount", "5000", None, "Amount is 5,000")],
        [("debt", "9", 8, "Debt is 9")],
    ]


def test_a_stored_forest_gives_xgboosts_contributions():
    result = fitted(FRAME)[0]
    booster = xgboost.Booster(model_file=bytearray(result.learned.booster))
    values = encode(result.scorer.features, ROWS).T
    data = xgboost.DMatrix(values, feature_types=booster.feature_types, enable_categorical=True)
    expected = booster.predict(data, pred_contribs=True)[:, :-1]
    np.testing.assert_allclose(contributions(result.scorer, ROWS).T, expected, atol=1e-5)


@pytest.mark.parametrize(
    "recipe",
    [
        ["model=random_forest"],
        ["model=adaboost", "prepare.select=filter", "prepare.keep=5"],
        ["model=logistic_regression"],
        ["model=svm"],
        ["prepare.components=4"],
        ["model=neural_network", "model.params.epochs=3", "prepare.scale=[standard, unit_length]"],
    ],
    ids=str,
)
def test_contributions_add_up_to_the_margin_less_one_constant(recipe):
    scorer = fitted(FRAME, *recipe)[0].scorer
    by_feature = contributions(scorer, ROWS)
    assert np.ptp(scorer.margin(ROWS) - by_feature.sum(axis=0)) < 1e-5
    sizes = dict(
        zip((f.name for f in scorer.features), np.abs(by_feature).mean(axis=1), strict=True)
    )
    assert sizes["income"] + sizes["twin"] > sizes["noise"]
    assert (contributions(scorer, ROWS[7:8]) == by_feature[:, 7:8]).all()


def test_through_pca_and_one_hot_a_linear_models_are_its_shapley_values():
    settings = "model=logistic_regression", "prepare.components=3"
    result, fit, *_ = fitted(FRAME, "features=[income, purpose, noise]", *settings)
    scorer, row = result.scorer, ROWS.iloc[0]
    names, expected = [feature.name for feature in scorer.features], np.zeros(3)

    def worth(known):
        return scorer.margin(fit.assign(**{names[at]: row[names[at]] for at in known})).mean()

    for order in permutations(range(3)):
        for count, at in enumerate(order):
            expected[at] += (worth(order[: count + 1]) - worth(order[:count])) / 6
    assert contributions(scorer, ROWS[:1])[:, 0] == pytest.approx(expected, abs=1e-6)


def test_an_autoencoder_blames_the_feature_that_is_out_of_line():
    scorer = fitted(FRAME, "model=autoencoder", "model.params.epochs=5")[0].scorer
    odd = ROWS.assign(noise=40)
    by_feature = contributions(scorer, odd)
    assert by_feature.sum(axis=0) == pytest.approx(scorer.margin(odd))
    assert {scorer.features[at].name for at in by_feature.argmax(axis=0)} == {"noise"}
