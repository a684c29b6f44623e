import numpy as np
import pandas as pd
import pytest
from aif360.datasets import BinaryLabelDataset
from aif360.metrics import ClassificationMetric
from fairlearn.metrics import MetricFrame, selection_rate, true_positive_rate
from sklearn.metrics import roc_auc_score
from statsmodels.formula.api import logit
from tables import FEB, JAN, LOANS, MAR, ingested, library_probability, loans, saved, table, task_of

from nightscore.pipelines import (
    GateError,
    InputError,
    audit_batch,
    promote_model,
    run_night,
    score_batch,
    train_model,
)


def aif360_metric(rows, group):
    def dataset(outcome):
        frame = pd.DataFrame({"g": rows.sex.map({"male": 1, group: 0}).fillna(2), "y": outcome})
        names = {"label_names": ["y"], "protected_attribute_names": ["g"]}
        return BinaryLabelDataset(favorable_label=0, unfavorable_label=1, df=frame, **names)

    return ClassificationMetric(dataset(rows.label), dataset(rows.flag), [{"g": 0}], [{"g": 1}])


def test_figures_equal_fairlearns_and_aif360s(warehouse, tmp_path):
    frame = loans(4000)
    frame.loc[frame.sex == "female", "income"] -= 20
    summary = run_night(task_of(), [saved(frame, tmp_path / "a.csv")], warehouse).audit
    rows = table(warehouse, "records").merge(table(warehouse, "scores"), on="id")
    rows = rows.fillna({"sex": "unknown"})
    unseen = rows[~rows.seen_in_training]
    audits = table(warehouse, "audits").set_index(["subject", "metric", "group_name"]).sort_index()

    def fairlearn(metric, rows, outcome):
        favourable = {"y_true": 1 - rows.label, "y_pred": 1 - rows[outcome]}
        return MetricFrame(metrics=metric, sensitive_features=rows.sex, **favourable).by_group

    for subject, outcome in ("model", "flag"), ("observed", "label"):
        ours = audits.loc[subject, "favourable_rate"]
        assert ours.value.to_dict() == pytest.approx(
            fairlearn(selection_rate, rows, outcome).to_dict()
        )
        assert ours.n.sum() == len(frame)
    recalled = fairlearn(true_positive_rate, unseen, "flag")
    for group in "female", "unknown":
        ours, theirs = audits.value["model", :, group], aif360_metric(rows, group)
        assert ours.disparate_impact == pytest.approx(theirs.disparate_impact())
        assert ours.statistical_parity_difference == pytest.approx(
            theirs.statistical_parity_difference()
        )
        opportunity = aif360_metric(unseen, group).equal_opportunity_difference()
        assert ours.equal_opportunity_difference == pytest.approx(opportunity)
        assert opportunity == pytest.approx(recalled[group] - recalled["male"])
        theirs, own = aif360_metric(unseen, group), unseen[unseen.sex == group]
        assert ours.equalized_odds_difference == pytest.approx(theirs.equalized_odds_difference())
        # What aif360 calls positive is favourable, and here it is a flag.
        assert ours.false_positive_rate == pytest.approx(theirs.false_negative_rate(False))
        assert ours.false_negative_rate == pytest.approx(theirs.false_positive_rate(False))
        gaps = abs(ours.statistical_parity_difference) + abs(opportunity)
        assert ours.responsibility_score == pytest.approx(theirs.accuracy() - 2 * gaps)
        assert ours.observed_to_expected == pytest.approx(own.label.sum() / own.probability.sum())
        band = own[own.probability.between(0.2, 0.5)]
        assert ours["observed_to_expected:0.2-0.5"] == pytest.approx(
            band.label.sum() / band.probability.sum()
        )
        means = rows.groupby("sex").probability.mean()
        assert ours.standardized_mean_difference == pytest.approx(
            100 * (means[group] - means.male) / rows.probability.std()
        )
    assert audits.loc["observed"].status.isna().all()
    assert {finding.subject for finding in summary.findings} <= {"model"}


def test_lenders_decisions_are_audited_with_no_model(warehouse):
    sex = ["Male"] * 90 + ["MALE"] * 10 + ["Female"] * 50 + ["Female"] * 5
    denied = [1] * 10 + [0] * 90 + [1] * 30 + [0] * 20 + [None] * 5
    task = task_of(LOANS, "kind=denial")
    ingested(task, loans(155).assign(sex=sex, defaulted=denied), warehouse)
    (finding,) = (f for f in audit_batch(task, warehouse).findings if "impact" in f.metric)
    assert (finding.group_name, finding.reference_group, finding.n) == ("Female", "Male", 50)
    assert (finding.metric, finding.value) == ("disparate_impact", pytest.approx(0.4 / 0.9))

    summary = audit_batch(task_of(LOANS, "kind=denial", "protected.sex=mail"), warehouse)
    assert 'no record is in the reference group "mail"' in summary.notes[0]
    against_nobody = table(warehouse, "audits").query("reference_group == 'mail'")
    assert set(against_nobody.status.dropna()) == {"insufficient_data"}
    assert {(f.group_name, f.reference_group) for f in summary.findings} == {("Female", "Male")}
    with pytest.raises(InputError, match="nothing can be audited"):
        audit_batch(task_of(LOANS, "audit.where=label IS NULL"), warehouse)
    assert "has no audit" in audit_batch(task_of(LOANS, "protected={}"), warehouse).notes[0]


