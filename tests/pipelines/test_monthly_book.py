import re
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from tables import ingested, public, saved, table, task_of

from nightscore import pipelines
from nightscore.pipelines import IngestOptions, InputError, Roles
from nightscore.pipelines.records.batches import stored_batches
from nightscore.pipelines.records.labels import with_labels
from nightscore.pipelines.records.workspace import Workspace, live_records
from nightscore.pipelines.runs.run import new_workspace
from nightscore.pipelines.warehouse.store import task_store

BOOK = """
key: [account, month]
entity: account
time: month
label: {event: days_late >= 90, within: 3mo}
columns: {account: text, month: date, days_late: integer, branch: category}
model: {params: {n_estimators: 20, learning_rate: 0.3, max_depth: 3}}
"""
HISTORY = """
history:
  account:
    count: 3mo
    mean: {days_late: 2mo}
    max: {days_late: 3mo}
    min: {days_late: 3mo}
    lag: {days_late: [1mo, 2mo]}
    first_seen: {account: 4mo, branch: 4mo}
"""
TASK, END = task_of(BOOK), date(2026, 12, 31)


def snapshots(accounts=60, months=14, seed=0):
    """On months' last days. Accounts come and go, and some skip a month."""
    random, rows = np.random.default_rng(seed), []
    for account in range(accounts):
        late, first = 0, random.choice([0, 0, 3])
        for number in range(first, min(first + random.integers(4, 40), months)):
            late = late + 30 if random.random() < (0.6 if late else 0.15) else 0
            if random.random() > 0.03:
                rows.append((f"a{account}", number, late, random.choice([*"xxy", None])))
    frame = pd.DataFrame(rows, columns=["account", "number", "days_late", "branch"])
    ends = pd.date_range("2024-01-31", periods=months, freq="ME").date
    return frame.assign(month=ends[frame.number]).sort_values(
        ["account", "month"], ignore_index=True
    )


def by_hand(rows, on_exit=np.nan, horizon=3):
    def label(row):
        ahead = set(range(row.number + 1, row.number + horizon + 1))
        later = rows[(rows.account == row.account) & rows.number.isin(ahead)]
        if row.days_late >= 90 or not ahead <= {*rows.number}:
            return np.nan
        return 1 if (later.days_late >= 90).any() else 0 if len(later) == horizon else on_exit

    return [label(row) for row in rows.itertuples()]


def by_month(task, rows, warehouse):
    path = saved(rows.drop(columns="number"), warehouse.parent / "book.csv")
    pipelines.ingest_files(task, [path], warehouse, IngestOptions(by_time="month"))


def labelled(task, warehouse, as_of=END, columns=("account", "month")):
    work = new_workspace(task, task_store(task, warehouse))
    batches = stored_batches(work.store).values()
    rows = with_labels(work, live_records(work, batches), batches, as_of)
    return rows.collect([*columns, "label"]).to_pandas().sort_values([*columns], ignore_index=True)


def assert_labels(given, expected):
    np.testing.assert_array_equal(given.label.astype(float), expected)


def test_a_snapshot_is_labelled_by_what_its_account_did_next(warehouse, either_engine):
    rows = snapshots()
    by_month(TASK, rows, warehouse)
    assert_labels(labelled(TASK, warehouse), by_hand(rows))
    assert_labels(labelled(task_of(BOOK, "label.on_exit=favourable"), warehouse), by_hand(rows, 0))
    known = rows[rows.number <= 7]
    assert_labels(labelled(TASK, warehouse, date(2024, 8, 31)).loc[known.index], by_hand(known))


