import shutil
from datetime import date, timedelta

import pandas as pd
import pytest
from cards import CARDS, FIRST, expected_history, payments
from sklearn.metrics import average_precision_score
from tables import ingested, saved, table, task_of

from nightscore import pipelines
from nightscore.pipelines import IngestOptions, InputError, Roles
from nightscore.pipelines.workflows import rebuild as job
from nightscore.pipelines.workflows.demo.cards import card_payments

TASK, FRAME = task_of(CARDS), payments(240, days=6)
DAYS = [FIRST + timedelta(days) for days in range(6)]


def stored(warehouse, task=TASK):
    return table(warehouse, "records", order=["id"])[list(task.history_columns)]


def assert_right(warehouse, frame, late=(), task=TASK):
    pd.testing.assert_frame_equal(
        stored(warehouse, task), expected_history(frame, task, late), rtol=1e-12
    )


def stale(warehouse):
    return sorted(table(warehouse, "batches").query("history == 'stale'").batch_date)


def by_day(task, frame, warehouse):
    path = saved(frame, warehouse.parent / "all.csv")
    return pipelines.ingest_files(task, [path], warehouse, IngestOptions(by_time="day"))


@pytest.fixture(scope="module")
def backfilled(tmp_path_factory):
    by_day(TASK, FRAME, warehouse := tmp_path_factory.mktemp("history") / "warehouse")
    return warehouse


def test_a_backfill_equals_pandas_and_night_by_night_runs_to_the_bit(backfilled, warehouse):
    assert_right(backfilled, FRAME)
    for day in DAYS:
        if day == DAYS[-1]:  # beyond the longest window, so that it must not be read
            gone = warehouse / "loans/records" / f"batch_date={FIRST}"
            gone.rename(warehouse / "aside")
        ingested(TASK, FRAME[FRAME.batch == day], warehouse, day)
    (warehouse / "aside").rename(gone)
    assert stored(warehouse).equals(stored(backfilled))
    assert stale(warehouse) == []


def test_a_replaced_batch_makes_those_in_reach_stale_until_they_are_rebuilt(backfilled, warehouse):
    shutil.copytree(backfilled, warehouse)
    pipelines.train_model(TASK, warehouse)
    for stage in pipelines.score_batch, pipelines.review_queue:
        stage(TASK, warehouse, DAYS[2])
    queued_by = set(table(warehouse, "queue").run_id)
    # Some of its rows are from the day before, which must not see them.
    other = payments(60, days=2, seed=1).assign(batch=DAYS[1])
    summary = ingested(TASK, other, warehouse, DAYS[1], replace=True)
    assert stale(warehouse) == DAYS[2:5]
    assert "2026-01-03 to 2026-01-05 are stale" in summary.notes[-1]
    with pytest.MonkeyPatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(job.Run, "commit", lambda *_: 1 / 0)
        pipelines.rebuild_history(TASK, warehouse)
    rebuilt = pipelines.rebuild_history(TASK, warehouse)
    assert (rebuilt.rebuilt, rebuilt.rescored, stale(warehouse)) == (DAYS[2:5], [DAYS[2]], [])
    assert_right(warehouse, pd.concat([FRAME[FRAME.batch != DAYS[1]], other]))
    assert pipelines.batch_status(TASK, warehouse, DAYS[2]).is_complete
    assert set(table(warehouse, "monitors").batch_date) == {DAYS[2]}
    assert queued_by and queued_by.isdisjoint(table(warehouse, "queue").run_id)
    assert pipelines.rebuild_history(TASK, warehouse).rebuilt == []


def test_history_is_added_to_overlapping_batches_and_keeps_the_labels_of_keyless_rows(warehouse):
    frames = [payments(50, days=3, seed=n).assign(batch=DAYS[n]) for n in range(2)]
    for frame in frames:
        ingested(task_of(CARDS, "key=[]", "history={}"), frame, warehouse, frame.batch[0])
    late = [(row, DAYS[row % 3], row % 2) for row in range(20)] + [(3, DAYS[1], 0)]
    feed = pd.DataFrame(late, columns=["source_row", "known_on", "fraud"])
    feed = feed.assign(source_row=feed.source_row + 1, source_file=f"{FIRST}.csv")
    task = task_of(CARDS, "key=[]")
    assert pipelines.rebuild_history(task, warehouse).rebuilt == DAYS[:2]
    pipelines.ingest_labels(task, [saved(feed, warehouse.parent / "feed.csv")], warehouse)
    assert stale(warehouse) == DAYS[:2]
    pipelines.rebuild_history(task, warehouse)
    wider = task_of(CARDS, "key=[]", "history.shop.adverse_rate=3d")
    pipelines.rebuild_history(wider, warehouse)
    assert_right(warehouse, pd.concat(frames), late, wider)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("history.card.count=week", "no window"),
        ("time=null", "needs the task's time"),
        ("amount=null", "needs the task's amount"),
        ("history.crad={count: 1d}", 'nearest is "card"'),
        ("columns.twice={sql: 2 * card_sum_1d}", "computed after"),
    ],
)
def test_a_history_that_cannot_be_is_refused(setting, message):
    with pytest.raises(InputError, match=message):
        task_of(CARDS, setting)


@pytest.mark.slow
def test_a_drafted_history_doubles_average_precision_on_later_dates(tmp_path, monkeypatch):
    monkeypatch.setenv("NIGHTSCORE_TOKEN_KEY", "a key for this test")
    rows = card_payments(FIRST, 50, 900, seed=7).drop(columns="charged_back_on")
    rows["time"] = rows.time.astype("datetime64[s]").astype(int)  # as seconds since 1970
    roles = Roles(
        "is_fraud",
        key=["transaction_id"],
        entity=["card", "terminal"],
        time="time",
        amount="amount",
    )
    draft = pipelines.draft_task(
        path := saved(rows, tmp_path / "log.csv"), roles, tmp_path / "log.yaml"
    )
    assert draft.tokens == ["card"]
    found = []
    for settings in [], ["history={}"]:
        task, warehouse = pipelines.load_task(draft.file, settings), tmp_path / str(len(settings))
        pipelines.ingest_files(task, [path], warehouse, IngestOptions(date(2026, 3, 1)))
        pipelines.train_model(task, warehouse)
        pipelines.score_batch(task, warehouse)
        scores = table(warehouse, "scores", "log").astype({"transaction_id": int})
        later = scores.merge(rows).query("not seen_in_training")
        assert later.time.min() >= rows.time.quantile(0.79)
        found.append(average_precision_score(later.is_fraud, later.probability))
    print(found)
    assert found[0] >= 2 * found[1]