def test_segments_intersections_ranges_and_what_each_replaces(warehouse):
    task = task_of(LOANS, "protected.purpose=car", "audit.intersections=[[sex, purpose]]")
    frames = {JAN: loans(), FEB: loans(seed=1), MAR: loans(seed=2)}
    for day, frame in frames.items():
        ingested(task, frame, warehouse, day)
        if day != MAR:
            train_model(task, warehouse, promote=True)
            score_batch(task, warehouse)
    audit_batch(task, warehouse, FEB)
    for _ in range(2):
        audit_batch(task, warehouse, FEB, by=["Branch"])
    assert audit_batch(task, warehouse, first_day=JAN).model_versions == [1, 2]
    rates = table(warehouse, "audits").query("metric == 'favourable_rate'")

    of_branch = rates.query("segmenting == 'branch' and subject == 'observed'")
    of_branch = of_branch.set_index(["attribute", "segment", "group_name"])
    rows = (
        frames[FEB]
        .astype({"branch": "string"})
        .fillna(dict.fromkeys(["branch", "sex", "purpose"], "unknown"))
    )
    expected = (
        1
        - rows.groupby(["branch=" + rows.branch, rows.sex + " & " + rows.purpose]).defaulted.mean()
    )
    assert of_branch.value["sex & purpose"].to_dict() == pytest.approx(expected.to_dict())
    assert set(of_branch.reference_group["sex & purpose"]) == {"male & car"}

    sizes = rates.query("attribute == 'sex'").fillna({"model_version": 0})
    assert sizes.groupby(
        ["first_date", "batch_date", "segmenting", "model_version"]
    ).n.sum().to_dict() == {
        **{(FEB, FEB, by, version): 1500 for by in ("all", "branch") for version in (0, 2)},
        **{(JAN, MAR, "all", version): n for version, n in enumerate([4500, 1500, 1500])},
    }
    with pytest.raises(InputError, match='nearest is "branch"'):
        audit_batch(task, warehouse, by=["brnch"])


def test_controls_proxies_and_counterfactuals(warehouse, tmp_path):
    frame = loans(6000).dropna(subset=["sex", "income"])
    frame = frame.assign(amount=frame.amount * np.where(frame.sex == "female", 4, 1))
    frame.loc[frame.sex == "female", "income"] -= 8
    settings = "audit={controls: [income, purpose], proxies: true}", "features.allow_protected=sex"
    task = task_of(LOANS, *settings)
    run_night(task, [saved(frame, tmp_path / "a.csv")], warehouse)
    found = (
        table(warehouse, "audits").query("group_name == 'female'").set_index(["metric", "subject"])
    )

    rows = frame.fillna({"purpose": "none"}).assign(repaid=1 - frame.defaulted)
    fit = logit("repaid ~ I(sex == 'female') + income + C(purpose)", rows).fit(disp=0)
    term, ours = "I(sex == 'female')[T.True]", found.loc["controlled_odds_ratio", "observed"]
    expected = *np.exp([fit.params[term], *fit.conf_int().loc[term]]), fit.pvalues[term]
    assert (ours.value, ours.ci_low, ours.ci_high, ours.p_value) == pytest.approx(
        expected, rel=1e-4
    )

    value = found.value.droplevel("subject")
    assert value["proxy_auc:amount"] == pytest.approx(
        roc_auc_score(frame.sex == "female", frame.amount), abs=0.015
    )
    assert value["proxy_auc:branch"] == pytest.approx(0.5, abs=0.03)
    assert value["proxy_auc"] == value["proxy_auc:sex"] == 1

    women = table(warehouse, "records").query("sex == 'female'")
    model = table(warehouse, "models").iloc[0]

    def unchanged(**changes):
        flags = (
            library_probability(model, rows) >= model.threshold
            for rows in (women, women.assign(**changes))
        )
        return np.equal(*flags).mean()

    assert value["unchanged_by_group"] == pytest.approx(unchanged(sex="male"))
    as_men = unchanged(sex="male", income=women.income + 8, amount=women.amount / 4)
    assert value["unchanged_by_group_and_features"] == pytest.approx(as_men, abs=0.02)
    assert abs(as_men - value["unchanged_by_group"]) > 0.1


def test_a_failed_audit_breaches_the_gate_and_blocks_a_promotion(warehouse, tmp_path):
    frame, gated = loans(3000), task_of(LOANS, "gates.audit=true")
    frame.loc[frame.sex == "female", "income"] -= 25
    frame["defaulted"] |= (frame.income < 20) & (frame.index % 4 > 0)
    assert run_night(gated, [saved(frame, tmp_path / "a.csv")], warehouse).audit.breaches
    second = train_model(gated, warehouse, promote=True)
    assert "whose sex is “female” got the favourable decision" in second.breaches[0]
    assert not second.model.is_champion
    with pytest.raises(GateError, match="Model 2 was not promoted"):
        promote_model(gated, 2, warehouse)
    lenient = (
        "gates.audit=true",
        "audit={min_disparate_impact: 0.01, max_difference: null, max_flag_ratio: 100}",
    )
    assert promote_model(task_of(LOANS, *lenient), 2, warehouse).is_champion
