"""`fitted` refuses a scorer whose margins or chances differ from its library's on test rows."""

import os
import sys
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from aif360.datasets import BinaryLabelDataset
from recipes import as_sent, fitted
from scipy.optimize import minimize
from sklearn.metrics import roc_auc_score
from tables import loans

from nightscore.pipelines import InputError
from nightscore.pipelines.stats.matrix import Matrix
from nightscore.pipelines.stats.quantiles import quantile_map
from nightscore.pipelines.task.choices import MITIGATIONS
from nightscore.pipelines.task.mitigation_params import (
    GerryFairParams,
    PrejudiceParams,
)
from nightscore.pipelines.train.mitigations import gerryfair, prejudice
from nightscore.pipelines.train.mitigations.unmitigated import AIF360_GROUPS, aif360, as_dataset
from nightscore.udfs.decisions import logistic
from nightscore.udfs.policy import Policy
from nightscore.udfs.scoring import results


def unequal(rows, seed):
    """Women earn less, and `noise` all but tells who they are."""
    frame, random = as_sent(loans(rows, seed)), np.random.default_rng(seed)
    is_female = frame.sex == "female"
    frame = frame.assign(income=frame.income - 9 * is_female, noise=frame.noise + 2 * is_female)
    risk = -1.5 - (frame.income.fillna(50) - 50) / 9 + (frame.purpose == "debt")
    return frame.assign(defaulted=(random.random(rows) < logistic(risk)).astype(int))


FRAME, FRESH = unequal(5000, 2), unequal(20_000, 3)
ALLOWED = "mitigation.group_at_decision=true", "features.exclude=twin"
FAST_PARAMS = {
    "adversarial_debiasing": "{steps: 150, learning_rate: 0.02}",
    "lfr": "{maxfun: 800, Az: 5}",
}


def mitigated(name, *more):
    params = f"mitigation.params={FAST_PARAMS.get(name, '{}')}"
    return fitted(FRAME, f"mitigation={name}", params, *ALLOWED, *more)[0]


def gap(scores, rows=FRESH):
    rates = scores.flag.groupby(rows.sex.to_numpy()).mean()
    return rates.female - rates.male


@pytest.fixture(scope="module")
def unmitigated():
    return mitigated("none").scorer.score(FRESH)


@pytest.mark.parametrize("name", list(MITIGATIONS)[1:])
def test_each_mitigation_narrows_the_gap_and_decides_by_the_row_alone(name, unmitigated):
    scorer = mitigated(name).scorer
    scores = scorer.score(FRESH)
    assert gap(unmitigated) > 0.15
    # That one evens out mean scores among each label, which may widen the gap in flags.
    if name != "calibrated_equalized_odds":
        assert abs(gap(scores)) < gap(unmitigated) - 0.03
    assert scores.probability.mean() == pytest.approx(FRESH.defaulted.mean(), rel=0.1)
    assert scores.flag.mean() == pytest.approx(scores.chance.mean(), abs=0.01)

    whole = results(scorer, Policy(), FRESH[:300])
    order = np.random.default_rng(0).permutation(300)
    assert results(scorer, Policy(), FRESH.iloc[order]) == whole.take(order)
    assert all(results(scorer, Policy(), FRESH[n : n + 1]) == whole[n : n + 1] for n in range(8))
    assert [bool(row["reasons"]) for row in whole.to_pylist()] == whole["flag"].to_pylist()

    reads_group = "sex" in [feature.name for feature in scorer.inputs]
    assert reads_group == MITIGATIONS[name].params.needs_group


@pytest.mark.parametrize(
    ("name", "override"), [("reject_option", "(group)"), ("equalized_odds", "(draw)")]
)
def test_an_overridden_decision_says_so_and_an_unknown_group_is_not_adjusted(
    name, override, unmitigated
):
    scorer = mitigated(name).scorer
    scores = results(scorer, Policy(), FRESH).to_pandas()
    first = scores.reasons.map(lambda reasons: reasons[0]["feature"], "ignore")
    assert first.isin(["(group)", "(draw)"]).equals(scores.flag > unmitigated.flag)
    assert (first == override).any()
    for group in None, "never seen":
        assert scorer.score(FRESH.assign(sex=group)).flag.equals(unmitigated.flag)


def test_equalized_odds_evens_out_both_error_rates(unmitigated):
    scores = mitigated("equalized_odds").scorer.score(FRESH)
    for label in 0, 1:
        rows = (FRESH.defaulted == label).to_numpy()
        assert abs(gap(scores[rows], FRESH[rows])) < 0.05 < gap(unmitigated[rows], FRESH[rows])


def test_calibrated_odds_flags_with_aif360s_chances():
    result = mitigated("calibrated_equalized_odds")
    scorer, held = result.scorer, result.learned.out_of_fold
    compared = held.rows.take(held.rows.group < 2)
    probability = scorer.calibration.probability(held.margin[held.rows.group < 2])
    library = aif360("algorithms.postprocessing").CalibratedEqOddsPostprocessing(**AIF360_GROUPS)
    library.fit(as_dataset(compared), as_dataset(compared, probability))
    rows = FRESH.dropna(subset="sex")[:200]
    scores = scorer.score(rows)
    copies = Matrix.of(np.zeros(400 * 200), np.arange(400 * 200) % 2)
    copies = replace(copies, group=np.tile(rows.sex == "female", 400).astype(int))
    library.seed, threshold = 0, 1 - scorer.cutoff.threshold
    drawn = library.predict(as_dataset(copies, np.tile(scores.probability, 400)), threshold)
    assert scores.chance.between(0.01, 0.99).any()
    assert 1 - drawn.labels.reshape(400, 200).mean(axis=0) == pytest.approx(scores.chance, abs=0.1)


