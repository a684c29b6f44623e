"""Whole nights on the public tables, against the counts that their publishers give."""

import csv
import gzip
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from tables import JAN, cleaned, library_probability, public, saved, table

from nightscore import pipelines
from nightscore.pipelines import IngestOptions, InputError, Roles, load_task, run_night
from nightscore.pipelines.ingest.hmda import MODIFIED_LAR
from nightscore.pipelines.task.choices import MITIGATIONS

TAIWAN = "taiwan_default/UCI_Credit_Card.csv.gz"
ULB = "ulb_card_fraud/creditcard.csv.gz"
BORROWERS = "give_me_some_credit/cs-training.csv.gz"
DERIVED = ["derived_race", "derived_ethnicity", "derived_sex"]


def night(task, paths, warehouse, records, adverse):
    """Run a night, check its counts and probabilities, and return records with their scores."""
    task = load_task(task)
    summary = run_night(task, paths, warehouse, IngestOptions(JAN))
    stored, scores = (table(warehouse, name, task.name) for name in ("records", "scores"))
    rows = stored.merge(scores, on=["batch_date", *task.record_key], validate="one_to_one")
    assert (len(stored), len(scores), len(rows), rows.label.sum()) == (*[records] * 3, adverse)
    assert summary.ingest.rejects == len(table(warehouse, "rejects", task.name)) == 0
    expected = library_probability(table(warehouse, "models", task.name).iloc[0], rows)
    np.testing.assert_allclose(rows.probability, expected, atol=1e-6, rtol=0)
    return rows


def held_out_auc(rows):
    unseen = rows[~rows.seen_in_training & rows.label.notna()]
    return roc_auc_score(unseen.label, unseen.probability)


