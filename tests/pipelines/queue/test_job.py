from datetime import timedelta

import pandas as pd
import pytest
from cards import FIRST
from tables import saved, table, task_of

from nightscore import pipelines
from nightscore.pipelines import IngestOptions
from nightscore.pipelines.queue.sheet import write_sheet
from nightscore.pipelines.workflows.demo.cards import card_payments

CARDS = """
kind: fraud
label: {column: is_fraud, adverse_only: true, matures_after_days: 1}
key: transaction_id
entity: card
time: time
amount: amount
columns: {transaction_id: integer, time: timestamp, card: text, category: category, amount: number}
queue: {size: 10, records: 2, quiet_days: 1}
model: {params: {n_estimators: 20, learning_rate: 0.3, max_depth: 3}}
"""
TASK, ROWS = task_of(CARDS), card_payments(FIRST, 33, 200, seed=3).drop(columns="charged_back_on")
DAYS = [FIRST + timedelta(days) for days in range(29, 33)]


def ranked(warehouse, day):
    rows = table(warehouse, "scores").query("batch_date == @day").merge(ROWS)
    totals = rows.groupby("card").expected_loss.sum()
    return totals.sort_values(ascending=False, kind="stable")[:10], rows


def test_a_queue_is_ranked_reviewed_and_measured(warehouse, tmp_path):
    def night(day):
        rows = ROWS[ROWS.time.dt.date == day].drop(columns="is_fraud")
        return pipelines.run_night(
            TASK, [saved(rows, tmp_path / f"{day}.csv")], warehouse, IngestOptions(day)
        )

    past = saved(ROWS[ROWS.time.dt.date < DAYS[0]], tmp_path / "past.csv")
    pipelines.ingest_files(TASK, [past], warehouse, IngestOptions(DAYS[0]))
    pipelines.train_model(TASK, warehouse)
    first = night(DAYS[1]).queue
    totals, rows = ranked(warehouse, DAYS[1])
    assert [entry["entity"] for entry in first.entries] == list(totals.index)
    assert [entry["expected_loss"] for entry in first.entries] == pytest.approx(list(totals))
    for entry in first.entries:
        own = rows[rows.card == entry["entity"]].nlargest(2, "expected_loss")
        assert [int(record["key"][0]) for record in entry["riskiest"]] == list(own.transaction_id)
        assert entry["reasons"][0]["feature"] in ("amount", "category")
    assert pipelines.review_queue(TASK, warehouse) == first

    # Reviewers confirm the first three cards, and a chargeback comes for one that was not queued.
    write_sheet(TASK, first, sheet := tmp_path / "verdicts.csv")
    verdicts = pd.read_csv(sheet).assign(is_fraud=lambda own: (own.queue_rank <= 3).astype(int))
    tonight = (
        ROWS[ROWS.time.dt.date == DAYS[2]]
        .groupby("card")
        .amount.sum()
        .drop(totals.index, errors="ignore")
    )
    disputed = rows[rows.card == tonight[tonight.index.isin(rows.card)].idxmax()][:1]
    for name, labels in {"verdicts": verdicts, "chargebacks": disputed[["transaction_id"]]}.items():
        pipelines.ingest_labels(
            TASK, [saved(labels, tmp_path / f"{name}.csv")], warehouse, IngestOptions(DAYS[2])
        )
    assert set(table(warehouse, "labels").source) == {"review", "chargebacks.csv"}
    second = {e["entity"] for e in night(DAYS[2]).queue.entries if not e["is_update"]}
    assert len(second) == 10
    assert not second & {*totals.index[:3]}
    assert second >= {*disputed.card}

    readings = table(warehouse, "monitors").query("subject == 'queue'").set_index("metric")
    caught = verdicts.query("is_fraud == 1").record_amount.sum()
    assert readings.value.to_dict() == {
        "card_precision_at_k": 0.3,
        "amount_caught": pytest.approx(caught),
    }
    assert readings.baseline["amount_caught"] == pytest.approx(caught + disputed.amount.sum())

    by_record = pipelines.review_queue(task_of(CARDS, "entity=[]"), warehouse, DAYS[1])
    assert (
        by_record.entries[0]["entity"]
        == f"record {rows.transaction_id[rows.expected_loss.idxmax()]}"
    )
