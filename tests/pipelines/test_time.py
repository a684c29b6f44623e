"""Nothing that became known after a date changes anything of that date."""

from datetime import timedelta

import numpy as np
import pandas as pd
from cards import CARDS, FIRST, payments
from hypothesis import example, given, settings
from hypothesis import strategies as st
from tables import FEB, JAN, LOANS, MAR, ingested, loans, saved, table, task_of

from nightscore import pipelines
from nightscore.pipelines import IngestOptions

DAYS = [FIRST + timedelta(day) for day in range(9)]
DATE = DAYS[6]
KEYS = {"records": ["id"], "scores": ["id"], "queue": ["rank"], "monitors": ["subject", "metric"]}


def fed(task, rows, warehouse, day):
    path = saved(rows, warehouse.parent / "feed.csv")
    pipelines.ingest_labels(task, [path], warehouse, IngestOptions(day, allow_repeat=True))


def night(task, rows, warehouse, day):
    path = saved(rows, warehouse.parent / f"{day}.csv")
    return pipelines.run_night(task, [path], warehouse, IngestOptions(day))


def as_of_the_date(task, log, outcomes, warehouse):
    """Load all records and outcomes, the later ones too, and then run the date's night."""
    for day, rows in log.groupby("batch"):
        ingested(task, rows, warehouse, day)
    fed(task, outcomes, warehouse, outcomes.known_on.max())
    pipelines.rebuild_history(task, warehouse)
    night(task, log[log.batch == DATE], warehouse, DATE)
    tables = {name: table(warehouse, name, order=key) for name, key in KEYS.items()}
    # Real quality is measured later by design, with the labels that have come by then.
    tables["monitors"] = tables["monitors"].query("kind != 'quality'")
    return {
        name: rows[rows.batch_date == DATE]
        .drop(columns=["ingest_id", "run_id", "riskiest"], errors="ignore")
        .reset_index(drop=True)
        for name, rows in tables.items()
    }


@settings(max_examples=2)
@example(seed=0, is_numeric=True)
@given(seed=st.integers(1, 1000), is_numeric=st.booleans())
def test_the_future_changes_no_feature_score_queue_or_monitor(seed, is_numeric, tmp_path_factory):
    task = task_of(CARDS, "report=false", *["columns.time=number"] * is_numeric)
    log, random = payments(1200, len(DAYS), seed).drop(columns="fraud"), np.random.default_rng(seed)
    if is_numeric:  # on a clock that runs faster than the calendar
        log["time"] = 1.5 * (log.time - pd.Timestamp(FIRST)).dt.total_seconds()
    outcomes = log.sample(frac=1.5, replace=True, random_state=seed)
    outcomes = outcomes.assign(
        fraud=(random.random(len(outcomes)) < 0.3) * 1,
        known_on=outcomes.batch + random.choice([timedelta(n) for n in range(3)], len(outcomes)),
    )[["id", "fraud", "known_on"]]
    known = as_of_the_date(
        task,
        log[log.batch <= DATE],
        outcomes[outcomes.known_on <= DATE],
        tmp_path_factory.mktemp("known") / "w",
    )
    with_future = as_of_the_date(task, log, outcomes, tmp_path_factory.mktemp("future") / "w")
    for name, rows in known.items():
        assert len(rows)
        pd.testing.assert_frame_equal(rows, with_future[name], check_exact=True, obj=name)


def test_where_time_is_a_number_a_late_label_is_unknown_to_its_own_batch(warehouse):
    task = task_of(CARDS, "columns.time=number", "history={shop: {adverse_rate: 30d}}")
    header = "id,time,card,shop,amount\n"
    ingested(task, header + f"1,0,a,x,5\n2,{9 * 86_400},a,x,5\n", warehouse, DAYS[0])
    fed(task, "id,fraud\n1,1\n", warehouse, DAYS[1])
    ingested(task, header + f"3,{10 * 86_400},a,x,5\n", warehouse, DAYS[1])
    ingested(task, header + f"4,{11 * 86_400},a,x,5\n", warehouse, DAYS[2])
    pipelines.rebuild_history(task, warehouse)
    rates = table(warehouse, "records", order=["id"]).shop_adverse_rate_30d
    np.testing.assert_array_equal(rates, [np.nan, np.nan, np.nan, 1])


def test_no_row_with_a_part_of_a_window_is_trained_on(warehouse):
    task = task_of(CARDS, "history={card: {count: [2d, 30d]}}", "label.known_after_days=1")
    log = payments(3000, 10)
    summary = night(task, log, warehouse, DAYS[-1]).train
    is_warm = log.time >= log.time.min() + timedelta(2)
    assert sum(summary.model.sample["labelled"]) == log.fraud[is_warm].count()
    assert set(summary.model.definitions) == {"amount", "card_count_2d"}
    assert "card_count_30d" in summary.notes[0]


def dated_loans(first_day, days, seed):
    frame = loans(2000, seed)
    return frame.assign(day=pd.Timestamp(first_day) + pd.to_timedelta(frame.index % days, "D"))


def test_a_challenger_is_compared_on_no_row_of_its_gap(warehouse):
    task = task_of(LOANS, "columns.day=date", "time=day", "train.gap_days=10")
    ingested(task, dated_loans(JAN, 100, 0), warehouse)
    pipelines.train_model(task, warehouse)
    model = pipelines.train_model(task, warehouse).model
    assert model.challenge["rows"] == model.sample["test"] == 400


def test_real_quality_is_of_the_rows_that_the_model_was_tested_on(warehouse):
    task = task_of(LOANS, "train.where=income > 50", "report=false")
    night(task, loans(3000), warehouse, JAN)
    night(task, february := loans(2000, 1), warehouse, FEB)
    readings = table(warehouse, "monitors").query("batch_date == @FEB and metric == 'roc_auc'")
    assert readings.n.tolist() == [(february.income > 50).sum()]


def test_a_months_batch_is_measured_again_as_it_matures(warehouse):
    task = task_of(
        LOANS,
        "columns.day=date",
        "time=day",
        "label={column: defaulted, matures_after_days: 30}",
        "report=false",
    )
    night(task, dated_loans(JAN, 25, 0), warehouse, JAN)
    ingested(task, dated_loans(FEB, 25, 1), warehouse, FEB)
    pipelines.score_batch(task, warehouse, FEB)
    measured = []
    for days in 6, 6, 40, 41:
        summary = pipelines.monitor_batch(task, warehouse, FEB, as_of=MAR + timedelta(days))
        readings = table(warehouse, "monitors").query("batch_date == @FEB")
        measured.append(
            (FEB in summary.matured, *readings.query("metric == 'labelled_rows'").value)
        )
    assert measured == [(True, 400), (False, 400), (True, 2000), (False, 2000)]


def test_a_refused_retraining_does_not_end_the_night(warehouse):
    task = task_of(LOANS, "retrain.every_days=7", "train.window=1")
    night(task, loans(), warehouse, JAN)
    summary = night(task, loans(seed=1).assign(defaulted=0), warehouse, FEB)
    assert "of one class" in summary.retrain.refusal
    assert (summary.retrain.model.model_version, summary.breaches) == (1, [])
    assert any("Retraining is due" in sentence for sentence in summary.report.attention)
    assert pipelines.batch_status(task, warehouse, FEB).is_complete