@pytest.mark.slow
def test_ulb(warehouse):
    rows = night("ulb_card_fraud", [public(ULB)], warehouse, 284_807, 492)
    assert rows.amount.sum() == pytest.approx(25_162_590.01, abs=0.005)
    last = rows.sort_values("source_row")[-(len(rows) // 5) :]
    assert not last.seen_in_training.any()
    assert roc_auc_score(last.label, last.probability) >= 0.97


@pytest.mark.slow
def test_taiwan(warehouse):
    rows = night("taiwan_default", [public(TAIWAN)], warehouse, 30_000, 6636)
    assert held_out_auc(rows) >= 0.77
    assert not {"sex", "age", "age_band", "marriage"} & {*load_task("taiwan_default").feature_names}
    assert set(table(warehouse, "audits", "taiwan_default").attribute) == {"sex", "age", "marriage"}


def test_the_three_forms_of_the_taiwan_file_give_the_same_records():
    task, export = load_task("taiwan_default"), "taiwan_default/default_of_credit_card_clients"
    first = cleaned(task, public(TAIWAN))
    assert len(first.records) == 30_000
    for form in f"{export}.csv.gz", f"{export}.xls.gz":
        assert cleaned(task, public(form)) == first


@pytest.mark.slow
def test_hmda(warehouse):
    rows = night("hmda", [public("hmda")], warehouse, 15_674, 1424)
    assert rows.label.count() == 11_893
    assert 0.78 <= held_out_auc(rows) <= 0.90
    audits = table(warehouse, "audits", "hmda").query("attribute == 'derived_race'")
    audits = audits.set_index(["subject", "group_name", "metric"])
    black = "Black or African American"
    for group, denied, applicants in ("White", 701, 6871), (black, 166, 776):
        rate = audits.loc["observed", group, "favourable_rate"]
        assert (rate.n, rate.value) == (applicants, pytest.approx(1 - denied / applicants))
    assert round(audits.value["observed", black, "disparate_impact"], 4) == 0.8754
    assert audits.n["model", :, "favourable_rate"].sum() == 15_674 - 1816  # purchased
    unknown_tracts = rows[rows.census_tract.isna()].filter(regex="^tract_")
    assert (unknown_tracts.shape, unknown_tracts.count().sum()) == ((33, 6), 0)
    assert rows.tract_owner_occupied_units.min() == 0
    assert audits.status["observed", black, "adverse_rate_ratio"] == "fail"
    leaky = load_task("hmda", ["features=[income, interest_rate, denial_reason_1]"])
    with pytest.raises(
        InputError, match=r'by "interest_rate", by being missing .*; "denial_reason_1"'
    ):
        pipelines.train_model(leaky, warehouse)


@pytest.mark.slow
def test_every_hmda_layout_gives_the_same_groups_and_audit(tmp_path):
    files = sorted(public("hmda").glob("ny_*"))
    browser = pd.concat(pd.read_csv(file, dtype=str, keep_default_na=False) for file in files)
    snapshot = browser.rename(columns=lambda name: name.replace("-", "_"))
    snapshot = snapshot.rename(columns={"loan_to_value_ratio": "combined_loan_to_value_ratio"})
    modified = snapshot.rename(
        columns=lambda name: name.replace("score_type", "scoring_model").replace("nonam", "non_am")
    )[list(MODIFIED_LAR)]
    layouts = {
        "browser.csv": browser.to_csv(index=False),
        "snapshot.txt": snapshot.to_csv(index=False, sep="|"),
        "modified.csv": modified.to_csv(index=False),
        "modified.txt": modified.to_csv(index=False, header=False, sep="|"),
    }
    audits = []
    for name, content in layouts.items():
        warehouse = tmp_path / f"of_{name}"
        rows = night("hmda", [saved(content, tmp_path / name)], warehouse, 15_674, 1424)
        assert (
            rows.sort_values("source_row")[DERIVED].values.tolist()
            == browser[DERIVED].values.tolist()
        )
        audit = table(warehouse, "audits", "hmda", ["subject", "attribute", "group_name", "metric"])
        audits.append(audit.drop(columns=["run_id", "ingest_id"]))
    assert all(audit.equals(audits[0]) for audit in audits)


@pytest.mark.parametrize(
    ("name", "rows", "denied"),
    [("browser_2019_resaved_100.csv", 100, 16), ("modified_lar_2025_5rows.txt", 5, 1)],
)
def test_other_hmda_layouts_load(name, rows, denied):
    read = cleaned(load_task("hmda"), public("hmda", "other_layouts", name))
    assert (len(read.records), read.rejects) == (rows, [])
    assert sum(record["label"] == 1 for record in read.records) == denied
    tracts = [record for record in read.records if record["census_tract"] and record["county_code"]]
    assert {
        (len(r["census_tract"]), r["census_tract"][:5] == r["county_code"]) for r in tracts
    } == {(11, True)}


@pytest.mark.parametrize(
    "name", ["legacy_2017_labels_resaved_1000.csv", "legacy_2017_il_51col.csv.gz"]
)
def test_hmda_from_before_2018_is_refused_by_name(name):
    with pytest.raises(InputError, match="legacy HMDA layout of 2007 to 2017"):
        cleaned(load_task("hmda"), public("hmda", "other_layouts", name))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "path", "records", "adverse"),
    [
        ("german_credit", "german_credit/german.data", 1000, 300),
        ("give_me_some_credit", BORROWERS, 150_000, 10_026),
        ("kdd2009_churn", "kdd2009_churn/orange_subset.data.gz", 7344, 3672),
    ],
)
def test_the_other_shipped_tasks(task, path, records, adverse, warehouse):
    assert held_out_auc(night(task, [public(path)], warehouse, records, adverse)) > 0.7


