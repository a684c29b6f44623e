import json
import shutil
from pathlib import Path

import pytest
from policy import PLAIN, POLICY, TONIGHT, WITH_POLICY, by_policy, scored, trained
from tables import FEB, JAN, LOANS, ingested, saved, table, task_of

from nightscore import pipelines
from nightscore.pipelines import InputError


@pytest.mark.parametrize("most_rows", [10_000, 1000])
@pytest.mark.parametrize("decision", ["{flag_rate: 0.1}", "{by_cost: true, review_cost: 500}"])
def test_a_revision_is_what_training_with_its_policy_gives(warehouse, most_rows, decision):
    before = task_of(LOANS, f"train.max_rows={most_rows}")
    rules = "decision.rules=[{name: big, when: amount > 15000, flag: true}]"
    after = task_of(LOANS, f"train.max_rows={most_rows}", f"decision={decision}", rules)
    trained(warehouse, before)
    revised = pipelines.revise_model(after, warehouse).model
    anew = pipelines.train_model(after, warehouse, night=JAN).model
    assert (revised.revised_from, revised.is_champion) == (1, False)
    assert (revised.threshold, revised.metrics) == (anew.threshold, anew.metrics)
    _, ours, theirs = table(warehouse, "models", order=["model_version"]).itertuples()
    assert ours.baseline == theirs.baseline
    assert json.loads(ours.group_counts)["flagged"] == json.loads(theirs.group_counts)["flagged"]


def test_metrics_judge_the_final_decision_and_a_revision_rolls_back(warehouse):
    first = trained(warehouse)
    gated = task_of(LOANS + POLICY, "gates.quality=true")
    assert "`revise` applies it" in pipelines.score_batch(gated, warehouse).notes[0]
    revised = pipelines.revise_model(gated, warehouse, promote=True)
    assert revised.model.is_champion
    assert revised.model.metrics["roc_auc"] == first.metrics["roc_auc"]
    assert not pipelines.score_batch(gated, warehouse, JAN).notes
    tested = scored(warehouse, day=JAN).query("not seen_in_training")
    assert revised.model.metrics["flag_rate"] == pytest.approx(by_policy(tested).mean())
    assert set(scored(warehouse).model_version) == {1}
    pipelines.promote_model(gated, 1, warehouse)
    assert pipelines.score_batch(gated, warehouse, JAN, rescore=True).model_version == 1


def test_without_its_test_rows_it_is_not_evaluated_and_is_still_monitored(warehouse):
    first = trained(warehouse)
    ingested(PLAIN, TONIGHT[:50].assign(id=range(50)), warehouse, JAN, replace=True)
    revised = pipelines.revise_model(WITH_POLICY, warehouse, promote=True)
    assert (revised.model.metrics, revised.model.threshold) == ({}, 0.3)
    assert "not evaluated" in revised.notes[-1]
    pipelines.score_batch(WITH_POLICY, warehouse, FEB)
    pipelines.monitor_batch(WITH_POLICY, warehouse, FEB)
    readings = table(warehouse, "monitors").set_index("metric")
    assert readings.baseline["roc_auc"] == first.metrics["roc_auc"]
    baseline = json.loads(table(warehouse, "models", order=["model_version"]).baseline[1])
    assert baseline["flags"][1] == scored(warehouse).flag.sum()
    assert "not evaluated" in Path(pipelines.write_report(WITH_POLICY, warehouse).file).read_text()


def test_a_cut_off_that_a_mitigation_fitted_is_not_revised(warehouse):
    fair = "mitigation={name: equalized_odds, group_at_decision: true}"
    first = trained(warehouse, task_of(LOANS, fair))
    reworded = pipelines.revise_model(task_of(LOANS, fair, "decision.grades={A: 1}"), warehouse)
    assert reworded.model.metrics == first.metrics
    with pytest.raises(InputError, match="only `train` can change it"):
        pipelines.revise_model(task_of(LOANS, fair, "decision.threshold=0.1"), warehouse)


def test_an_archive_carries_rules_and_lists_but_no_erased_person(warehouse, tmp_path):
    trained(warehouse)
    production = shutil.copytree(warehouse, tmp_path / "production")
    erased, kept = TONIGHT.id[:2]
    blocked = saved(f"{erased}\n{kept}\n", tmp_path / "blocked.txt")
    task = task_of(LOANS, f"decision.rules=[{{name: it, column: id, in: {blocked}, flag: true}}]")
    pipelines.revise_model(task, warehouse, promote=True)
    pipelines.export_model(task, tmp_path / "model.zip", warehouse)
    blocked.unlink()
    pipelines.erase_person(PLAIN, {"id": erased}, production)
    pipelines.import_model(PLAIN, tmp_path / "model.zip", production, promote=True)
    assert list(table(production, "rule_lists").value) == [str(kept)]
    pipelines.score_batch(PLAIN, production)
    assert list(scored(production).query("rule == 'it'").id) == [kept]
    by_rate = pipelines.revise_model(task_of(LOANS, "decision.flag_rate=0.1"), production).model
    assert by_rate.metrics["flag_rate"] == pytest.approx(0.1, abs=0.04)