def test_a_missing_month_is_no_mass_exit_and_the_view_agrees(warehouse, spark):
    task, rows = task_of(BOOK, "label.on_exit=favourable"), snapshots(300, 24)
    strays = rows[rows.number == 5][:2]
    by_month(task, pd.concat([rows[rows.number != 5], strays]), warehouse)
    trained = pipelines.train_model(task, warehouse)
    assert "no snapshots for month 2024-06" in trained.notes[0]
    given = labelled(task, warehouse)
    assert_labels(given[given.month != date(2024, 6, 30)], by_hand(rows[rows.number != 5], 0))

    days = date(2024, 2, 1), date(2024, 3, 1), date(2024, 6, 1), date(2025, 9, 1), date(2025, 10, 1)
    for day in days:
        pipelines.score_batch(task, warehouse, day)
    sql = "SELECT account, month, label FROM loans.decisions ORDER BY 1, 2"
    expected = given[given.month.map(lambda day: day.replace(day=1)).isin(days)].label
    assert_labels(pipelines.query_frame(sql, warehouse), expected)
    pipelines.register_tables(task, warehouse, "monthly")
    assert_labels(spark.sql(sql.replace("loans", "monthly")).toPandas(), expected)
    spark.sql("DROP DATABASE monthly CASCADE")