@pytest.mark.slow
def test_card_applicants_with_the_manuals_query_for_their_labels(warehouse, tmp_path, monkeypatch):
    task, folder = load_task("credit_card_approval"), public("credit_card_approval")
    applications = folder / "application_record.csv.gz"
    ingest = pipelines.ingest_files(task, [applications], warehouse)
    assert (ingest.rows_read, ingest.rejects) == (438_557, 47)
    manual = (Path(__file__).parents[1] / "docs" / "data-sets.md").read_text()
    monkeypatch.chdir(tmp_path)
    saved(
        gzip.decompress((folder / "credit_record.csv.gz").read_bytes()), Path("credit_record.csv")
    )
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], {})
    with Path("labels.csv").open() as labels:
        assert sum(1 for _ in csv.reader(labels)) - 1 == 45_985
    summary = pipelines.ingest_labels(task, ["labels.csv"], warehouse)
    assert (summary.labels, summary.unmatched) == (36_457, 45_985 - 36_457)
    assert table(warehouse, "labels", task.name).label.sum() == 616
    assert run_night(task, [applications], warehouse).score.scores == 438_510
    records, scores = (table(warehouse, name, task.name) for name in ("records", "scores"))
    assert records.merge(scores, on="id").groupby("profile").seen_in_training.nunique().max() == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "label", "records", "adverse", "auc"),
    [
        (TAIWAN, "default.payment.next.month", 30_000, 6636, 0.76),
        (BORROWERS, "SeriousDlqin2yrs", 150_000, 10_026, 0.85),
        (ULB, "Class", 284_807, 492, 0.95),
    ],
)
def test_init_then_nightly_unedited(path, label, records, adverse, auc, warehouse, tmp_path):
    draft = pipelines.draft_task(public(path), Roles(label), tmp_path / "own.yaml")
    assert held_out_auc(night(draft.file, [public(path)], warehouse, records, adverse)) > auc


@pytest.fixture(
    scope="module", params=[("taiwan_default", TAIWAN), ("hmda", "hmda")], ids=lambda p: p[0]
)
def ingested_table(request, tmp_path_factory):
    (name, path), warehouse = request.param, tmp_path_factory.mktemp("mitigated")
    pipelines.ingest_files(load_task(name), [public(path)], warehouse, IngestOptions(JAN))
    return name, public(path), warehouse


@pytest.mark.slow
@pytest.mark.parametrize("mitigation", list(MITIGATIONS)[1:])
def test_each_mitigation_runs_a_night(mitigation, ingested_table, spark, warehouse):
    name, path, ingested = ingested_table
    shutil.copytree(ingested, warehouse)
    quick = "model.params={max_depth: 3, learning_rate: 0.1}", "audit.controls=[]"
    task = load_task(
        name, [f"mitigation.name={mitigation}", "mitigation.group_at_decision=true", *quick]
    )
    summary = run_night(task, [path], warehouse, IngestOptions(JAN))
    records, scores = (
        table(warehouse, own, name, task.record_key) for own in ("records", "scores")
    )
    assert 0.02 < scores.flag.mean() < 0.5
    assert scores.reasons.notna().equals(scores.flag == 1)
    if MITIGATIONS[mitigation].params.needs_group:
        sides = [task.protected[task.mitigation.attribute], *task.mitigation.groups]
        group = records[task.group_column(task.mitigation.attribute)]
        assert summary.score.without_group == (~group.isin(sides)).sum()
        assert summary.train.model.group_at_decision == task.mitigation.attribute
    stored = spark.read.format("delta").load(str(warehouse / name / "records"))
    unexplained = load_task(name, ["reasons.count=0"])
    again = pipelines.score_frame(unexplained, stored.repartition(3), warehouse)
    again = again.select(*task.record_key, "flag").toPandas().sort_values([*task.record_key])
    assert again.flag.tolist() == scores.flag.tolist()


REBALANCED = """
folds: 1
set:
  model: {params: {max_depth: 3, learning_rate: 0.1, early_stopping_rounds: 20}}
recipes:
  smote: {imbalance: smote}
  undersampling: {imbalance: random_under}
  class weight: {imbalance: class_weight}
  asymmetric loss: {model: {name: neural_network, params: {loss: asymmetric, epochs: 5}}}
  focal loss: {model: {name: neural_network, params: {loss: focal, epochs: 5}}}
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "path"), [("taiwan_default", TAIWAN), ("give_me_some_credit", BORROWERS)]
)
def test_probabilities_stay_the_populations_after_rebalancing(name, path, warehouse, tmp_path):
    pipelines.ingest_files(load_task(name), [public(path)], warehouse)
    study = saved(REBALANCED, tmp_path / "rebalanced.yaml")
    for standing in pipelines.compare_recipes(load_task(name), warehouse, study).leaderboard:
        mean, rate = (standing.metrics[own].value for own in ("mean_probability", "adverse_rate"))
        assert mean == pytest.approx(rate, rel=0.1), standing.recipe