@pytest.mark.slow
def test_fair_boosting_meets_either_limit_with_one_forest_and_as_many_flags(
    unmitigated, monkeypatch
):
    def impact(scores):
        passed = 1 - scores.flag.groupby(FRESH.sex.to_numpy()).mean()
        return passed.female / passed.male

    goal = "mitigation=fair_boosting", "mitigation.params.min_disparate_impact=0.9", *ALLOWED
    # One table of this size fixes the impact only to about 0.03, and the flag rate to 0.01.
    frames = FRAME, unequal(5000, 4), unequal(5000, 5)
    scorers = [fitted(frame, *goal)[0].scorer for frame in frames]
    scorer, scores = scorers[0], [scorer.score(FRESH) for scorer in scorers]
    baselines = [fitted(frame, *ALLOWED)[0].scorer.score(FRESH) for frame in frames]
    assert impact(unmitigated) < 0.8
    assert np.mean([*map(impact, scores)]) == pytest.approx(0.91, abs=0.04)
    assert pd.concat(scores).flag.mean() == pytest.approx(
        pd.concat(baselines).flag.mean(), abs=0.015
    )
    assert type(scorer.model).__name__ == "Forest"
    assert (scorer.group_pair, scorer.random_draw) == (None, None)
    cheap = mitigated("fair_boosting", "mitigation.params.max_auc_loss=0.003")
    aucs = [
        roc_auc_score(FRESH.defaulted, p)
        for p in (unmitigated.probability, cheap.scorer.probability(FRESH))
    ]
    assert 0 < aucs[0] - aucs[1] < 0.006
    monkeypatch.setattr("nightscore.pipelines.train.mitigations.fair_boosting.FIRST_STRENGTH", 1e-4)
    with pytest.raises(InputError, match=r"at best, and not 0\.9"):
        mitigated("fair_boosting", "mitigation.params.min_disparate_impact=0.9")


def test_constant_decisions_and_a_group_that_is_not_there_are_refused():
    with pytest.raises(InputError, match="every record gets the same decision"):
        mitigated("reweighing", "decision.threshold=0.9999")
    with pytest.raises(InputError, match=r'"femal" has 0 fit rows.*nearest is "female"'):
        mitigated("reweighing", "mitigation.groups=femal")


@pytest.mark.parametrize("model", ["logistic_regression", "decision_tree"])
def test_a_reduction_takes_any_model(model, unmitigated):
    assert (
        abs(gap(mitigated("exponentiated_gradient", f"model={model}").scorer.score(FRESH))) < 0.07
    )


def small_table():
    random = np.random.default_rng(0)
    group = random.integers(0, 2, 600)
    values = random.normal(size=(600, 2)) + group[:, None] * [1, 0.5]
    label = (random.random(600) < logistic(values @ [1.5, -1] - 0.5)).astype(int)
    frame = pd.DataFrame({"a": values[:, 0], "b": values[:, 1], "group": group, "label": label})
    dataset = BinaryLabelDataset(
        df=frame, label_names=["label"], protected_attribute_names=["group"]
    )
    return replace(Matrix.of(values, label), group=group), dataset


def test_the_prejudice_remover_minimises_aif360s_own_loss(monkeypatch):
    library = aif360("algorithms.inprocessing")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    rows, dataset = small_table()
    values = np.column_stack([rows.values, np.ones(len(rows))])
    unpenalised = prejudice.coefficients(rows, PrejudiceParams(eta=0))[rows.group]
    theirs = library.PrejudiceRemover(eta=0).fit(dataset).predict(dataset).scores[:, 0]
    assert logistic((values * unpenalised).sum(axis=1)) == pytest.approx(theirs, abs=1e-3)
    # With a penalty, its gradient is not its loss's, and it stops short. So search without that.
    monkeypatch.syspath_prepend(Path(library.__file__).with_name("kamfadm-2012ecmlpkdd"))
    stopped = import_module("fadm.lr.pr").LRwPRType4(eta=5)
    stopped.fit(dataset.features, rows.label)
    best = minimize(stopped.loss, stopped.coef_, (values, rows.label, rows.group))
    assert prejudice.coefficients(rows, PrejudiceParams(eta=5)).ravel() == pytest.approx(
        best.x, abs=1e-3
    )


def test_the_game_is_aif360s_but_for_the_fault_in_its_auditor():
    rows, dataset = small_table()
    library = aif360("algorithms.inprocessing.gerryfair_classifier")
    params = GerryFairParams()
    theirs = library.GerryFairClassifier(**params.model_dump()).fit(dataset, False)
    with_group = replace(rows, values=dataset.features)

    def chances(*update):
        rules = gerryfair.play(with_group, params, *update)
        return np.mean([rule.predict(dataset.features) for rule in rules], axis=0)

    def false_alarm_gap(chance):
        return np.ptp(
            [chance[(rows.label == 0) & (rows.group == group)].mean() for group in (0, 1)]
        )

    faulty = chances(library.Auditor.update_costs)
    assert faulty == pytest.approx(theirs.predict(dataset, threshold=False).labels[:, 0])
    assert false_alarm_gap(chances()) < false_alarm_gap(faulty) / 2


def test_the_repair_equals_aif360s():
    rows, dataset = small_table()
    theirs = aif360("algorithms.preprocessing").DisparateImpactRemover().fit_transform(dataset)
    groups = [rows.values[rows.group == group] for group in (0, 1)]
    for group, values in enumerate(groups):
        ours = quantile_map(values, groups, np.arange(2), np.minimum).apply(values.T).T
        # Each rounds to its own grid of quantiles.
        assert np.abs(ours - theirs.features[rows.group == group, :2]).mean() < 0.02