def test_a_quarterly_book_has_labels(warehouse):
    rows = snapshots(months=16).query("number % 3 == 0")
    by_month(task := task_of(BOOK, "label.within=6mo"), rows, warehouse)
    assert_labels(
        labelled(task, warehouse), by_hand(rows.assign(number=rows.number // 3), horizon=2)
    )


def test_history_goes_by_the_calendar_for_dates_and_for_counts(warehouse, tmp_path):
    rows, task = snapshots(), task_of(BOOK + HISTORY)
    by_month(task, rows[rows.number < 13], warehouse)
    ingested(task, rows[rows.number == 13], warehouse, date(2025, 2, 1))
    counted = task_of(BOOK + HISTORY, "columns.month=integer", "time_unit=months")
    ingested(counted, rows.assign(month=rows.number - 20), tmp_path / "counted")

    def features(row):
        own = rows[rows.account == row.account]
        back = row.number - own.number
        last = {n: own[back.between(0, n - 1)] for n in (2, 3, 4)}
        return [
            len(last[3]),
            last[2].days_late.mean(),
            last[3].days_late.max(),
            last[3].days_late.min(),
            *(own.days_late[back == n].max() for n in (1, 2)),
            row.number - last[4].number.min(),
            row.number - last[4].number[last[4].branch == row.branch].min(),
        ]

    expected = [features(row) for row in rows.itertuples()]
    for stored in warehouse, tmp_path / "counted":
        records = table(stored, "records", order=["account", "month"])
        np.testing.assert_array_equal(records[list(task.history_columns)], expected)
    with pytest.raises(InputError, match="such as 202601"):
        ingested(counted, rows.assign(month=202401 + rows.number), tmp_path / "other")


def test_training_leaves_the_horizon_and_a_new_month_reads_only_its_reach(warehouse, monkeypatch):
    rows, task = snapshots(500, 25), task_of(BOOK + HISTORY)
    by_month(task, rows[rows.number < 24], warehouse)
    split = pipelines.train_model(task, warehouse).model.split
    assert split["test_from"][0] - split["validation_until"][0] == 3
    pipelines.score_batch(task, warehouse, matures := date(2025, 10, 1))

    read, scan = set(), Workspace.scan

    def watched(*arguments):
        rows = scan(*arguments)
        read.update(split.partition["batch_date"] for split in rows.splits)
        return rows

    monkeypatch.setattr(Workspace, "scan", watched)
    path = saved(rows[rows.number == 24], warehouse.parent / "new.csv")
    night = pipelines.run_night(task, [path], warehouse, IngestOptions(date(2026, 1, 1)))
    assert night.monitor.matured == [matures]
    assert min(read) >= date(2025, 9, 1)
    measured = table(warehouse, "monitors").set_index("metric").value
    assert measured["adverse_rate"] == pytest.approx(np.nanmean(by_hand(rows[rows.number >= 21])))


def test_rebuild_computes_new_columns_without_the_files(warehouse, tmp_path):
    rows = snapshots()
    by_month(TASK, rows, warehouse)
    (tmp_path / "book.csv").unlink()
    settings = "columns.is_late={type: boolean, sql: days_late > 0}", "columns.days_late.bands=[30]"
    task = task_of(BOOK, *settings, "history.account.sum={is_late: 3mo}")
    with pytest.raises(InputError, match="nightscore rebuild"):
        pipelines.train_model(task, warehouse)
    assert len(pipelines.rebuild_history(task, warehouse).rebuilt) == 14
    assert not pipelines.rebuild_history(task, warehouse).rebuilt
    by_month(task, rows, tmp_path / "anew")
    rebuilt, anew = (table(w, "records", order=task.key) for w in (warehouse, tmp_path / "anew"))
    names = list(task.stored_columns)
    pd.testing.assert_frame_equal(rebuilt[names], anew[names])
    assert_labels(labelled(task, warehouse), by_hand(rows))


def test_init_recognises_a_monthly_book(tmp_path, warehouse):
    rows = snapshots(400, 60).drop(columns="number")
    path, roles = saved(rows, tmp_path / "book.csv"), Roles(entity=["account"], time="month")
    pipelines.draft_task(path, roles, tmp_path / "book.yaml")
    task = pipelines.load_task(tmp_path / "book.yaml", ["model=scorecard"])
    assert (task.label.event, task.key) == ("`days_late` >= 90", ("account", "month"))
    assert {"account_max_days_late_6mo", "account_lag_days_late_1mo"} < {*task.feature_names}
    assert task.features.monotone == {"days_late": "rising"}
    assert pipelines.run_night(task, [path], warehouse).score.scores == len(rows)


@pytest.mark.parametrize(
    ("setting", "advice"),
    [
        ("label.within=90d", "Write it as 12mo"),
        ("entity=[]", "needs the task's entity"),
        ("columns.month=integer", "time_unit: months"),
        ("history.account.adverse_rate=6mo", "tell a model the future"),
        ("history.account.max={branch: 6mo}", "must be of type number"),
    ],
)
def test_a_task_that_cannot_work_is_refused(setting, advice):
    with pytest.raises(InputError, match=advice):
        task_of(BOOK, setting)


@pytest.mark.slow
def test_the_credit_record_table(warehouse, engine):
    task, path = (
        pipelines.load_task("credit_record"),
        public("credit_card_approval", "credit_record.csv.gz"),
    )
    model = pipelines.run_night(task, [path], warehouse).train.model
    rows = labelled(task, warehouse, date.max, ["month", "arrears"]).query("month <= -12")
    is_bad = rows.arrears >= 2
    counts = is_bad, rows.label == 1, rows.label == 0, rows.label.isna() & ~is_bad
    assert [len(rows), *map(sum, counts)] == [662_151, 2096, 4816, 565_312, 89_927]
    assert (model.split["validation_until"][0], model.split["test_from"][0]) == (-29, -17)
    assert model.metrics["roc_auc"] >= 0.86

    page = (Path(__file__).parents[2] / "docs/monthly-book.md").read_text()
    rolls, vintages = (
        pipelines.query_frame(sql, warehouse) for sql in re.findall(r"```sql\n(.*?)```", page, re.S)
    )
    expected = {"0": 5363, "1": 3412, "C": 998, "2": 559, "X": 397, "3": 6, "5": 2, "closed": 353}
    rolls = rolls.query("status == '1'").set_index("next_status")
    assert rolls.accounts.to_dict() == {**expected, "closed": rolls.accounts["closed"]}
    book = pd.read_csv(path, dtype={"STATUS": str})
    assert (
        rolls.accounts["closed"] + len(book.query("STATUS == '1' and MONTHS_BALANCE == 0")) == 353
    )
    opened = book.groupby("ID").MONTHS_BALANCE.min()
    first_bad = book[book.STATUS.isin([*"2345"])].groupby("ID").MONTHS_BALANCE.min()
    share = ((first_bad - opened)[opened == -30] <= 12).mean()
    assert vintages.query(
        "opened == -30 and months_on_book == 12"
    ).ever_bad.item() == pytest.approx(share)
