import pandas as pd
import pytest
from aif360.datasets import BinaryLabelDataset
from aif360.metrics import ClassificationMetric
from fairlearn.metrics import MetricFrame, selection_rate, true_positive_rate
from tables import LOANS, ingested, loans, saved, table, task_of

from nightscore.pipelines import InputError, audit_batch, run_night

pytestmark = pytest.mark.usefixtures("spark")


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
    assert audits.loc["observed"].status.isna().all()
    assert {finding.subject for finding in summary.findings} <= {"model"}


def test_lenders_decisions_are_audited_with_no_model(warehouse):
    sex = ["Male"] * 90 + ["MALE"] * 10 + ["Female"] * 50 + ["Female"] * 5
    denied = [1] * 10 + [0] * 90 + [1] * 30 + [0] * 20 + [None] * 5
    task = task_of(LOANS, "kind=denial")
    ingested(task, loans(155).assign(sex=sex, defaulted=denied), warehouse)
    finding = audit_batch(task, warehouse).findings[0]
    assert (finding.group_name, finding.reference_group, finding.n) == ("Female", "Male", 50)
    assert (finding.metric, finding.value) == ("disparate_impact", pytest.approx(0.4 / 0.9))

    summary = audit_batch(task_of(LOANS, "kind=denial", "protected.sex=mail"), warehouse)
    assert 'no record is in the reference group "mail"' in summary.notes[0]
    assert set(table(warehouse, "audits").status.dropna()) == {"insufficient_data"}
    with pytest.raises(InputError, match="nothing can be audited"):
        audit_batch(task_of(LOANS, "audit.where=label IS NULL"), warehouse)
    assert "has no audit" in audit_batch(task_of(LOANS, "protected={}"), warehouse).notes[0]
