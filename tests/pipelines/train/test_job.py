import json
import math

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score
from tables import (
    FEB,
    JAN,
    LOANS,
    fingerprint,
    ingested,
    library_probability,
    loans,
    table,
    task_of,
)

from nightscore.pipelines import InputError, score_batch, train_model
from nightscore.pipelines.train.sample import quotas


def scored(task, warehouse):
    score_batch(task, warehouse, JAN)
    return table(warehouse, "records").merge(
        table(warehouse, "scores"), on=["batch_date", *task.record_key]
    )


@pytest.mark.parametrize(
    ("rows", "kept"),
    [((50, 5), (50, 5)), ((9000, 30), (70, 30)), ((30, 9000), (30, 70)), ((900, 800), (50, 50))],
)
def test_the_rare_label_is_kept_whole_where_it_fits(rows, kept):
    assert quotas(rows, 100) == kept


def test_stored_metrics_are_those_of_the_rows_not_seen(warehouse):
    task = task_of()
    ingested(task, loans(), warehouse)
    model = train_model(task, warehouse).model
    rows = scored(task, warehouse)
    unseen = rows[~rows.seen_in_training]
    assert model.split["method"] == "stratified"
    assert unseen.label.value_counts().to_dict() == {
        label: math.ceil(count / 5) for label, count in rows.label.value_counts().items()
    }
    assert model.metrics["roc_auc"] == pytest.approx(
        roc_auc_score(unseen.label, unseen.probability)
    )
    assert model.metrics["f1"] == pytest.approx(f1_score(unseen.label, unseen.flag))
    precision = average_precision_score(unseen.label, unseen.probability)
    assert model.metrics["average_precision"] == pytest.approx(precision)


def test_a_capped_sample_gives_one_model_with_population_probabilities(tmp_path):
    task, frame = task_of(LOANS, "train.max_rows=3000"), loans(30_000)
    frame = frame[(frame.defaulted == 0) | (frame.index % 10 == 0)]
    first, second = tmp_path / "first", tmp_path / "second"
    ingested(task, frame, first)
    shuffled = frame.sample(frac=1, random_state=0)[frame.columns[::-1]]
    ingested(task, shuffled[:9000], second, FEB)
    ingested(task, shuffled[9000:], second, FEB, append=True)
    card, _ = (train_model(task, warehouse).model for warehouse in (first, second))
    model, twin = (table(warehouse, "models").iloc[0] for warehouse in (first, second))
    assert (model.booster, model.threshold) == (twin.booster, twin.threshold)

    adverse = frame.defaulted.sum()
    assert card.sample["rates"] == [(3000 - adverse) / (len(frame) - adverse), 1]
    rows = scored(task, first)
    np.testing.assert_allclose(
        rows.probability, library_probability(model, rows), atol=1e-6, rtol=0
    )
    assert rows.probability.mean() == pytest.approx(rows.label.mean(), rel=0.1)
    assert rows.seen_in_training.mean() == pytest.approx(0.8, abs=0.03)


def test_a_split_by_time_tests_on_the_latest_rows_after_a_gap(warehouse):
    task = task_of(LOANS, "columns.day=date", "time=day", "train.gap_days=7")
    days = pd.Timestamp("2025-01-01") + pd.to_timedelta(np.arange(1500) % 100, "D")
    ingested(task, loans().assign(day=days), warehouse)
    model = train_model(task, warehouse).model
    rows = scored(task, warehouse)
    day = (pd.to_datetime(rows.day) - days.min()).dt.days
    assert (rows.seen_in_training == (day < 73)).all()
    last = rows[day >= 80]
    assert model.metrics["roc_auc"] == pytest.approx(roc_auc_score(last.label, last.probability))


@pytest.mark.parametrize(
    "roles", [["columns.person=text", "entity=person"], ["key=", "columns.id=text"]]
)
def test_one_persons_rows_stay_on_one_side(roles, warehouse):
    task, people = task_of(LOANS, *roles), loans(1200)
    frame = pd.concat([people] * 2).assign(person=lambda rows: rows.id, id=range(2400))
    ingested(task, frame, warehouse)
    train_model(task, warehouse)
    rows = scored(task, warehouse)
    sides = rows.groupby(rows.id.astype(int) % 1200).seen_in_training.nunique()
    assert (sides.max(), round(rows.seen_in_training.mean(), 1)) == (1, 0.8)


def test_batches_cleaned_by_another_definition_are_left_out(warehouse):
    changed = task_of(LOANS, "columns.income.missing=50")
    ingested(task_of(), loans(), warehouse)
    with pytest.raises(InputError, match=r"gave income its present definition\. Ingest them again"):
        train_model(changed, warehouse)
    ingested(changed, loans(seed=1), warehouse, FEB)
    summary = train_model(changed, warehouse)
    assert (list(summary.model.ingests), len(summary.notes)) == ([str(FEB)], 1)
    assert json.loads(table(warehouse, "models").task[0])["columns"]["income"]["missing"] == ["50"]


def test_what_cannot_be_trained_on_is_refused_and_changes_nothing(warehouse):
    ingested(task_of(), loans(), warehouse)
    before = fingerprint(warehouse)
    refusals = {
        "label = 0": "of one class",
        "false": "No record has a label",
        "label = 0 OR id % 1000 = 0": "split leaves the .* rows with one class or none",
        "incom > 0": "train.where: .*`incom`",
    }
    for where, message in refusals.items():
        with pytest.raises(InputError, match=message):
            train_model(task_of(LOANS, f"train.where={where}"), warehouse)
    assert fingerprint(warehouse) == before
