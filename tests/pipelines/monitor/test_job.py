"""Nights of loans whose defaults are reported three days late, and whose world changes."""

from datetime import timedelta

import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score
from tables import JAN, LOANS, loans, saved, table, task_of

from nightscore.pipelines import (
    GateError,
    IngestOptions,
    batch_status,
    ingest_labels,
    list_models,
    promote_model,
    run_night,
    train_model,
)

DELAY = 3


def simulated(task, warehouse, nights, shift_on):
    """Night 1 brings a labelled history. From the shift on, high incomes are the risky ones."""
    frames, summaries = {}, {}
    for night in range(1, nights + 1):
        day, frame = JAN + timedelta(night - 1), loans(1500, seed=night)
        frame["id"] += 10_000 * night
        if night >= shift_on:
            frame["income"] = 120 - frame.income
        frames[night] = frame
        if night > DELAY + 1:
            late = saved(frames[night - DELAY][["id", "defaulted"]], warehouse.parent / "late.csv")
            ingest_labels(task, [late], warehouse, IngestOptions(day))
        path = saved(frame.drop(columns=["defaulted"] * (night > 1)), warehouse.parent / "new.csv")
        summaries[night] = run_night(task, [path], warehouse, IngestOptions(day))
    return frames, summaries


def loans_task(*settings):
    return task_of(LOANS, f"label.matures_after_days={DELAY}", "gates.monitors=true", *settings)


def test_a_shift_raises_an_alarm_and_a_better_challenger_takes_over(warehouse):
    task = loans_task("retrain.every_days=4", "train.window=1")
    frames, nights = simulated(task, warehouse, nights=5, shift_on=2)
    assert not nights[1].breaches
    assert any("values of income have moved" in alarm for alarm in nights[2].monitor.alarms)
    assert batch_status(task, warehouse, JAN + timedelta(1)).breaches
    assert [night for night, summary in nights.items() if summary.retrain] == [5]

    second = JAN + timedelta(1)
    assert nights[5].monitor.matured == [second]
    scores = table(warehouse, "scores").merge(frames[2], on="id")
    quality = table(warehouse, "monitors").query("kind == 'quality' and batch_date == @second")
    quality = quality.set_index("metric")
    for name, metric in ("roc_auc", roc_auc_score), ("average_precision", average_precision_score):
        assert quality.value[name] == pytest.approx(
            metric(scores.defaulted, scores.probability), abs=2e-4
        )
    assert quality.status["roc_auc"] == "fail"
    assert "observed" in set(table(warehouse, "audits").query("batch_date == @second").subject)

    challenger = nights[5].retrain.model
    assert (challenger.is_champion, list(challenger.ingests)) == (True, [str(second)])
    assert challenger.challenge["rows"] == challenger.sample["test"]
    assert challenger.challenge["roc_auc"]["interval"][0] > 0.2

    gated = loans_task("gates.quality=true", "train.window=1", "features=[amount]")
    assert "and the champion's" in train_model(gated, warehouse, promote=True).breaches[0]
    with pytest.raises(GateError):
        promote_model(gated, 3, warehouse)
    assert promote_model(gated, 1, warehouse).is_champion  # a rollback passes no gate


@pytest.mark.parametrize("narrowing", ["labels", "where"])
def test_records_unlike_those_learned_from_are_no_drift_if_they_were_always_there(
    warehouse, narrowing
):
    """As when only granted loans have an outcome."""
    task = task_of(LOANS, *["train.where=income > 60"] * (narrowing == "where"))
    for night in range(2):
        frame = loans(6000, seed=night)
        if narrowing == "labels":
            frame["defaulted"] = frame.defaulted.astype("Int64").where(frame.income > 60)
        path = saved(frame, warehouse.parent / "new.csv")
        summary = run_night(task, [path], warehouse, IngestOptions(JAN + timedelta(night)))
        assert not [alarm for alarm in summary.monitor.alarms if "ROC AUC" not in alarm]
    readings = table(warehouse, "monitors").query("subject == 'income' and metric == 'psi'")
    assert readings.value.min() == pytest.approx(0)


@pytest.mark.slow
def test_sixty_nights(warehouse):
    task = loans_task("retrain.every_days=14", "train.window=7")
    _, nights = simulated(task, warehouse, nights=60, shift_on=30)
    alarmed = [night for night, summary in nights.items() if summary.breaches]
    assert alarmed[0] == 30
    assert alarmed[-1] < 50
    (champion,) = (card for card in list_models(task, warehouse) if card.is_champion)
    assert min(champion.ingests) >= str(JAN + timedelta(29))
    aucs = table(warehouse, "monitors", order=["batch_date"]).query("metric == 'roc_auc'").value
    assert len(aucs) == 60 - DELAY
    assert aucs.iloc[-1] > 0.75 > 0.5 > aucs.iloc[30]
    assert table(warehouse, "batches").is_complete.tolist() == [True] * 60
    assert pd.unique(table(warehouse, "scores").groupby("batch_date").size()).tolist() == [1500]
